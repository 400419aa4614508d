"""What happened in an episode."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from forger.agent.snapshot import Snapshot
from forger.chains.chain import Chain, Subtask
from forger.step import Step

GOAL, IN_ORDER, ANOTHER_WAY = "goal", "in order", "another way"
_MOST_CLIP_FRAMES = 600


@dataclass
class Attempt:
    """One option rollout of a sub-agent. `longest_repeat` counts frames of one action with no gain."""

    item: str
    frames: int = 0
    succeeded: bool = False
    longest_repeat: int = 0


@dataclass
class Outcome:
    """`reached` has the frame at which each item's count first rose, and `passed` that of each finished subtask.

    `held` is the last inventory. `is_success` is the world's own verdict, if it gives one.
    It isn't `in_order` if a step of the chain was done before its turn.
    """

    seed: int
    steps: int = 0
    reward: float = 0.0
    ending: str = ""
    reached: dict[str, int] = field(default_factory=dict)
    attempts: list[Attempt] = field(default_factory=list)
    _move: int | None = None
    _repeats: int = 0
    passed: list[int] = field(default_factory=list)
    held: Mapping[str, int] = field(default_factory=dict)
    is_success: bool | None = None
    in_order: bool = True

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Self:
        return cls(**{**fields, "attempts": [Attempt(**attempt) for attempt in fields["attempts"]]})

    @property
    def last_subtask(self) -> str | None:
        return self.attempts[-1].item if self.attempts else None

    @property
    def visits(self) -> Counter[str]:
        """Of each item. A visit lasts until its success or the game's end, however often it is paused or given up."""
        visits: Counter[str] = Counter()
        open_: set[str] = set()
        for attempt in self.attempts:
            visits[attempt.item] += attempt.item not in open_
            open_.add(attempt.item)
            if attempt.succeeded:
                open_.remove(attempt.item)
        return visits

    def route(self, chain: Chain) -> str | None:
        """How it came by the chain's goal, if it did."""
        if len(self.passed) == len(chain) and self.in_order:
            return IN_ORDER if chain else None
        return ANOTHER_WAY if len(self.passed) == len(chain) or _holds_the_goal(self.held, chain) else None

    def stopped_at(self, chain: Chain) -> str:
        """The step of the chain that it had come to, or whatever had interrupted that."""
        if len(self.passed) >= len(chain):
            return "the chain's end"
        step = chain[len(self.passed)]
        return f"{len(self.passed) + 1}. {step}" if self.last_subtask in (None, step.item) else str(self.last_subtask)

    def records_of(self, item: str, chain: Chain) -> list[Attempt]:
        """For each of the chain's visits to the item that was begun, its attempts as one. A need has one visit."""
        records: list[Attempt] = []
        for attempt in (attempt for attempt in self.attempts if attempt.item == item):
            if not records or records[-1].succeeded:
                records.append(Attempt(item))
            record = records[-1]
            record.frames, record.succeeded = record.frames + attempt.frames, attempt.succeeded
            record.longest_repeat = max(record.longest_repeat, attempt.longest_repeat)
        return records[: max(1, sum(step.item == item for step in chain))]

    def note_goal(self, item: str | None) -> None:
        """One that is placed in the world shows in no inventory."""
        if item and item == self.last_subtask:
            self.reached.setdefault(item, self.steps)
            self.attempts[-1].succeeded = True

    def note(self, subtask: Subtask, move: int | None, before: Step, after: Step) -> None:
        """Count one frame, which belongs to the last attempt."""
        self.steps += 1
        self.reward += after.reward
        gained = [item for item, count in after.inventory.items() if count > max(before.inventory.get(item, 0), 0)]
        for item in gained:
            self.reached.setdefault(item, self.steps)
        attempt = self.attempts[-1]
        repeats = attempt.frames and move is not None and move == self._move and not gained
        self._move, self._repeats = move, self._repeats + 1 if repeats else 1
        attempt.frames += 1
        attempt.longest_repeat = max(attempt.longest_repeat, self._repeats)
        attempt.succeeded = after.inventory.get(subtask.item, 0) >= subtask.count


def _holds_the_goal(held: Mapping[str, int], chain: Chain) -> bool:
    """A level that an earlier step asks for too is no sign of it."""
    *earlier, goal = chain
    return held.get(goal.item, 0) >= goal.count > max([0, *(step.count for step in earlier if step.item == goal.item)])


@dataclass
class Clip:
    """An episode's frames as (frame number, image, caption), thinned evenly when there are too many.

    It has all its `actions`, by which it can be played again.
    """

    frames: list[tuple[int, np.ndarray, str]] = field(default_factory=list)
    actions: list[int] = field(default_factory=list)
    _seen: int = 0
    _stride: int = 1

    def add(self, image: np.ndarray, caption: str) -> None:
        if self._seen % self._stride == 0:
            self.frames.append((self._seen, image, caption))
        if len(self.frames) > _MOST_CLIP_FRAMES:
            self.frames, self._stride = self.frames[::2], 2 * self._stride
        self._seen += 1

    def finish(self, image: np.ndarray, caption: str) -> None:
        self.frames.append((self._seen, image, caption))

    def state(self) -> dict[str, Any]:
        """Of a finished clip."""
        numbers, images, captions = zip(*self.frames, strict=True)
        return {"numbers": numbers, "images": np.stack(images), "captions": captions, "actions": self.actions}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(list(zip(state["numbers"], state["images"], state["captions"], strict=True)), state["actions"])


WithClip = tuple[Outcome, Clip]


def value_of(outcome: Outcome, snapshot: Snapshot) -> float:
    """The reward where that is the aim. Otherwise the share of the chain, with each unit of an unfinished subtask."""
    if snapshot.plays_for_score:
        return outcome.reward
    passed = len(outcome.passed)
    begun = sum(max(outcome.held.get(step.item, 0), 0) / step.count for step in snapshot.chain[passed : passed + 1])
    return (passed + min(begun, 1)) / len(snapshot.chain)


def best_and_worst(episodes: Sequence[WithClip], snapshot: Snapshot) -> list[WithClip]:
    """By their value, and then by speed. A tie goes to the earlier."""

    def merit(episode: WithClip) -> tuple[float, int]:
        return value_of(episode[0], snapshot), -episode[0].steps

    return [max(episodes, key=merit), min(episodes, key=merit)] if episodes else []
