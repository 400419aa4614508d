"""Prioritised replay per item, and the make-up of a batch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from forger.agents.frames import FrameFile
from forger.agents.preprocess import join
from forger.agents.priorities import Priorities
from forger.settings import LearnerSettings
from forger.worlds.protocol import WorldKind


class Buffer:
    """Transitions with their priorities."""

    def __init__(self, transitions: np.ndarray, settings: LearnerSettings) -> None:
        self.transitions = transitions
        self.priorities = Priorities(len(transitions), settings.priority_exponent, settings.priority_floor)
        self.priorities.add(np.arange(len(transitions)))

    def __len__(self) -> int:
        return len(self.transitions)


class Batch(NamedTuple):
    """B rows for the margin loss. The first T of them also have what the TD losses need."""

    states: np.ndarray  # [B, height, width, channels]
    heads: np.ndarray  # [B], the item's place in its group
    actions: np.ndarray  # [B]
    expert: np.ndarray  # [B], 1 for the item's own demonstrations
    weights: np.ndarray  # [B], importance weights
    next_states: np.ndarray  # [2, T, height, width, channels], 1 and n steps on
    rewards: np.ndarray  # [2, T]
    discounts: np.ndarray  # [2, T]


@dataclass(frozen=True)
class Draw:
    """Rows of one buffer, drawn to train one head. `borrowed` rows are another item's, and pay nothing."""

    buffer: Buffer
    rows: np.ndarray
    weights: np.ndarray
    head: int
    borrowed: bool = False


class Replay:
    """Draws batches from every item's demonstrations."""

    def __init__(self, demos: Mapping[str, Buffer], frames: FrameFile, kind: WorldKind, settings: LearnerSettings):
        self.demos = demos
        self._frames, self._kind, self._settings = frames, kind, settings

    def shares(self, items: Sequence[str]) -> np.ndarray:
        """By the square root of their data, so that neither a long search nor a three-step craft takes over."""
        roots = np.sqrt([len(self.demos[item]) for item in items])
        return roots / roots.sum()

    def sample(self, group: Sequence[str], items: Sequence[str], rng: np.random.Generator) -> tuple[Batch, list[Draw]]:
        """A batch that trains `items`, which are heads of `group`, and the draws behind its rows."""
        settings = self._settings
        td_rows = max(1, round(settings.batch_size * settings.td_share))
        shares = self.shares(items)
        with_td: list[Draw] = []
        without_td: list[Draw] = []
        counts = rng.multinomial(td_rows, shares), rng.multinomial(settings.batch_size - td_rows, shares)
        for item, td_count, plain_count in zip(items, *counts, strict=True):
            head = group.index(item)
            borrowed = rng.binomial(td_count, settings.augmentation) if len(self.demos) > 1 else 0
            with_td += self._draw(self.demos[item], td_count - borrowed, head, rng)
            with_td += self._borrow(item, borrowed, head, rng)
            without_td += self._draw(self.demos[item], plain_count, head, rng)
        draws = [*with_td, *without_td]
        return self._gather(draws, td_rows, rng), draws

    def reprioritise(self, draws: Sequence[Draw], errors: np.ndarray) -> None:
        """`errors` may stop short of the batch's end. The rows past it keep their priorities."""
        start = 0
        for draw in draws:
            if not draw.borrowed and start < len(errors):
                draw.buffer.priorities.update(draw.rows, errors[start : start + len(draw.rows)])
            start += len(draw.rows)

    def _draw(self, buffer: Buffer, count: int, head: int, rng: np.random.Generator) -> list[Draw]:
        if not count:
            return []
        rows, weights = buffer.priorities.sample(count, rng, self._settings.importance_exponent)
        return [Draw(buffer, rows, weights, head)]

    def _borrow(self, item: str, count: int, head: int, rng: np.random.Generator) -> list[Draw]:
        """Augmentation: rows from the other items' slices, uniformly."""
        if not count:
            return []
        others = [buffer for other, buffer in self.demos.items() if other != item]
        sizes = np.array([len(buffer) for buffer in others])
        return [
            Draw(buffer, rng.integers(len(buffer), size=share), np.ones(share), head, borrowed=True)
            for buffer, share in zip(others, rng.multinomial(count, sizes / sizes.sum()), strict=True)
            if share
        ]

    def _gather(self, draws: Sequence[Draw], td_rows: int, rng: np.random.Generator) -> Batch:
        dtype = draws[0].buffer.transitions.dtype
        rows = np.concatenate([draw.buffer.transitions[draw.rows] for draw in draws], dtype=dtype)
        facts = [(draw.head, not draw.borrowed) for draw in draws]
        heads, own = np.repeat(np.array(facts, np.int32), [len(draw.rows) for draw in draws], axis=0).T
        td = rows[:td_rows]
        batch = Batch(
            states=join(self._frames.read(rows["frames"][:, 0])),
            heads=heads,
            actions=rows["action"].copy(),
            expert=own.astype(np.float32),
            weights=np.concatenate([draw.weights for draw in draws], dtype=np.float32),
            next_states=join(self._frames.read(td["frames"][:, 1:].swapaxes(0, 1))),
            rewards=(td["rewards"].T * own[:td_rows]).astype(np.float32),
            discounts=td["discounts"].T.copy(),
        )
        if self._settings.mirror:
            _mirror(batch, self._kind, rng)
        return batch


def _mirror(batch: Batch, kind: WorldKind, rng: np.random.Generator) -> None:
    """Apply each of the world's symmetries to a random half of the rows, in place."""
    pixel = np.dtype((np.void, batch.states.shape[-1]))  # whole pixels copy several times faster than bytes
    for mirror in kind.mirrors:
        chosen = np.flatnonzero(rng.random(len(batch.states)) < 0.5)
        for states in (batch.states, *batch.next_states):
            area = states.view(pixel)[:, : mirror.rows, : mirror.columns]
            rows = chosen[chosen < len(states)]
            area[rows] = np.flip(area[rows], mirror.axis + 1)
        swapped = np.arange(len(kind.actions))
        one, other = map(kind.actions.index, mirror.swap)
        swapped[[one, other]] = other, one
        batch.actions[chosen] = swapped[batch.actions[chosen]]
