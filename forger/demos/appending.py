"""Add episodes to a store so that a kill loses none that was finished.

Each goes to a little store of its own in a folder beside the real one, and all are merged at the end. What a killed
process leaves there, the next one takes over.
"""

import contextlib
import hashlib
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from forger.config.sections import WorldSettings
from forger.demos.layout import Layout
from forger.demos.store import (
    CHUNK_FRAMES,
    VERSION,
    Demos,
    as_stored,
    episode_key,
    start_store,
    unfinished_of,
    write_episode,
)
from forger.demos.trajectory import Trajectory
from forger.io import hdf5
from forger.io.files import owning


class StoreWriter:
    """`names` has, for the episodes of each name, a hash of their actions and where they are."""

    def __init__(self, path: Path, world: WorldSettings, layout: Layout, suffix: str) -> None:
        self._path, self._world, self._layout, self._suffix = path, world, layout, suffix
        self.names: dict[str, list[tuple[bytes, Path, int]]] = {}
        self._pieces: list[Path] = []
        self._next = 0
        if path.exists():
            self._take_in(path)
        for piece in sorted(unfinished_of(path).glob("[0-9]*.h5")):
            self._next = int(piece.stem) + 1
            if self._take_in(piece):  # a kill may have come between a merge and its tidying up
                self._pieces.append(piece)

    def holds(self, trajectory: Trajectory) -> bool:
        """Whether this play is in the store. Two episodes may share a name, and their actions too."""
        for actions, path, index in self.names.get(trajectory.name, ()):
            if actions == _hash(trajectory.actions):
                with Demos(path) as demos, demos.reading():
                    if _shows_the_same(demos[index], trajectory):
                        return True
        return False

    def add(self, trajectory: Trajectory) -> None:
        piece = unfinished_of(self._path) / f"{self._next:09d}{self._suffix}"
        with hdf5.writing(piece, sealed=True) as file:
            write_episode(start_store(file, self._world, self._layout).create_group(episode_key(0)), trajectory)
        self._pieces.append(piece)
        self._next += 1
        self.names.setdefault(trajectory.name, []).append((_hash(trajectory.actions), piece, 0))

    def merge(self) -> None:
        exists = self._path.exists()
        if self._pieces or not exists:
            with hdf5.writing(self._path, extend=exists, sealed=True) as file:
                episodes = file["episodes"] if exists else start_store(file, self._world, self._layout)
                file.attrs["version"] = VERSION
                for number, piece in enumerate(self._pieces, len(episodes)):
                    with Demos(piece) as demos:
                        demos.copy_episode(0, episodes, episode_key(number))
        shutil.rmtree(unfinished_of(self._path))

    def _take_in(self, path: Path) -> bool:
        """Whether the store at `path` has anything new."""
        with Demos(path) as demos:
            demos.require_world(self._world, self._layout)
            new = [(d.name, (_hash(d.actions), path, index)) for index, d in enumerate(demos) if not self.holds(d)]
        for name, place in new:
            self.names.setdefault(name, []).append(place)
        return bool(new)


@contextlib.contextmanager
def appending(path: Path, world: WorldSettings, layout: Layout, all_or_none: bool = False) -> Iterator[StoreWriter]:
    """Add to the store at `path`, or start one. Ctrl-C merges the episodes finished so far."""
    folder = unfinished_of(path)
    with owning(folder, "demos"):
        try:
            store = StoreWriter(path, world, layout, ".tentative" if all_or_none else ".h5")
            try:
                yield store
            except KeyboardInterrupt:
                if not all_or_none:
                    store.merge()
                raise
            store.merge()
        finally:
            if folder.exists() and not any(folder.glob("[0-9]*.h5")):
                shutil.rmtree(folder)


def _hash(actions: np.ndarray) -> bytes:
    return hashlib.sha256(as_stored(actions).tobytes()).digest()


def _shows_the_same(held: Trajectory, other: Trajectory) -> bool:
    """A built-in world may pay one game in two ways, so rewards count only in a user's."""
    if held.layout and not np.array_equal(held.rewards, np.asarray(other.rewards, np.float32)):
        return False
    chunks = (np.s_[start : start + CHUNK_FRAMES] for start in range(0, len(held) + 1, CHUNK_FRAMES))
    return all(np.array_equal(held.images[rows], other.images[rows]) for rows in chunks)
