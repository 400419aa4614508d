"""The items' agent buffers: what they played, in one ring of frames that forgets the oldest first."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from forger.agents.frames import FrameFile, Stored
from forger.agents.priorities import Priorities
from forger.agents.replay import Buffer
from forger.agents.transitions import transition_type
from forger.agents.turns import Turn
from forger.settings import OnlineSettings

# Keeps the noise in a task that always works from being blown up to the size of a real signal.
_LEAST_SPREAD = 0.03


class _Held(NamedTuple):
    item: str
    start: int
    end: int


class PlayBuffers:
    """Row r of the ring has a frame, and the transition that starts from it. A turn's last row has only the frame."""

    def __init__(
        self, items: Sequence[str], frames: FrameFile, stack: int, exponent: float, settings: OnlineSettings
    ) -> None:
        self._frames, self._settings = frames, settings
        self._first_frame = frames.reserve(settings.capacity)
        self._transitions = np.zeros(settings.capacity, transition_type(stack))
        self._held: deque[_Held] = deque()
        self._next = 0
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

    def add(self, turns: Sequence[Turn]) -> None:
        """A round's turns. Advantages are taken from their item's mean, in units of their spread over all items."""
        if not turns:
            return
        advantages = {
            item: np.concatenate([turn.transitions["advantage"] for turn in turns if turn.item == item])
            for item in dict.fromkeys(turn.item for turn in turns)
        }
        means = {item: values.mean() for item, values in advantages.items()}
        spread = max(np.concatenate([values - means[item] for item, values in advantages.items()]).std(), _LEAST_SPREAD)
        for turn in turns:
            buffer, start = self.buffers[turn.item], self._make_room(len(turn.frames))
            rows = np.arange(start, start + len(turn.transitions))
            transitions = turn.transitions.copy()
            transitions["frames"] += self._first_frame + start
            transitions["value_unit"] = spread * turn.scale**2
            transitions["advantage"] -= means[turn.item]
            transitions["advantage"] *= (transitions["chance"] > 0) / spread
            self._transitions[rows] = transitions
            self._frames.write(self._first_frame + start, turn.frames)
            if self._settings.loss == "advantage":  # the size of its gradient is known already
                buffer.priorities.update(rows, transitions["advantage"] * (1 - transitions["chance"]))
            else:
                buffer.priorities.add(rows)
            buffer.size += len(rows)
            self._held.append(_Held(turn.item, start, start + len(rows)))

    def state(self) -> dict[str, Any]:
        used = max((held.end + 1 for held in self._held), default=0)
        return {
            "frames": Stored(self._frames, range(self._first_frame, self._first_frame + used)),
            "transitions": self._transitions[:used],
            "priorities": {item: buffer.priorities.state() for item, buffer in self.buffers.items()},
            "held": list(self._held),
            "next": self._next,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self._transitions[: len(state["transitions"])] = state["transitions"]
        self._held, self._next = deque(_Held(*held) for held in state["held"]), state["next"]
        for item, start, end in self._held:
            self._frames.write(self._first_frame + start, state["frames"][start : end + 1])
            self.buffers[item].size += end - start
        for item, buffer in self.buffers.items():
            buffer.priorities.restore(state["priorities"][item])

    def _make_room(self, count: int) -> int:
        """Drop whole turns until `count` rows are free in one piece, and return the first of them."""
        if self._next + count > self._settings.capacity:
            self._drop_until(self._settings.capacity)
            self._next = 0
        self._drop_until(self._next + count)
        self._next += count
        return self._next - count

    def _drop_until(self, end: int) -> None:
        while self._held and self._next <= self._held[0].start < end:
            oldest = self._held.popleft()
            self.buffers[oldest.item].priorities.remove(np.arange(oldest.start, oldest.end))
            self.buffers[oldest.item].size -= oldest.end - oldest.start
