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
from forger.demos.store import Demos, episode_key, start_store, unfinished_of, write_episode
from forger.demos.trajectory import Trajectory
from forger.io import hdf5
from forger.io.files import owning


class StoreWriter:
    """`names` has a hash of the actions of the episodes of each name."""

    def __init__(self, path: Path, world: WorldSettings, layout: Layout, suffix: str) -> None:
        self._path, self._world, self._layout, self._suffix = path, world, layout, suffix
        self.names: dict[str, list[bytes]] = {}
        self._pieces: list[Path] = []
        self._next = 0
        if path.exists():
            self._take_in(path)
        for piece in sorted(unfinished_of(path).glob("[0-9]*.h5")):
            self._next = int(piece.stem) + 1
            if self._take_in(piece):  # a kill may have come between a merge and its tidying up
                self._pieces.append(piece)

    def holds(self, trajectory: Trajectory) -> bool:
        """Whether this play is in the store. Names alone won't tell: many a file is called episode.npz."""
        return _hash(trajectory.actions) in self.names.get(trajectory.name, ())

    def add(self, trajectory: Trajectory) -> None:
        piece = unfinished_of(self._path) / f"{self._next:09d}{self._suffix}"
        with hdf5.writing(piece, sealed=True) as file:
            write_episode(start_store(file, self._world, self._layout).create_group(episode_key(0)), trajectory)
        self._pieces.append(piece)
        self._next += 1
        self.names.setdefault(trajectory.name, []).append(_hash(trajectory.actions))

    def merge(self) -> None:
        exists = self._path.exists()
        if self._pieces or not exists:
            with hdf5.writing(self._path, extend=exists, sealed=True) as file:
                episodes = file["episodes"] if exists else start_store(file, self._world, self._layout)
                for number, piece in enumerate(self._pieces, len(episodes)):
                    with Demos(piece) as demos:
                        demos.copy_episode(0, episodes, episode_key(number))
        shutil.rmtree(unfinished_of(self._path))

    def _take_in(self, path: Path) -> bool:
        """Whether the store at `path` has anything new."""
        with Demos(path) as demos:
            demos.require_world(self._world.name, self._layout)
            new = [(demo.name, _hash(demo.actions)) for demo in demos if not self.holds(demo)]
        for name, actions in new:
            self.names.setdefault(name, []).append(actions)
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
    return hashlib.sha256(np.asarray(actions, np.int32).tobytes()).digest()
