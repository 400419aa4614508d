"""The demonstration store: one versioned HDF5 file, read lazily."""

import contextlib
import hashlib
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, overload

import h5py
import numpy as np
from isal import isal_zlib

from forger.chains.chain import Command
from forger.config.keys import STORE, stored_in
from forger.config.presets import read_preset
from forger.config.sections import REWARDS, WorldSettings
from forger.demos.action_table import table_of
from forger.demos.layout import Layout
from forger.demos.rewards import count_rewards
from forger.demos.trajectory import OPTIONAL_ROWS, Trajectory
from forger.errors import ForgerError
from forger.io.files import PathLike, require_version, user_path
from forger.io.hdf5 import modest
from forger.io.seal import is_intact

FORMAT, VERSION = "forger-demonstrations", 2
CHUNK_FRAMES = 32
_USUAL_FRAME = (64, 64, 3)


class Demos(Sequence[Trajectory]):
    """An open store. Frames stay on disk until they are sliced.

    The file closes with `close()`, at the end of a `with` block, or when nothing refers to it any more.
    Inventories count the rewards if `world` says so, or with none, if the store does. Real controls are read as the
    rows of its action table, if it has one.
    """

    def __init__(self, path: PathLike, world: WorldSettings | None = None) -> None:
        self.path = user_path(path)
        if not self.path.is_file():
            stopped = self.path.name and unfinished_of(self.path).is_dir()
            fix = "Finish it: give the same" if stopped else "Make one with"
            raise ForgerError(f"There is no store at {self.path}. {fix} 'forger record' or 'forger import'.")
        with self.reading():
            if not is_intact(self.path):
                raise ValueError("it fails its checksum")
            self._file = h5py.File(self.path, "r")
            if self._file.attrs.get("format") != FORMAT:
                raise ForgerError(
                    f"{self.path} is not a forger store. Make one with 'forger record' or 'forger import'."
                )
            require_version(int(self._file.attrs["version"]), VERSION, str(self.path))
            self.world = str(self._file.attrs["world"])
            self.action_names = tuple(self._file.attrs["actions"])  # none, with real controls
            self._episodes = self._file["episodes"]
            self._length = len(self._episodes)
            # The settings that say how to make its world and read it, where its name doesn't.
            stored, known = json.loads(self._file.attrs.get("world_settings", "{}")), stored_in(WorldSettings(), STORE)
            self.world_settings = {key: value for key, value in stored.items() if key in (*known, "max_steps")}
            self.layout = Layout.from_json(layout) if (layout := self.world_settings.get("layout")) else None
            self.counts_rewards = (world.inventory if world else self.world_settings.get("inventory")) == REWARDS
            self._table = table_of(world.layout, world.action_table) if world else None
            usual = self.layout.frame_shape if self.layout else _USUAL_FRAME
            self._frame_shape = tuple(map(int, self._file.attrs.get("frame_shape", usual)))

    @property
    def recorded_in(self) -> WorldSettings:
        return WorldSettings(**{**read_preset("world", self.world).values, **self.world_settings})

    @property
    def is_flat(self) -> bool:
        """Whether it is of a user's world that has no inventory."""
        return bool(self.layout) and not any(demo.inventory for demo in self)

    @property
    def items(self) -> set[str]:
        """The names in the episodes' inventories."""
        return {item for demo in self for item in demo.inventory}

    @property
    def frames(self) -> int:
        with self.reading():
            return sum(len(group["images"]) for group in self._episodes.values())

    def __len__(self) -> int:
        return self._length

    @overload
    def __getitem__(self, index: int) -> Trajectory: ...
    @overload
    def __getitem__(self, index: slice) -> list[Trajectory]: ...
    def __getitem__(self, index: int | slice) -> Trajectory | list[Trajectory]:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        key = episode_key(range(len(self))[index])
        with self.reading():
            demo = _read_episode(self._episodes[key], self._file, self.layout, self._frame_shape)
            if not all(self._are_known(actions) for actions in (demo.actions, demo.labels) if actions is not None):
                raise ValueError(f"episode {key} has an unknown action")
            if table := self._table:
                labels = None if demo.labels is None else table.nearest(demo.labels)
                demo = replace(demo, actions=table.nearest(demo.actions), labels=labels, exact_actions=demo.actions)
            return replace(demo, inventory=count_rewards(demo.rewards)) if self.counts_rewards else demo

    def _are_known(self, actions: np.ndarray) -> bool:
        if controls := self.layout and self.layout.controls:
            return actions.shape[1:] == controls.is_whole.shape and bool(np.isfinite(actions).all())
        return actions.dtype.kind == "i" and bool(np.isin(actions, range(len(self.action_names))).all())

    def copy_episode(self, index: int, group: h5py.Group, key: str) -> None:
        self._episodes.copy(episode_key(index), group, key)

    def fingerprint(self) -> str:
        """A short hash of the episodes' actions, which tells one store from another."""
        digest = hashlib.sha256()
        with self.reading():
            for index in range(len(self)):
                group = self._episodes[episode_key(index)]
                for name in (name for name in ("actions", "taught", "labels") if name in group):
                    digest.update(modest(group[name], self._file)[:].tobytes())
        return digest.hexdigest()[:12]

    def require_world(self, world: WorldSettings, layout: Layout | None = None) -> None:
        """Some worlds' environments are variants of one task, which may share a store. Two Atari games are not."""
        game, layout = self.world_settings.get("id"), layout and layout.as_stored
        for theirs, ours in [(self.world, world.name), *[(game, world.id)] * (world.name == "atari")]:
            if theirs != ours:
                raise ForgerError(
                    f"{self.path} holds {theirs} episodes, not {ours} ones. Give another demos= or world."
                )
        if layout and (self._frame_shape != layout.frame_shape or self.layout not in (None, layout)):
            theirs = self.layout or f"frames of shape {self._frame_shape}"
            raise ForgerError(f"{self.path} is for {theirs}, not {layout}. Give another demos= or world.id=.")
        if layout and self.action_names != layout.actions:
            raise ForgerError(
                f"{self.path} has the actions {list(self.action_names)}, but {world.name} has {list(layout.actions)}. "
                "Record or import it again."
            )

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Turns HDF5's errors into one that names this store."""
        try:
            yield
        except (AttributeError, KeyError, OSError, RuntimeError, TypeError, ValueError) as error:
            raise ForgerError(
                f"{self.path} is damaged, or is no store ({error}). Record or import it again."
            ) from error

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def unfinished_of(path: Path) -> Path:
    """The folder of the episodes that are on their way into a store."""
    return path.with_name(f"{path.name}.unfinished")


def start_store(file: h5py.File, world: WorldSettings, layout: Layout) -> h5py.Group:
    """Make an empty file a store, and return its group of episodes."""
    file.attrs.update(format=FORMAT, version=VERSION, world=world.name, actions=list(layout.as_stored.actions))
    if world.layout or world.counts_rewards:
        stored: dict[str, Any] = stored_in(world, STORE) if world.layout else {"inventory": world.inventory}
        if world.max_steps > read_preset("world", world.name).values["max_steps"]:
            stored["max_steps"] = world.max_steps  # or play would be cut off where the recordings were not
        file.attrs["world_settings"] = json.dumps(stored)
    if not world.layout and layout.frame_shape != _USUAL_FRAME:
        file.attrs["frame_shape"] = layout.frame_shape
    return file.create_group("episodes")


def episode_key(index: int) -> str:
    return f"{index:06d}"


def as_stored(actions: np.ndarray) -> np.ndarray:
    return np.asarray(actions, np.int32 if np.ndim(actions) == 1 else np.float32)


def write_episode(group: h5py.Group, episode: Trajectory) -> None:
    group.attrs.update(name=episode.name, source=episode.source, terminal=episode.terminal)
    group.attrs.update({key: value for key in ("seed", "game_version") if (value := getattr(episode, key)) is not None})
    rows, *frame = episode.images.shape
    chunks = (min(rows, CHUNK_FRAMES), *frame)
    images = group.create_dataset("images", (rows, *frame), np.uint8, chunks=chunks, compression=1)
    for start in range(0, rows, CHUNK_FRAMES):
        frames = np.ascontiguousarray(episode.images[start : start + CHUNK_FRAMES], np.uint8).tobytes()
        # HDF5's own deflate takes five times as long as ISA-L's.
        packed = isal_zlib.compress(frames.ljust(math.prod(chunks), b"\0"), isal_zlib.ISAL_DEFAULT_COMPRESSION)
        images.id.write_direct_chunk((start, *[0] * len(frame)), packed)
    items = sorted(episode.inventory)
    arrays: dict[str, Any] = {
        "inventory": np.array([episode.inventory[item] for item in items], np.int32).reshape(-1, rows).T,
        "actions": as_stored(episode.actions),
        "rewards": np.asarray(episode.rewards, np.float32),
        "command_steps": np.array([step for step, _ in episode.commands], np.int32),
        "commands": np.array([":".join(command) for _, command in episode.commands], h5py.string_dtype()),
    }
    arrays |= {name: array for name in OPTIONAL_ROWS if (array := getattr(episode, name)) is not None}
    arrays |= {f"tape/{name}": array for name, array in episode.tape.items()}
    for name, array in arrays.items():
        group.create_dataset(name, data=array, compression=1 if array.size > 1000 else None)
    group["inventory"].attrs["items"] = np.array(items, h5py.string_dtype())


def _read_episode(group: h5py.Group, file: h5py.File, layout: Layout | None, frame: tuple[int, ...]) -> Trajectory:
    commands = zip(
        modest(group["command_steps"], file)[:].tolist(), modest(group["commands"], file).asstr()[:], strict=True
    )
    inventory, images = modest(group["inventory"], file), modest(group["images"], file, math.inf)
    if images.dtype != np.uint8 or images.shape[1:] != frame:
        raise ValueError(f"{images.name} is {images.dtype} of shape {images.shape}")
    return Trajectory(
        name=group.attrs["name"],
        images=images,
        layout=layout,
        inventory=dict(zip(inventory.attrs["items"], inventory[:].T, strict=True)),
        actions=modest(group["actions"], file)[:],
        rewards=modest(group["rewards"], file)[:],
        commands=[(step, Command(*text.split(":", 1))) for step, text in commands],
        terminal=bool(group.attrs["terminal"]),
        source=group.attrs["source"],
        seed=int(group.attrs["seed"]) if "seed" in group.attrs else None,
        game_version=group.attrs.get("game_version"),
        tape={name: modest(array, file)[:] for name, array in group.get("tape", {}).items()},
        **{name: modest(group[name], file)[:] for name in OPTIONAL_ROWS if name in group},
    )
