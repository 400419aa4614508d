"""Replay for a network with memory: sequences of consecutive decisions, each with the state that it starts from."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from forger.config.training import UpdateSettings
from forger.replay.augmentation import augment, draw_variants
from forger.replay.buffer import Buffer
from forger.replay.frames import FrameFile
from forger.replay.preprocess import join
from forger.replay.sampler import Batch, BatchShare, SampledRows, Sequences, Source
from forger.replay.transitions import FIELDS
from forger.worlds.protocol import EncoderKind

_READERS_A_SEQUENCE = 4  # so that one update's sequences aren't the sequels of the last one's
_MOST_WEIGHT = 5.0


class Timeline(NamedTuple):
    """Decisions in the order that they were made: `transitions[rows]`, each of the item `names[items]`.

    It is cut into stretches, which begin at `starts`. One row that isn't `counted` is remembered, and not learned from.
    `memory[rows]` is the network's state before each, where that was kept. `buffers` have each item's priorities,
    where it is drawn by those.
    """

    transitions: np.ndarray
    rows: np.ndarray
    names: Sequence[str]
    items: np.ndarray
    starts: np.ndarray
    counted: np.ndarray
    memory: np.ndarray | None = None
    buffers: Sequence[Buffer] = ()

    def stretch(self, number: int) -> range:
        return range(self.starts[number], self.starts[number + 1] if number + 1 < len(self.starts) else len(self.rows))


@dataclass
class _Readers:
    """Each reads demonstration after demonstration, a sequence at a time, and keeps the state that the last gave."""

    places: np.ndarray
    ends: np.ndarray
    variants: np.ndarray
    memory: np.ndarray
    turn: int = 0


class SequenceReplay:
    """Demonstrations are read from start to end, so a sequence starts from a state that is a few updates old.

    The agent's own play is drawn from anywhere, by its rows' priorities if it has any, and starts from the state that
    its actor had. A row's weight brings its item to the share that it should have.
    """

    def __init__(
        self, demos: Timeline | None, frames: FrameFile, inputs: EncoderKind, settings: UpdateSettings, state_size: int
    ) -> None:
        self.agent: Timeline | None = None
        self.demos: Mapping[str, Any] = {}
        self._timeline, self._frames, self._inputs, self._settings = demos, frames, inputs, settings
        self._state_size = state_size
        self._length = sequence_length(settings)
        self._count = settings.batch_size // self._length
        self._rarity = rarity_weights(demos, settings.rare_actions) if demos and settings.rare_actions else None
        self._sizes: dict[bool, tuple[Timeline, np.ndarray]] = {}
        readers = _READERS_A_SEQUENCE * self._count
        variants, memory = np.zeros((readers, len(inputs.mirrors) + 2), int), np.zeros((readers, state_size), "f4")
        self._readers = _Readers(np.zeros(readers, int), np.zeros(readers, int), variants, memory)

    def sample(
        self, group: Sequence[str], batch_shares: Mapping[str, BatchShare], rng: np.random.Generator
    ) -> tuple[Batch, list[SampledRows]]:
        """A batch that trains the items of `batch_shares`, and for each sequence of demonstrations, its reader."""
        total = sum(share.weight for share in batch_shares.values())
        of_demos = {item: share.weight * share.demo_share / total for item, share in batch_shares.items()}
        of_agent = {item: share.weight / total - of_demos[item] for item, share in batch_shares.items()}
        is_demo = rng.permutation(self._count) < int(self._count * sum(of_demos.values()) + rng.random())
        parts = [self._read_on(rng) if one else self._drawn(rng) for one in is_demo]
        places, restarts, stored, variants = (np.stack(arrays) for arrays in zip(*(p[1:] for p in parts), strict=True))

        sources = [(self._timeline, of_demos, is_demo), (self.agent, of_agent, ~is_demo)]
        rows: Any = None
        heads, weights = np.zeros(places.shape, np.int32), np.zeros(places.shape, np.float32)
        for timeline, shares, own in sources:
            if timeline and own.any():
                rows = np.zeros(places.shape, timeline.transitions.dtype) if rows is None else rows
                rows[own], items = timeline.transitions[timeline.rows[places[own]]], timeline.items[places[own]]
                heads[own] = np.array([group.index(name) if name in group else 0 for name in timeline.names])[items]
                weights[own] = self._item_weights(timeline, shares)[items] * timeline.counted[places[own]]
        if self._rarity is not None:
            weights[is_demo] *= self._rarity[places[is_demo]]
        td, draws = max(1, round(self._count * self._settings.td_share)), []
        if self.agent and self.agent.buffers:
            weights[~is_demo] *= _importance(self.agent, places[~is_demo])[:, None]
            own = np.where(is_demo[:td, None], -1, places[:td]).ravel()
            draws = [SampledRows("", own, np.zeros(0), 0, Source.AGENT)]
        rows, from_demo = rows.ravel(), np.repeat(is_demo, self._length) & (weights.ravel() > 0)
        batch = Batch(
            states=join(self._frames.read(rows["frames"][:, 0])),
            heads=heads.ravel(),
            actions=rows["action"].copy(),
            expert=from_demo.astype(np.float32),
            weights=weights.ravel(),
            next_states=np.zeros(0, np.uint8),
            rewards=rows["rewards"][: td * self._length].T.copy(),
            discounts=rows["discounts"][: td * self._length].T.copy(),
            from_agent=np.repeat(~is_demo, self._length).astype(np.float32),
            columns={name: rows[name].copy() for name in rows.dtype.names[len(FIELDS) :]},
            sequences=Sequences(stored, restarts, *_later_rows(rows.reshape(places.shape)[:td])),
        )
        augment([batch.states], batch.actions, variants.reshape(len(rows), -1), self._inputs)
        readers = np.array([[number, part[0]] for number, part in enumerate(parts) if is_demo[number]]).reshape(-1, 2)
        return batch, [SampledRows("", readers.astype(int), np.zeros(0), 0, Source.DEMO), *draws]

    def feed_back(self, draws: Sequence[SampledRows], errors: np.ndarray, memory: np.ndarray) -> None:
        sequences, readers = draws[0].rows.T
        self._readers.memory[readers] = memory[sequences]
        if (agent := self.agent) and agent.buffers:
            places = draws[1].rows
            for number, buffer in enumerate(agent.buffers):
                own = np.flatnonzero((places >= 0) & (agent.items[places] == number))
                buffer.priorities.update(agent.rows[places[own]], errors[own])

    def state(self) -> dict[str, Any]:
        return dict(vars(self._readers))

    def restore(self, state: Mapping[str, Any]) -> None:
        places, ends, variants, memory = (np.copy(state[name]) for name in ("places", "ends", "variants", "memory"))
        self._readers = _Readers(places, ends, variants, memory, state["turn"])

    def _read_on(self, rng: np.random.Generator) -> tuple[Any, ...]:
        assert self._timeline
        readers, length = self._readers, self._length
        reader = readers.turn = (readers.turn + 1) % len(readers.places)
        places, restarts = np.empty(length, int), np.zeros(length, np.float32)
        stored, variants = (
            np.zeros((length, self._state_size), np.float32),
            np.empty((length, readers.variants.shape[1]), int),
        )
        stored[0], filled = readers.memory[reader], 0
        while filled < length:
            if readers.places[reader] == readers.ends[reader]:
                episode = self._timeline.stretch(int(rng.integers(len(self._timeline.starts))))
                readers.places[reader], readers.ends[reader], stored[filled] = episode.start, episode.stop, 0
                readers.variants[reader] = draw_variants(1, self._inputs, self._settings, rng)
            count = min(length - filled, readers.ends[reader] - readers.places[reader])
            places[filled : filled + count] = readers.places[reader] + np.arange(count)
            restarts[filled], variants[filled : filled + count] = 1, readers.variants[reader]
            readers.places[reader] += count
            filled += count
        return reader, places, restarts, stored, variants

    def _drawn(self, rng: np.random.Generator) -> tuple[Any, ...]:
        """Never augmented: the stored states are those of what the actor saw."""
        timeline = self.agent
        assert timeline and timeline.memory is not None
        first = _by_priority(timeline, rng) - rng.integers(self._length) if timeline.buffers else None
        places = (rng.integers(len(timeline.rows)) if first is None else first) + np.arange(self._length)
        places %= len(timeline.rows)
        restarts = timeline.starts[np.searchsorted(timeline.starts, places, "right") - 1] == places
        restarts[0], stored = True, timeline.memory[timeline.rows[places]].astype(np.float32)
        return (
            -1,
            places,
            restarts.astype(np.float32),
            stored,
            np.zeros((self._length, len(self._inputs.mirrors) + 2), int),
        )

    def _item_weights(self, timeline: Timeline, shares: Mapping[str, float]) -> np.ndarray:
        source = timeline is self._timeline
        if self._sizes.get(source, [None])[0] is not timeline:
            self._sizes[source] = timeline, np.bincount(timeline.items, timeline.counted, len(timeline.names))
        sizes, wanted = self._sizes[source][1], np.array([shares.get(name, 0.0) for name in timeline.names])
        return np.minimum(wanted / wanted.sum() * sizes.sum() / np.maximum(sizes, 1), _MOST_WEIGHT)


def sequence_length(settings: UpdateSettings) -> int:
    return min(settings.sequence_length, settings.batch_size)


def rarity_weights(timeline: Timeline, power: float) -> np.ndarray:
    """For each place, its action's frequency within its item to minus `power`. An item's mean weight stays 1.

    Demonstrations that are read in order have no priorities to find the few decisions that matter.
    """
    actions, weights = timeline.transitions["action"][timeline.rows], np.ones(len(timeline.rows), np.float32)
    for item in np.unique(timeline.items[timeline.counted]):
        own = (timeline.items == item) & timeline.counted
        rarity = np.bincount(actions[own])[actions[own]] ** -float(power)
        weights[own] = rarity / rarity.mean()
    return weights


def _by_priority(timeline: Timeline, rng: np.random.Generator) -> int:
    """A place in it. Its rows are a ring's, so they rise but for one step down."""
    totals = np.array([buffer.priorities.total for buffer in timeline.buffers])
    (row,), _ = timeline.buffers[rng.choice(len(totals), p=totals / totals.sum())].priorities.sample(1, rng, 0)
    oldest = timeline.rows[0]
    return bisect_left(timeline.rows, (row < oldest, row), key=lambda other: (other < oldest, other))


def _importance(timeline: Timeline, places: np.ndarray) -> np.ndarray:
    """Of sequences. One is drawn by the mean priority of its rows, and has a weight of 1 if that is the usual one."""
    own = np.sum([buffer.priorities.of(timeline.rows[places]) for buffer in timeline.buffers], axis=0).mean(axis=1)
    usual = sum(buffer.priorities.total for buffer in timeline.buffers) / len(timeline.rows)
    return (own / usual) ** -timeline.buffers[0].importance


def _later_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For [sequences, length] transitions: the rows that have their next states, and whether they can bootstrap."""
    count, length = rows.shape
    now, wanted = rows["frames"][:, :, 0, -1], np.moveaxis(rows["frames"][:, :, 1:, -1], 2, 0)
    matches = (wanted[..., None] == now[:, None, :]) & (np.arange(length) > np.arange(length)[:, None])
    later = matches.argmax(axis=-1) + length * np.arange(count)[:, None]
    usable = matches.any(axis=-1) | (np.moveaxis(rows["discounts"], 2, 0) == 0)
    return later.reshape(2, -1).astype(np.int32), usable.reshape(2, -1).astype(np.float32)
