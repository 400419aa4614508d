"""The items' agent buffers: what they played, in one ring of frames that forgets the oldest first."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from forger.config.training import PlaySettings
from forger.replay.buffer import Buffer
from forger.replay.frames import FrameFile, Stored
from forger.replay.priorities import Priorities
from forger.replay.sequences import Timeline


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


class AgentBuffers:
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
        self._frames = frames
        self._first_frame = frames.reserve(settings.capacity)
        self._transitions = np.zeros(settings.capacity, row)
        self._memory = np.zeros((settings.capacity, state_size), np.float16)
        self._held: deque[_Held] = deque()
        self._next = self._unseen = 0
        self.buffers = {
            item: Buffer(
                self._transitions,
                Priorities(settings.capacity, exponent, settings.priority_floor),
                settings.importance_exponent,
            )
            for item in items
        }

    @property
    def sizes(self) -> dict[str, int]:
        return {item: len(buffer) for item, buffer in self.buffers.items()}

    def mark_seen(self) -> None:
        """The learner has had its turn on all that is held."""
        self._unseen = 0

    def would_drop_unseen(self, experience: Experience) -> bool:
        return bool(self._unseen) and self._unseen + self._rows_passed(len(experience.frames)) > len(self._transitions)

    def add(self, experience: Experience, errors: np.ndarray | None = None) -> None:
        """With no `errors` to go by, its rows rank first."""
        buffer, start = self.buffers[experience.item], self._make_room(len(experience.frames))
        rows = np.arange(start, start + len(experience.transitions))
        self._transitions[rows] = experience.transitions
        self._transitions["frames"][rows] += self._first_frame + start
        self._frames.write(self._first_frame + start, experience.frames)
        self._memory[rows] = experience.memory if experience.memory is not None and experience.memory.size else 0
        if errors is None:
            buffer.priorities.add(rows)
        else:
            buffer.priorities.update(rows, errors)
        buffer.size += len(rows)
        self._held.append(_Held(experience.item, start, start + len(rows)))

    def timeline(self, prioritised: bool = False) -> Timeline | None:
        """Each rollout is a stretch."""
        if not self._held:
            return None
        names, lengths = list(self.buffers), np.array([held.end - held.start for held in self._held])
        rows = np.concatenate([np.arange(held.start, held.end) for held in self._held])
        items = np.repeat([names.index(held.item) for held in self._held], lengths)
        starts, counted = np.cumsum(lengths) - lengths, np.ones(len(rows), bool)
        buffers = list(self.buffers.values()) if prioritised else []
        return Timeline(self._transitions, rows, names, items, starts, counted, self._memory, buffers)

    def state(self) -> dict[str, Any]:
        used = max((held.end + 1 for held in self._held), default=0)
        return {
            "frames": Stored(self._frames, range(self._first_frame, self._first_frame + used)),
            "transitions": self._transitions[:used],
            "priorities": {item: buffer.priorities.state() for item, buffer in self.buffers.items()},
            "memory": self._memory[:used],
            "held": list(self._held),
            "next": self._next,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        saved = state["transitions"]
        for name in set(saved.dtype.names).intersection(self._transitions.dtype.names or ()):
            self._transitions[name][: len(saved)] = saved[name]
        self._memory[: len(saved)] = state["memory"]
        self._held, self._next = deque(_Held(*held) for held in state["held"]), state["next"]
        for item, start, end in self._held:
            self._frames.write(self._first_frame + start, state["frames"][start : end + 1])
            self.buffers[item].size += end - start
        for item, buffer in self.buffers.items():
            buffer.priorities.restore(state["priorities"][item])

    def _rows_passed(self, count: int) -> int:
        """By `count` rows in one piece, with those at the ring's end that are too few for it."""
        left = len(self._transitions) - self._next
        return count + (left if count > left else 0)

    def _make_room(self, count: int) -> int:
        """Drop whole rollouts until `count` rows are free in one piece, and return the first of them."""
        self._unseen += self._rows_passed(count) if self._unseen else count
        if self._next + count > len(self._transitions):
            self._drop_until(len(self._transitions))
            self._next = 0
        self._drop_until(self._next + count)
        self._next += count
        return self._next - count

    def _drop_until(self, end: int) -> None:
        while self._held and self._next <= self._held[0].start < end:
            oldest = self._held.popleft()
            self.buffers[oldest.item].priorities.remove(np.arange(oldest.start, oldest.end))
            self.buffers[oldest.item].size -= oldest.end - oldest.start
