"""Episodes of a user's world: from plain arrays, and from Minari datasets."""

import contextlib
import json
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from forger.config.sections import WorldSettings
from forger.demos.sources import MAX_STEPS, MAX_UNPACKED_BYTES, Entry, UnusableRecordingError, read_bytes, walk_below
from forger.demos.trajectory import Trajectory
from forger.errors import ForgerError, missing_extra, unknown
from forger.io.hdf5 import modest
from forger.worlds import world_kind
from forger.worlds.own.gymnasium import layout_of
from forger.worlds.own.inventory import InventoryReader
from forger.worlds.protocol import WorldKind

MINARI_METADATA = "metadata.json"
_EPISODE_KEYS = ("observations", "actions", "rewards", "inventory", "terminal", "name")


def from_arrays(episode: Any, kind: WorldKind, name: str, source: str = "arrays") -> Trajectory:
    """`episode` has the keys that `forger.add_demos` describes."""
    if not isinstance(episode, Mapping) or not episode.keys() >= {"observations", "actions"}:
        raise ForgerError(f"{name} must be a dict with observations and actions.")
    for key in episode.keys() - _EPISODE_KEYS:
        raise unknown("key", key, _EPISODE_KEYS, name)
    actions = np.asarray(episode["actions"])
    if actions.ndim != 1 or not 0 < len(actions) <= MAX_STEPS or not np.isin(actions, range(len(kind.actions))).all():
        raise ForgerError(f"{name}: actions must be 1 to {MAX_STEPS:,} numbers from 0 to {len(kind.actions) - 1}.")
    steps, observations = len(actions), episode["observations"]
    try:
        if isinstance(observations, list):
            images = np.stack([kind.layout.pack(observation) for observation in observations])
        else:
            images = kind.layout.pack(observations, (steps + 1,))
        rewards = np.asarray(episode.get("rewards", np.zeros(steps)), np.float32).reshape(-1)
        held = {str(item): np.asarray(counts, int).reshape(-1) for item, counts in episode.get("inventory", {}).items()}
    except (AttributeError, ForgerError, TypeError, ValueError) as error:
        raise ForgerError(f"{name}, with {steps} actions: {error}") from error
    if not np.isfinite(rewards).all():
        raise ForgerError(f"{name}: rewards must be finite.")
    actions = actions.astype(int)
    commands, terminal = kind.commands_in(actions), bool(episode.get("terminal"))
    return Trajectory(str(episode.get("name", name)), images, held, actions, rewards, commands, terminal, source=source)


def is_minari(file: Entry) -> bool:
    """MineRL's recordings have a file of the same name."""
    try:
        return file.name == MINARI_METADATA and b'"minari_version"' in read_bytes(file)
    except UnusableRecordingError:
        return False


def read_minari(folder: Entry, world: WorldSettings) -> Iterator[tuple[WorldSettings, Trajectory]]:
    """Each episode of the dataset whose metadata is in `folder`, with `world` as the dataset completes it."""
    with missing_extra("gymnasium"):
        from minari.dataset.minari_storage import MinariStorage
    try:
        with _on_disk(folder) as path:
            facts = MinariStorage.read_raw_metadata(path)
            if not facts.keys() >= {"observation_space", "action_space"}:  # Minari would run what env_spec names
                raise UnusableRecordingError("its metadata has no spaces; save it again with a newer Minari")
            for file in path.glob("*.hdf5"):
                _require_modest(file)
            storage = MinariStorage.read(path)
            layout = layout_of(storage.observation_space, storage.action_space, world.observe)
            spec = json.loads(facts.get("env_spec") or "{}")
            arguments = {key: value for key, value in spec.get("kwargs", {}).items() if key != "render_mode"}
            world = replace(world, name="gymnasium", layout=layout.to_json())
            world = world if world.id else replace(world, id=spec.get("id"), arguments=arguments | world.arguments)
            for episode in storage.get_episodes(range(storage.total_episodes)):
                name = f"{facts['dataset_id']}/{episode['id']}"
                yield world, _trajectory(episode, world, name, int(storage.action_space.start))
    except (ForgerError, UnusableRecordingError):
        raise
    except Exception as error:  # it checks with asserts, and passes on whatever h5py and Gymnasium raise
        raise UnusableRecordingError(f"Minari can't read it ({error!r:.300})") from error


def _require_modest(path: Path) -> None:
    with h5py.File(path, "r") as file:

        def check(name: str, _link: object) -> None:
            if not isinstance(part := file[name], h5py.Group) or part.file != file:
                modest(part, file, MAX_UNPACKED_BYTES)

        file.visititems_links(check)


def _trajectory(episode: dict[str, Any], world: WorldSettings, name: str, first_action: int) -> Trajectory:
    observations, rewards, infos = episode["observations"], episode["rewards"], episode["infos"] or {}
    rows = []
    if world.inventory:
        read = InventoryReader(world.inventory)
        rows.append(read.begin(_row(observations, 0), _row(infos, 0)))
        rows += [read(_row(observations, t), float(paid), _row(infos, t)) for t, paid in enumerate(rewards, 1)]
    arrays = {
        "observations": observations,
        "actions": episode["actions"] - first_action,
        "rewards": rewards,
        "inventory": {item: [row.get(item, 0) for row in rows] for item in set().union(*rows)},
        "terminal": episode["terminations"][-1:].any(),
    }
    return from_arrays(arrays, world_kind(world), name, "minari")


def _row(columns: Any, index: int) -> Any:
    if isinstance(columns, Mapping):
        return {key: _row(column, index) for key, column in columns.items()}
    return tuple(_row(column, index) for column in columns) if isinstance(columns, tuple) else columns[index]


@contextlib.contextmanager
def _on_disk(folder: Entry) -> Iterator[Path]:
    if isinstance(folder, Path):
        yield folder
        return
    with tempfile.TemporaryDirectory() as scratch:
        for file in walk_below(folder):  # names that start with a dot are left out, and so is ".."
            copy = Path(scratch, *str(file).removeprefix(str(folder)).split("/"))
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(read_bytes(file))
        yield Path(scratch)
