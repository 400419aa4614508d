"""Bring recorded play into a store."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from forger import console
from forger.demos.appending import appending
from forger.demos.sources import Entry, UnusableRecordingError, folder_of, walk
from forger.demos.trajectory import Trajectory
from forger.errors import ForgerError
from forger.settings import ImportSettings, WorldSettings
from forger.worlds import world_kind
from forger.worlds.crafter.recordings import read_recording
from forger.worlds.minerl.dataset import ARRAYS, VIDEO, read_trajectory
from forger.worlds.own.recordings import MINARI_METADATA, is_minari, read_minari


def import_demos(settings: ImportSettings) -> Path:
    if not settings.source:
        raise ForgerError("Give source= a folder or zip of MineRL, Crafter or Minari recordings.")
    path, recordings = Path(settings.demos), _find_recordings(_located(settings.source))
    added = known = steps = 0
    skipped: list[str] = []
    with contextlib.ExitStack() as stack:
        advance = stack.enter_context(console.progress("Importing", len(recordings)))
        store = store_world = None
        for form, entry in recordings:
            try:
                for world, trajectory in _read(form, entry, settings.world):
                    if store is None:
                        store, store_world = (
                            stack.enter_context(appending(path, world, world_kind(world).layout)),
                            world,
                        )
                    elif world != store_world:
                        raise UnusableRecordingError("it is from another world than the first, and a store holds one")
                    if store.holds(trajectory):
                        known += 1
                    else:
                        store.add(trajectory)
                        added, steps = added + 1, steps + len(trajectory)
            except UnusableRecordingError as reason:
                skipped.append(f"{entry}: {reason}.")
                console.warn(f"Skipped {skipped[-1]}")
            advance()
    if not added + known:
        raise ForgerError(
            f"Nothing in {settings.source} could be imported. {skipped[0] if skipped else 'It is empty.'}"
        )
    console.say(
        f"Imported {added} episodes ({steps:,} steps) into {path}. {known} were there already; skipped {len(skipped)}."
    )
    return path


def _located(source: str) -> Path:
    """A path, or else the name of a dataset that Minari keeps on this machine."""
    kept = Path(os.environ.get("MINARI_DATASETS_PATH", "~/.minari/datasets")).expanduser() / source
    return kept if kept.is_dir() and not Path(source).exists() else Path(source)


def _find_recordings(source: Path) -> list[tuple[str, Entry]]:
    """Each MineRL trajectory's folder, Minari dataset's folder and Crafter episode's file, with its form."""
    found: dict[str, tuple[str, Entry]] = {}
    for file in walk(source):
        if file.name in (ARRAYS, VIDEO):
            found[str(file.parent)] = "minerl", folder_of(file)
        elif is_minari(file):
            found[str(file.parent)] = "minari", folder_of(file)
        elif file.name.lower().endswith(".npz"):
            found[str(file)] = "crafter", file
        elif file.name.lower().endswith(".zip"):
            console.warn(f"Skipped {file}: it is damaged, or inside another zip. Download it again, or unpack it.")
    if not found:
        raise ForgerError(
            f"{source} has no recordings: no {ARRAYS} from MineRL, no .npz from Crafter "
            f"and no {MINARI_METADATA} from Minari. Check source=."
        )
    return list(found.values())


def _read(form: str, entry: Entry, world: WorldSettings) -> Iterable[tuple[WorldSettings, Trajectory]]:
    if form == "minari":
        return read_minari(entry, world)
    return [(WorldSettings(form), read_trajectory(entry) if form == "minerl" else read_recording(entry))]
