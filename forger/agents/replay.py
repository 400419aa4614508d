"""Prioritised replay per item, and the make-up of a batch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from forger.agents.frames import FrameFile
from forger.agents.preprocess import join
from forger.agents.priorities import Priorities
from forger.settings import LearnerSettings
from forger.worlds.protocol import WorldKind


@dataclass
class Buffer:
    """An item's transitions: the `size` rows of `transitions` that have a priority."""

    transitions: np.ndarray
    priorities: Priorities
    importance: float
    size: int = 0

    @classmethod
    def of_demonstrations(cls, transitions: np.ndarray, settings: LearnerSettings) -> Self:
        priorities = Priorities(len(transitions), settings.priority_exponent, settings.priority_floor)
        priorities.add(np.arange(len(transitions)))
        return cls(transitions, priorities, settings.importance_exponent, len(transitions))

    def __len__(self) -> int:
        return self.size


class Batch(NamedTuple):
    """B rows, of which the first T also have what the TD losses need."""

    states: np.ndarray  # [B, height, width, channels]
    heads: np.ndarray  # [B], the item's place in its group
    actions: np.ndarray  # [B]
    expert: np.ndarray  # [B], 1 for the item's own demonstrations
    weights: np.ndarray  # [B], importance weights
    next_states: np.ndarray  # [2, T, height, width, channels], 1 and n steps on; just the first if n is 1
    rewards: np.ndarray  # [2, T]
    discounts: np.ndarray  # [2, T]
    played: np.ndarray  # [B], 1 for the item's own play
    chances: np.ndarray  # [B]; this and the next three count only where played
    returns: np.ndarray  # [B]
    advantages: np.ndarray  # [B]
    value_units: np.ndarray  # [B]


class Source(IntEnum):
    SHOWN = 0  # the item's own demonstrations
    BORROWED = 1  # another item's, which pay nothing
    PLAYED = 2


class Draw(NamedTuple):
    """Rows of one of `owner`'s buffers, drawn to train one head."""

    owner: str
    rows: np.ndarray
    weights: np.ndarray
    head: int
    source: Source


class Portion(NamedTuple):
    """An item's `weight` among the items of a batch, and the share of its rows that are demonstrations."""

    weight: float
    demo_share: float = 1.0


def portions_by_size(sizes: Mapping[str, int]) -> dict[str, Portion]:
    """By the square root of their data, so that neither a long search nor a three-step craft takes over."""
    total = sum(size**0.5 for size in sizes.values())
    return {item: Portion(size**0.5 / total) for item, size in sizes.items()}


@dataclass
class Replay:
    """Draws batches from the items' demonstrations, and from what they have `played`."""

    demos: Mapping[str, Buffer]
    frames: FrameFile
    kind: WorldKind
    settings: LearnerSettings
    played: Mapping[str, Buffer] = field(default_factory=dict)

    def sample(
        self, group: Sequence[str], portions: Mapping[str, Portion], rng: np.random.Generator
    ) -> tuple[Batch, list[Draw]]:
        """A batch that trains the items of `portions`, which are heads of `group`, and the draws behind its rows."""
        settings = self.settings
        td_rows = max(1, round(settings.batch_size * settings.td_share))
        weights = np.array([portion.weight for portion in portions.values()])
        with_td: list[Draw] = []
        without_td: list[Draw] = []
        counts = [rng.multinomial(rows, weights / weights.sum()) for rows in (td_rows, settings.batch_size - td_rows)]
        for (item, portion), td_count, plain_count in zip(portions.items(), *counts, strict=True):
            head = group.index(item)
            # Rounded at random, or an item with a few rows in each batch would always get none of one kind.
            td_shown, plain_shown = (int(n * portion.demo_share + rng.random()) for n in (td_count, plain_count))
            borrowed = rng.binomial(td_shown, settings.augmentation) if len(self.demos) > 1 else 0
            with_td += self._draw(item, head, td_shown - borrowed, td_count - td_shown, rng)
            with_td += self._borrow(item, borrowed, head, rng)
            without_td += self._draw(item, head, plain_shown, plain_count - plain_shown, rng)
        draws = [*with_td, *without_td]
        return self._gather(draws, td_rows, rng), draws

    def reprioritise(self, draws: Sequence[Draw], errors: np.ndarray) -> None:
        """`errors` may stop short of the batch's end. The rows past it keep their priorities."""
        start = 0
        for draw in draws:
            if draw.source != Source.BORROWED and start < len(errors):
                self._buffer(draw.owner, draw.source).priorities.update(
                    draw.rows, errors[start : start + len(draw.rows)]
                )
            start += len(draw.rows)

    def _draw(self, item: str, head: int, shown: int, played: int, rng: np.random.Generator) -> list[Draw]:
        draws = []
        for source, count in ((Source.SHOWN, shown), (Source.PLAYED, played)):
            if count:
                buffer = self._buffer(item, source)
                draws.append(Draw(item, *buffer.priorities.sample(count, rng, buffer.importance), head, source))
        return draws

    def _buffer(self, item: str, source: Source) -> Buffer:
        return (self.played if source == Source.PLAYED else self.demos)[item]

    def _borrow(self, item: str, count: int, head: int, rng: np.random.Generator) -> list[Draw]:
        """Augmentation: rows from the other items' slices, uniformly."""
        if not count:
            return []
        others = [other for other in self.demos if other != item]
        sizes = np.array([len(self.demos[other]) for other in others])
        return [
            Draw(other, rng.integers(size, size=share), np.ones(share), head, Source.BORROWED)
            for other, size, share in zip(others, sizes, rng.multinomial(count, sizes / sizes.sum()), strict=True)
            if share
        ]

    def _gather(self, draws: Sequence[Draw], td_rows: int, rng: np.random.Generator) -> Batch:
        dtype = self._buffer(draws[0].owner, draws[0].source).transitions.dtype
        rows = np.concatenate(
            [self._buffer(draw.owner, draw.source).transitions[draw.rows] for draw in draws], dtype=dtype
        )
        facts = [(draw.head, draw.source) for draw in draws]
        heads, sources = np.repeat(np.array(facts, np.int32), [len(draw.rows) for draw in draws], axis=0).T
        td = rows[:td_rows]
        batch = Batch(
            states=join(self.frames.read(rows["frames"][:, 0])),
            heads=heads,
            actions=rows["action"].copy(),
            expert=(sources == Source.SHOWN).astype(np.float32),
            weights=np.concatenate([draw.weights for draw in draws], dtype=np.float32),
            next_states=join(
                self.frames.read(td["frames"][:, 1 : 2 if self.settings.n_step == 1 else 3].swapaxes(0, 1))
            ),
            rewards=(td["rewards"].T * (sources[:td_rows] != Source.BORROWED)).astype(np.float32),
            discounts=td["discounts"].T.copy(),
            played=(sources == Source.PLAYED).astype(np.float32),
            chances=rows["chance"].copy(),
            returns=rows["return"].copy(),
            advantages=rows["advantage"].copy(),
            value_units=rows["value_unit"].copy(),
        )
        if self.settings.mirror:
            _mirror(batch, self.kind, rng)
        return batch


def _mirror(batch: Batch, kind: WorldKind, rng: np.random.Generator) -> None:
    """Apply each of the world's symmetries to a random half of the rows, in place.

    A row that has its action's chance stays as it is, since the network gives its mirror image another.
    """
    for mirror in kind.mirrors:
        chosen = np.flatnonzero((rng.random(len(batch.states)) < 0.5) & (batch.chances == 0))
        for states in (batch.states, *batch.next_states):
            mirror.flip(states, chosen[chosen < len(states)])
        swapped = np.arange(len(kind.actions))
        one, other = map(kind.actions.index, mirror.swap)
        swapped[[one, other]] = other, one
        batch.actions[chosen] = swapped[batch.actions[chosen]]
