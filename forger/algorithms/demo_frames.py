"""The demonstrations' frames as the network takes them. An encoder reads a large store on every core."""

import contextlib
from collections.abc import Generator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from forger.agent.snapshot import Snapshot
from forger.config.sections import WorkerSettings
from forger.demos.store import Demos
from forger.demos.trajectory import Trajectory
from forger.rollout.workers import start_workers
from forger.worlds.encoders import frames_of

_FRAMES_A_WORKER = 20_000  # fewer are read sooner than a worker starts


def with_frames(demos: Demos, snapshot: Snapshot, workers: WorkerSettings | None) -> Generator[tuple[Trajectory, Any]]:
    """Workers are always local, since the store would otherwise have to travel."""
    jobs = demos.frames // _FRAMES_A_WORKER if workers and snapshot.encoding.version else 0
    if workers and jobs > 1:
        local = workers if workers.name == "local" else WorkerSettings()
        build = partial(_Reader, demos.path, replace(snapshot, trunk={}, items={}, training={}))
        with start_workers(local, build, jobs) as readers:
            yield from zip(demos, readers.map(_Reader.read, range(len(demos))), strict=True)
    else:
        yield from ((demo, _frames(demos, demo, snapshot)) for demo in demos)


class _Reader(contextlib.ExitStack):
    def __init__(self, store: Path, snapshot: Snapshot, _number: int) -> None:
        super().__init__()
        self._demos, self._snapshot = self.enter_context(Demos(store, snapshot.world)), snapshot

    def read(self, episode: int) -> np.ndarray:
        return _frames(self._demos, self._demos[episode], self._snapshot)


def _frames(demos: Demos, demo: Trajectory, snapshot: Snapshot) -> Any:
    with demos.reading():
        return np.array([*frames_of(demo, snapshot.inputs.start())]) if snapshot.is_encoded else demo.images
