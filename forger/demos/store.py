"""The demonstration store: one versioned HDF5 file, written an episode at a time and read lazily."""

import contextlib
import hashlib
import json
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, overload

import h5py
import numpy as np

from forger.chains.chain import Command
from forger.demos.layout import Layout
from forger.demos.trajectory import Trajectory
from forger.errors import ForgerError
from forger.files import PathLike, replacing, require_version
from forger.settings import WorldSettings

FORMAT, VERSION = "forger-demonstrations", 1
CHUNK_FRAMES = 32
_WORLD_KEYS = ("id", "arguments", "observe", "inventory", "layout")


class Demos(Sequence[Trajectory]):
    """An open store. Frames stay on disk until they are sliced.

    The file closes with `close()`, at the end of a `with` block, or when nothing refers to it any more.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).expanduser()
        if not self.path.is_file():
            raise ForgerError(f"There is no store at {self.path}. Make one with 'forger record' or 'forger import'.")
        with self.reading():
            self._file = h5py.File(self.path, "r")
            if self._file.attrs.get("format") != FORMAT:
                raise ForgerError(
                    f"{self.path} is not a forger store. Make one with 'forger record' or 'forger import'."
                )
            require_version(int(self._file.attrs["version"]), VERSION, str(self.path))
            self.world = str(self._file.attrs["world"])
            self.action_names = tuple(self._file.attrs["actions"])
            self._episodes = self._file["episodes"]
            # A world of the user's own: the settings that say how to make it and read it.
            self.world_settings: dict[str, Any] = json.loads(self._file.attrs.get("world_settings", "{}"))
            self.layout = Layout.from_json(self.world_settings["layout"]) if self.world_settings else None

    @property
    def is_flat(self) -> bool:
        """Whether it is of a user's world that has no inventory."""
        return bool(self.layout) and not any(demo.inventory for demo in self)

    def __len__(self) -> int:
        return len(self._episodes)

    @overload
    def __getitem__(self, index: int) -> Trajectory: ...
    @overload
    def __getitem__(self, index: slice) -> list[Trajectory]: ...
    def __getitem__(self, index: int | slice) -> Trajectory | list[Trajectory]:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        key = _key(range(len(self))[index])
        with self.reading():
            return replace(_read_episode(self._episodes[key]), layout=self.layout)

    def fingerprint(self) -> str:
        """A short hash of the episodes' actions, which tells one store from another."""
        digest = hashlib.sha256()
        for demo in self:
            digest.update(demo.actions.tobytes())
        return digest.hexdigest()[:12]

    def require_world(self, world: str, layout: Layout | None = None) -> None:
        if self.world != world:
            raise ForgerError(
                f"{self.path} holds {self.world} episodes, not {world} ones. Give another demos= or world=."
            )
        if self.layout and layout and self.layout != layout:
            raise ForgerError(f"{self.path} is for {self.layout}, not {layout}. Give another demos= or world.id=.")

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Turns HDF5's errors into one that names this store."""
        try:
            yield
        except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
            raise ForgerError(
                f"{self.path} is damaged, or is no store ({error}). Record or import it again."
            ) from error

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class StoreWriter:
    """Appends episodes to an open file. `names` has the keys of the episodes of each name."""

    def __init__(self, file: h5py.File) -> None:
        self._episodes = file["episodes"]
        self.names: dict[str, list[str]] = {}
        for key, group in self._episodes.items():
            self.names.setdefault(group.attrs["name"], []).append(key)

    def holds(self, trajectory: Trajectory) -> bool:
        """Whether this play is in the store. Names alone won't tell: many a file is called episode.npz."""
        namesakes = self.names.get(trajectory.name, [])
        return any(np.array_equal(self._episodes[key]["actions"], trajectory.actions) for key in namesakes)

    def add(self, trajectory: Trajectory) -> None:
        group = self._episodes.create_group(None)  # nameless until whole, so a failure leaves no half episode
        _write_episode(group, trajectory)
        key = _key(len(self._episodes))
        self._episodes[key] = group
        self._episodes.file.flush()
        self.names.setdefault(trajectory.name, []).append(key)


@contextlib.contextmanager
def appending(path: Path, world: WorldSettings, layout: Layout) -> Iterator[StoreWriter]:
    """Add to the store at `path`, or start one. Ctrl-C keeps the episodes finished so far.

    The work happens on a copy, because an HDF5 file killed in mid-write may never open again.
    """
    interrupt = None
    with replacing(path) as draft:
        if path.exists():
            with Demos(path) as existing:
                existing.require_world(world.name, layout)
            shutil.copyfile(path, draft)
        with h5py.File(draft, "a") as file:
            if "episodes" not in file:
                file.attrs.update(format=FORMAT, version=VERSION, world=world.name, actions=list(layout.actions))
                if world.layout:
                    file.attrs["world_settings"] = json.dumps({key: getattr(world, key) for key in _WORLD_KEYS})
                file.create_group("episodes")
            try:
                yield StoreWriter(file)
            except KeyboardInterrupt as caught:
                interrupt = caught
    if interrupt:
        raise interrupt


def _key(index: int) -> str:
    return f"{index:06d}"


def _write_episode(group: h5py.Group, episode: Trajectory) -> None:
    group.attrs.update(name=episode.name, source=episode.source, terminal=episode.terminal)
    if episode.seed is not None:
        group.attrs["seed"] = episode.seed
    rows, *frame = episode.images.shape
    chunks = (min(rows, CHUNK_FRAMES), *frame)
    images = group.create_dataset("images", (rows, *frame), np.uint8, chunks=chunks, compression=1)
    for start in range(0, rows, CHUNK_FRAMES):
        images[start : start + CHUNK_FRAMES] = episode.images[start : start + CHUNK_FRAMES]
    items = sorted(episode.inventory)
    arrays: dict[str, Any] = {
        "inventory": np.array([episode.inventory[item] for item in items], np.int32).reshape(-1, rows).T,
        "actions": np.asarray(episode.actions, np.int32),
        "rewards": np.asarray(episode.rewards, np.float32),
        "command_steps": np.array([step for step, _ in episode.commands], np.int32),
        "commands": np.array([":".join(command) for _, command in episode.commands], h5py.string_dtype()),
    }
    if episode.ignored is not None:
        arrays["ignored"] = episode.ignored
    for name, array in arrays.items():
        group.create_dataset(name, data=array, compression=1 if array.size > 1000 else None)
    group["inventory"].attrs["items"] = np.array(items, h5py.string_dtype())


def _read_episode(group: h5py.Group) -> Trajectory:
    commands = zip(group["command_steps"][:].tolist(), group["commands"].asstr()[:], strict=True)
    return Trajectory(
        name=group.attrs["name"],
        images=group["images"],
        inventory=dict(zip(group["inventory"].attrs["items"], group["inventory"][:].T, strict=True)),
        actions=group["actions"][:],
        rewards=group["rewards"][:],
        commands=[(step, Command(*text.split(":", 1))) for step, text in commands],
        terminal=bool(group.attrs["terminal"]),
        ignored=group["ignored"][:] if "ignored" in group else None,
        source=group.attrs["source"],
        seed=int(group.attrs["seed"]) if "seed" in group.attrs else None,
    )
