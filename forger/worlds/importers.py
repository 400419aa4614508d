"""Find the recordings under a source, and read each with its world's importer."""

import os
from collections.abc import Iterable
from pathlib import Path

from forger.config.sections import WorldSettings
from forger.demos.sources import Entry, folder_of, walk
from forger.demos.trajectory import Trajectory
from forger.errors import ForgerError
from forger.io import console
from forger.worlds.crafter.recordings import read_recording
from forger.worlds.minerl.dataset import ARRAYS, VIDEO, read_trajectory
from forger.worlds.own.recordings import MINARI_METADATA, is_minari, read_minari


def _located(source: str) -> Path:
    """A path, or else the name of a dataset that Minari keeps on this machine."""
    kept = Path(os.environ.get("MINARI_DATASETS_PATH", "~/.minari/datasets")).expanduser() / source
    return kept if kept.is_dir() and not Path(source).exists() else Path(source)


def find_recordings(name: str) -> list[tuple[str, Entry]]:
    """Each MineRL trajectory's folder, Minari dataset's folder and Crafter episode's file, with its world."""
    source = _located(name)
    found: dict[str, tuple[str, Entry]] = {}
    for file in walk(source):
        if file.name in (ARRAYS, VIDEO):
            found[str(file.parent)] = "minerl", folder_of(file)
        elif is_minari(file):
            found[str(file.parent)] = "gymnasium", folder_of(file)
        elif file.name.lower().endswith(".npz"):
            found[str(file)] = "crafter", file
        elif file.name.lower().endswith(".zip"):
            console.warn(f"Skipped {file}: it is damaged, or inside another zip. Download it again, or unpack it.")
    if not found:
        raise ForgerError(
            f"{source} has no recordings: no {ARRAYS} from MineRL, no .npz from Crafter "
            f"and no {MINARI_METADATA} from Minari. Check source=, or give other arrays to forger.add_demos."
        )
    return list(found.values())


def read_recordings(form: str, entry: Entry, world: WorldSettings) -> Iterable[tuple[WorldSettings, Trajectory | str]]:
    """Each episode with its world, or in its place the reason that it is unusable."""
    if form == "gymnasium":
        return read_minari(entry, world)
    return [(WorldSettings(form), read_trajectory(entry) if form == "minerl" else read_recording(entry))]
