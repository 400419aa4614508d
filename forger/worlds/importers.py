"""Find the recordings under some sources, and read each with its world's importer."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from forger.config.presets import read_preset
from forger.config.sections import WorldSettings
from forger.demos.sources import Entry, folder_of, walk
from forger.demos.trajectory import Trajectory
from forger.demos.values import warn_once
from forger.errors import ForgerError
from forger.io.files import user_path
from forger.worlds.atari import recordings as atari
from forger.worlds.atari.games import environment_of
from forger.worlds.crafter.recordings import read_recording
from forger.worlds.minerl import dataset as minerl
from forger.worlds.minerl import obfuscated
from forger.worlds.minerl.dataset import ARRAYS, VIDEO, read_trajectory
from forger.worlds.own.recordings import MINARI_METADATA, is_minari, read_minari

Found = list[tuple[str, Entry]]


def find_recordings(sources: str | Sequence[str]) -> Found:
    """The folder or the file of each recording, with its world."""
    every = (one for name in ([sources] if isinstance(sources, str) else sources) for one in _found_in(_located(name)))
    return list({str(entry): (world, entry) for world, entry in every}.values())


def world_of(recordings: Found, asked: str | None) -> dict[str, Any]:
    """The settings of their world that the files' names tell. Of several games, `asked` picks one."""
    files = [file for world, file in recordings if world == "atari"]
    if not files:
        form, entry = recordings[0]
        return minerl.world_of(entry) if form == "minerl" else {"name": form}
    games = sorted(set(filter(None, map(atari.game_of, files))))
    if not asked and len(games) != 1:
        found = f"several games: {', '.join(games)}" if games else f"a game that {files[0].name} doesn't name"
        raise ForgerError(f"The recordings are of {found}. Choose with world.id=ALE/GAME-v5.")
    game = environment_of(asked or games[0])
    if not any(atari.game_of(file) in (None, game) for file in files):
        raise ForgerError(f"The recordings are of {', '.join(games)}, and none is of {game}. Check world.id=.")
    return {"name": "atari", "id": game}


def is_wanted(form: str, entry: Entry, world: WorldSettings) -> bool:
    """Not if it is of another game than the one that was chosen."""
    return form != "atari" or atari.game_of(entry) in (None, world.id)


def read_recordings(form: str, entry: Entry, world: WorldSettings) -> Iterable[tuple[WorldSettings, Trajectory | str]]:
    """Each episode with its world, or in its place the reason that it is unusable."""
    if form == "gymnasium":
        return read_minari(entry, world)
    if form == "atari":
        return [atari.read_recording(entry, replace(world, name=form))]
    demo = (read_trajectory if form == "minerl" else read_recording)(entry)
    if demo.layout:
        own = world if world.name == obfuscated.NAME else WorldSettings(**read_preset("world", obfuscated.NAME).values)
        return [(replace(own, layout=demo.layout.to_json()), demo)]
    return [(WorldSettings(form, inventory=world.inventory if world.counts_rewards else None), demo)]


def _located(source: str) -> Path:
    """A path, or else the name of a dataset that Minari keeps on this machine."""
    kept = user_path(os.environ.get("MINARI_DATASETS_PATH", "~/.minari/datasets")) / source
    return kept if kept.is_dir() and not Path(source).exists() else Path(source)


def _found_in(source: Path) -> Found:
    found: Found = []
    for file in walk(source):
        if file.name in (ARRAYS, VIDEO):
            found.append(("minerl", folder_of(file)))
        elif is_minari(file):
            found.append(("gymnasium", folder_of(file)))
        elif file.name.lower().endswith(".npz"):
            found.append(("crafter", file))
        elif atari.is_recording(file, named=file == source):
            found.append(("atari", file))
        elif file.name.lower().endswith(".zip"):
            warn_once(f"Skipped {file}: it is damaged, or inside another zip. Download it again, or unpack it.")
    if not found:
        raise ForgerError(
            f"{source} has no recordings: no .demo or NoFrameskip .pkl of Atari, no {ARRAYS} from MineRL, no .npz from "
            f"Crafter and no {MINARI_METADATA} from Minari. Check source=, unpack any archive but a zip, or give other "
            "arrays to forger.add_demos."
        )
    return found
