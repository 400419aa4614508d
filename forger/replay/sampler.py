"""The make-up of a batch: which items, and how much of each from demonstrations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from forger.config.training import UpdateSettings
from forger.replay.augmentation import augment, draw_variants
from forger.replay.buffer import Buffer
from forger.replay.frames import FrameFile
from forger.replay.preprocess import join
from forger.replay.transitions import FIELDS
from forger.worlds.protocol import EncoderKind


class Sequences(NamedTuple):
    """What a batch has for memory. Its B rows are then N sequences of L, and its next states are among its own rows."""

    stored: np.ndarray  # [N, L, state size], and
    restarts: np.ndarray  # [N, L], as in `layers.History`
    later: np.ndarray  # [2, T], the rows that are 1 and n steps on
    has_later: np.ndarray  # [2, T], 0 where such a row is needed and isn't there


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
    from_agent: np.ndarray  # [B], 1 for the item's own play
    columns: Mapping[str, np.ndarray] = {}  # [B] each: the objective's own, which count only where `from_agent`
    sequences: Any = ()  # `Sequences`, for a network with memory


class Source(IntEnum):
    DEMO = 0  # the item's own demonstrations
    BORROWED = 1  # another item's, which pay nothing
    AGENT = 2


class SampledRows(NamedTuple):
    """Rows of one of `owner`'s buffers, drawn to train one head."""

    owner: str
    rows: np.ndarray
    weights: np.ndarray
    head: int
    source: Source


class BatchShare(NamedTuple):
    """An item's `weight` among the items of a batch, and the share of its rows that are demonstrations."""

    weight: float
    demo_share: float = 1.0


def batch_shares_by_size(sizes: Mapping[str, int]) -> dict[str, BatchShare]:
    """By the square root of their data, so that neither a long search nor a three-step craft takes over."""
    total = sum(size**0.5 for size in sizes.values())
    return {item: BatchShare(size**0.5 / total) for item, size in sizes.items()}


@dataclass
class Replay:
    """Draws batches from the items' demo buffers and agent buffers.

    A row is never augmented if it has a value in the column `keep_exact`.
    """

    demos: Mapping[str, Buffer]
    frames: FrameFile
    inputs: EncoderKind
    settings: UpdateSettings
    agent: Mapping[str, Buffer] = field(default_factory=dict)
    keep_exact: str | None = None

    def sample(
        self, group: Sequence[str], batch_shares: Mapping[str, BatchShare], rng: np.random.Generator
    ) -> tuple[Batch, list[SampledRows]]:
        """A batch that trains the items of `batch_shares`, which are heads of `group`, and where its rows are from."""
        settings = self.settings
        td_rows = max(1, round(settings.batch_size * settings.td_share))
        weights = np.array([share.weight for share in batch_shares.values()])
        with_td: list[SampledRows] = []
        without_td: list[SampledRows] = []
        counts = [rng.multinomial(rows, weights / weights.sum()) for rows in (td_rows, settings.batch_size - td_rows)]
        for (item, share), td_count, plain_count in zip(batch_shares.items(), *counts, strict=True):
            head = group.index(item)
            # Rounded at random, or an item with a few rows in each batch would always get none of one kind.
            td_demos, plain_demos = (int(n * share.demo_share + rng.random()) for n in (td_count, plain_count))
            borrowed = rng.binomial(td_demos, settings.augmentation) if len(self.demos) > 1 else 0
            with_td += self._draw(item, head, td_demos - borrowed, td_count - td_demos, rng)
            with_td += self._borrow(item, borrowed, head, rng)
            without_td += self._draw(item, head, plain_demos, plain_count - plain_demos, rng)
        draws = [*with_td, *without_td]
        return self._gather(draws, td_rows, rng), draws

    def state(self) -> dict[str, Any]:
        return {}

    def restore(self, state: Mapping[str, Any]) -> None:
        """The buffers hold all of it."""

    def feed_back(self, draws: Sequence[SampledRows], errors: np.ndarray, _memory: np.ndarray) -> None:
        """Reprioritise. `errors` may stop short of the batch's end, and the rows past it keep their priorities."""
        start = 0
        for draw in draws:
            if draw.source != Source.BORROWED and start < len(errors):
                self._buffer(draw.owner, draw.source).priorities.update(
                    draw.rows, errors[start : start + len(draw.rows)]
                )
            start += len(draw.rows)

    def _draw(self, item: str, head: int, demos: int, own: int, rng: np.random.Generator) -> list[SampledRows]:
        draws = []
        for source, count in ((Source.DEMO, demos), (Source.AGENT, own)):
            if count:
                buffer = self._buffer(item, source)
                draws.append(SampledRows(item, *buffer.priorities.sample(count, rng, buffer.importance), head, source))
        return draws

    def _buffer(self, item: str, source: Source) -> Buffer:
        return (self.agent if source == Source.AGENT else self.demos)[item]

    def _borrow(self, item: str, count: int, head: int, rng: np.random.Generator) -> list[SampledRows]:
        """Augmentation: rows from the other items' segments, uniformly."""
        if not count:
            return []
        others = [other for other in self.demos if other != item]
        sizes = np.array([len(self.demos[other]) for other in others])
        return [
            SampledRows(other, rng.integers(size, size=share), np.ones(share), head, Source.BORROWED)
            for other, size, share in zip(others, sizes, rng.multinomial(count, sizes / sizes.sum()), strict=True)
            if share
        ]

    def _gather(self, draws: Sequence[SampledRows], td_rows: int, rng: np.random.Generator) -> Batch:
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
            expert=(sources == Source.DEMO).astype(np.float32),
            weights=np.concatenate([draw.weights for draw in draws], dtype=np.float32),
            next_states=join(
                self.frames.read(td["frames"][:, 1 : 2 if self.settings.n_step == 1 else 3].swapaxes(0, 1))
            ),
            rewards=(td["rewards"].T * (sources[:td_rows] != Source.BORROWED)).astype(np.float32),
            discounts=td["discounts"].T.copy(),
            from_agent=(sources == Source.AGENT).astype(np.float32),
            columns={name: rows[name].copy() for name in (dtype.names or ())[len(FIELDS) :]},
        )
        free = rows[self.keep_exact] == 0 if self.keep_exact else np.ones(len(rows), bool)
        variants = draw_variants(len(rows), self.inputs, self.settings, rng) * free[:, None]
        augment([batch.states, *batch.next_states], batch.actions, variants, self.inputs)
        return batch
