"""Bring recorded play into a store."""

import contextlib
from pathlib import Path

from forger import console
from forger.demos.sources import Entry, UnusableRecordingError, folder_of, walk
from forger.demos.store import appending
from forger.demos.trajectory import Trajectory
from forger.errors import ForgerError
from forger.settings import ImportSettings
from forger.worlds import world_kind
from forger.worlds.crafter.recordings import read_recording
from forger.worlds.minerl.dataset import ARRAYS, VIDEO, read_trajectory


def import_demos(settings: ImportSettings) -> Path:
    if not settings.source:
        raise ForgerError("Give source= a folder or zip of MineRL or Crafter recordings.")
    path, recordings = Path(settings.demos), _find_recordings(Path(settings.source))
    added = known = steps = 0
    skipped: list[str] = []
    with contextlib.ExitStack() as stack:
        advance = stack.enter_context(console.progress("Importing", len(recordings)))
        store = store_world = None
        for world, entry in recordings:
            try:
                if store_world not in (None, world):
                    raise UnusableRecordingError(f"it is not from {store_world}, and a store holds one world")
                trajectory = _read(world, entry)
            except UnusableRecordingError as reason:
                skipped.append(f"{entry}: {reason}.")
                console.warn(f"Skipped {skipped[-1]}")
            else:
                if store is None:
                    store, store_world = stack.enter_context(appending(path, world, world_kind(world).actions)), world
                if store.holds(trajectory):
                    known += 1
                else:
                    store.add(trajectory)
                    added, steps = added + 1, steps + len(trajectory)
            advance()
    if not added + known:
        raise ForgerError(f"Nothing in {settings.source} could be imported. {skipped[0]}")
    console.say(
        f"Imported {added} episodes ({steps:,} steps) into {path}. {known} were there already; skipped {len(skipped)}."
    )
    return path


def _find_recordings(source: Path) -> list[tuple[str, Entry]]:
    """Each MineRL trajectory's folder and each Crafter episode's file, with its world."""
    found: dict[str, tuple[str, Entry]] = {}
    for file in walk(source):
        if file.name in (ARRAYS, VIDEO):
            found[str(file.parent)] = "minerl", folder_of(file)
        elif file.name.lower().endswith(".npz"):
            found[str(file)] = "crafter", file
        elif file.name.lower().endswith(".zip"):
            console.warn(f"Skipped {file}: it is damaged, or inside another zip. Download it again, or unpack it.")
    if not found:
        raise ForgerError(
            f"{source} has no recordings: no {ARRAYS} from MineRL, and no .npz from Crafter. Check source=."
        )
    return list(found.values())


def _read(world: str, entry: Entry) -> Trajectory:
    return read_trajectory(entry) if world == "minerl" else read_recording(entry)
