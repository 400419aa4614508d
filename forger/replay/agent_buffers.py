"""The agent buffer: what the items played, in one ring of frames that forgets the oldest first."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from forger.config.training import PlaySettings
from forger.replay.buffer import Buffer
from forger.replay.frames import FrameFile, Stored


class Experience(NamedTuple):
    """An option rollout as T transitions, and the T + 1 frames that they number from 0.

    `scale` is what the whole subtask pays, and `memory` has the network's state before each transition.
    """

    item: str
    frames: np.ndarray
    transitions: np.ndarray
    scale: float = 1.0
    memory: np.ndarray | None = None


class _Held(NamedTuple):
    item: str
    start: int
    end: int


class AgentBuffers(Buffer):
    """Row r of the ring has a frame, and the transition from it. A rollout's last row has only the frame."""

    def __init__(
        self,
        items: Sequence[str],
        frames: FrameFile,
        row: np.dtype,
        exponent: float,
        settings: PlaySettings,
        state_size: int = 0,
    ) -> None:
        assert settings.capacity
        super().__init__(np.zeros(settings.capacity, row), items, exponent, settings, state_size)
        self._frames, self._first_frame = frames, frames.reserve(settings.capacity)
        self._held: deque[_Held] = deque()
        self._next = self._unseen = 0

    def mark_seen(self) -> None:
        """The learner has had its turn on all that is held."""
        self._unseen = 0

    def would_drop_unseen(self, experience: Experience) -> bool:
        return bool(self._unseen) and self._unseen + self._rows_passed(len(experience.frames)) > len(self.transitions)

    def store(self, experience: Experience, errors: np.ndarray | None = None) -> None:
        start = self._make_room(len(experience.frames))
        rows = np.arange(start, start + len(experience.transitions))
        self.transitions[rows] = experience.transitions
        self.transitions["frames"][rows] += self._first_frame + start
        self.memory[rows] = experience.memory if experience.memory is not None and experience.memory.size else 0
        self._hold(_Held(experience.item, start, start + len(rows)), experience.frames, errors)

    def state(self) -> dict[str, Any]:
        used = max((held.end + 1 for held in self._held), default=0)
        return {
            "frames": Stored(self._frames, range(self._first_frame, self._first_frame + used)),
            "transitions": self.transitions[:used],
            "priorities": self.priorities.state(),
            "memory": self.memory[:used],
            "held": list(self._held),
            "next": self._next,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        saved = state["transitions"]
        for name in set(saved.dtype.names).intersection(self.transitions.dtype.names or ()):
            self.transitions[name][: len(saved)] = saved[name]
        self.memory[: len(saved)] = state["memory"]
        self._next = state["next"]
        for item, start, end in state["held"]:
            self._hold(_Held(item, start, end), state["frames"][start : end + 1])
        self.priorities.restore(state["priorities"])

    def _hold(self, held: _Held, frames: np.ndarray, errors: np.ndarray | None = None) -> None:
        self._frames.write(self._first_frame + held.start, frames)
        self.add(held.item, np.arange(held.start, held.end), errors)
        self.starts[held.start] = True
        self._held.append(held)

    def _rows_passed(self, count: int) -> int:
        """By `count` rows in one piece, with those at the ring's end that are too few for it."""
        left = len(self.transitions) - self._next
        return count + (left if count > left else 0)

    def _make_room(self, count: int) -> int:
        """Drop whole rollouts until `count` rows are free in one piece, and return the first of them."""
        self._unseen += self._rows_passed(count) if self._unseen else count
        if self._next + count > len(self.transitions):
            self._drop_until(len(self.transitions))
            self._next = 0
        self._drop_until(self._next + count)
        self._next += count
        return self._next - count

    def _drop_until(self, end: int) -> None:
        while self._held and self._next <= self._held[0].start < end:
            oldest = self._held.popleft()
            rows = np.arange(oldest.start, oldest.end)
            self.remove(oldest.item, rows)
            self.transitions[rows], self.memory[rows], self.items[rows] = 0, 0, 0  # as they are after a resume
