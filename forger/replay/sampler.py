"""Replay: which items a batch has, how much of each from demonstrations, and which of their rows."""

from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from forger.config.training import UpdateSettings
from forger.replay import sequences
from forger.replay.augmentation import augment, draw_variants
from forger.replay.buffer import Buffer
from forger.replay.frames import FrameFile
from forger.replay.preprocess import join
from forger.replay.transitions import FIELDS
from forger.worlds.protocol import EncoderKind

_LEAST_BORROWING = 1 / 32  # rarer rows weigh no more, or one would rule its batch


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
    labels: np.ndarray  # [B], the teacher's actions, which differ where it labelled an agent's play
    expert: np.ndarray  # [B], 1 for the item's own demonstrations, where they have a label
    weights: np.ndarray  # [B], importance weights
    next_states: np.ndarray  # [2, T, height, width, channels], 1 and n steps on; just the first if n is 1
    rewards: np.ndarray  # [2, T]
    discounts: np.ndarray  # [2, T]
    from_agent: np.ndarray  # [B], 1 for the item's own play
    disobedient: np.ndarray  # [B], above 0 for a borrowed row that gains the lender's item; by the rarity of borrowing
    columns: Mapping[str, np.ndarray] = {}  # [B] each: the objective's own, which count only where `from_agent`
    sequences: Any = ()  # `Sequences`, for a network with memory


class Source(IntEnum):
    DEMO = 0  # the item's own demonstrations
    BORROWED = 1  # another item's, which pay nothing
    AGENT = 2


class Sample(NamedTuple):
    """Where a batch's N sequences are from. Without memory, a sequence is one row."""

    sources: np.ndarray  # [N]
    rows: np.ndarray  # [N, L], of that source's buffer
    readers: np.ndarray  # [N], or -1 where none moved on


class BatchShare(NamedTuple):
    """An item's `weight` among the items of a batch, and the share of its rows that are demonstrations."""

    weight: float
    demo_share: float = 1.0


def batch_shares_by_size(sizes: Mapping[str, int]) -> dict[str, BatchShare]:
    """By the square root of their data, so that neither a long search nor a three-step craft takes over."""
    total = sum(size**0.5 for size in sizes.values())
    return {item: BatchShare(size**0.5 / total) for item, size in sizes.items()}


class Replay:
    """Draws batches of sequences from the demo buffer and the agent buffer, by their priorities.

    A row is never augmented if it has a value in the column `keep_exact`.
    """

    def __init__(
        self,
        demos: Buffer,
        frames: FrameFile,
        inputs: EncoderKind,
        settings: UpdateSettings,
        agent: Buffer | None = None,
        state_size: int = 0,
        keep_exact: str | None = None,
    ) -> None:
        self.demos, self._agent, self._frames, self._inputs = demos, agent or demos, frames, inputs
        self._settings, self._keep_exact = settings, keep_exact
        self._length = sequences.sequence_length(settings) if state_size else 1
        self._readers = sequences.Readers(demos, inputs, settings, state_size) if state_size else None
        self._rarity = sequences.rarity_weights(demos, settings.rare_actions)
        # Each item's rows lie together here, so those of all the others are two ranges.
        self._by_item = np.flatnonzero(demos.counted)[np.argsort(demos.items[demos.counted], kind="stable")]
        self._firsts = dict(zip(demos.names, np.cumsum([0, *demos.sizes.values()]).tolist(), strict=False))

    def sample(
        self, group: Sequence[str], batch_shares: Mapping[str, BatchShare], rng: np.random.Generator
    ) -> tuple[Batch, Sample]:
        """A batch that trains the items of `batch_shares`, which are heads of `group`, and where its rows are from."""
        count = self._settings.rows // self._length
        td_count = max(1, round(count * self._settings.td_share))
        wanted = [*self._make_up(batch_shares, td_count, self._settings.augmentation, rng)]
        wanted += self._make_up(batch_shares, count - td_count, 0.0, rng)
        facts = np.array([(group.index(item), source) for item, source, _ in wanted], np.int32)
        heads, sources = np.repeat(facts, [count for *_, count in wanted], axis=0).T[:, :, None]
        drawn = [self._draw(*one, rng) for one in wanted]
        rows, weights = (np.concatenate(parts)[:, None] for parts in zip(*drawn, strict=True))
        sources, history, readers = sources[:, 0], list[np.ndarray](), np.full(count, -1)
        if self._readers:
            windows = [self._window(row, source, rng) for row, source in zip(rows[:, 0], sources, strict=True)]
            rows, *history, variants, readers = map(np.array, zip(*windows, strict=True))
            heads, weights = self._in_sequences(group, batch_shares, Sample(sources, rows, readers), heads)
        else:
            variants = draw_variants(count, self._inputs, self._settings, rng)
        sample = Sample(sources, rows, readers)
        return self._gather(group, sample, heads, weights, variants, td_count, history), sample

    def feed_back(self, sample: Sample, errors: np.ndarray, memory: np.ndarray) -> None:
        """Reprioritise. `errors` may stop short of the batch's end, and the rows past it keep their priorities."""
        rows, sources = sample.rows.ravel()[: len(errors)], np.repeat(sample.sources, self._length)[: len(errors)]
        for source, buffer in ((Source.DEMO, self.demos), (Source.AGENT, self._agent)):
            if (own := np.flatnonzero(sources == source)).size:
                own = own[buffer.counted[rows[own]]]
                buffer.priorities.update(rows[own], errors[own])
        if self._readers:
            self._readers.memory[sample.readers[sample.readers >= 0]] = memory[sample.readers >= 0]

    def state(self) -> dict[str, Any]:
        """All but the agent buffer."""
        return {"priorities": self.demos.priorities.state(), "readers": self._readers and self._readers.state()}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.demos.priorities.restore(state["priorities"])
        if self._readers:
            self._readers.restore(state["readers"])

    def _make_up(
        self, batch_shares: Mapping[str, BatchShare], count: int, borrowing: float, rng: np.random.Generator
    ) -> Iterator[tuple[str, Source, int]]:
        weights = np.array([share.weight for share in batch_shares.values()])
        for (item, share), own in zip(
            batch_shares.items(), rng.multinomial(count, weights / weights.sum()), strict=True
        ):
            # Rounded at random, or an item with a few rows in each batch would always get none of one kind.
            demos = int(own * share.demo_share + rng.random())
            borrowed = rng.binomial(demos, borrowing) if demos and self.demos.sizes[item] < len(self._by_item) else 0
            counts = {Source.DEMO: demos - borrowed, Source.BORROWED: borrowed, Source.AGENT: own - demos}
            yield from ((item, source, number) for source, number in counts.items() if number)

    def _draw(self, item: str, source: Source, count: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Rows and their importance weights. Borrowed ones are drawn uniformly."""
        if self._readers and source != Source.AGENT:  # its reader has the rows
            return np.zeros(count, int), np.ones(count)
        if source == Source.BORROWED:
            places = rng.integers(len(self._by_item) - self.demos.sizes[item], size=count)
            return self._by_item[places + (places >= self._firsts[item]) * self.demos.sizes[item]], np.ones(count)
        buffer = self._agent if source == Source.AGENT else self.demos
        rows, weights = buffer.priorities.sample(buffer.names.index(item), count, rng, buffer.importance)
        return rows, weights * self._rarity[rows] if source == Source.DEMO else weights

    def _window(self, row: int, source: Source, rng: np.random.Generator) -> sequences.Window:
        assert self._readers
        if source == Source.AGENT:
            return sequences.window_around(self._agent, row, self._length, self._inputs, rng)
        return self._readers.read(rng, moves_on=source == Source.DEMO)

    def _in_sequences(
        self, group: Sequence[str], batch_shares: Mapping[str, BatchShare], sample: Sample, drawn_for: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's head and weight. A sequence passes from item to item, unless it is borrowed."""
        heads, weights = np.repeat(drawn_for, self._length, axis=1), np.zeros(sample.rows.shape)
        for source in set(sample.sources.tolist()):
            buffer, own = self._agent if source == Source.AGENT else self.demos, sample.sources == source
            rows, shares = sample.rows[own], [batch_shares.get(name, BatchShare(0)) for name in buffer.names]
            items, theirs = buffer.items[rows], np.array([group.index(name) for name in buffer.names], np.int32)
            if source == Source.BORROWED:
                weights[own] = theirs[items] != heads[own]
            elif source == Source.DEMO:
                of_demos = np.array([share.weight * share.demo_share for share in shares])
                heads[own] = theirs[items]
                weights[own] = sequences.weights_as_if_drawn(buffer, rows, of_demos) * self._rarity[rows]
            else:
                is_playing = np.array([share.weight * (1 - share.demo_share) > 0 for share in shares])
                heads[own] = theirs[items]
                weights[own] = sequences.importance_of_windows(buffer, rows) * is_playing[items]
            weights[own] *= buffer.counted[rows]
        return heads, weights

    def _gather(
        self,
        group: Sequence[str],
        sample: Sample,
        heads: np.ndarray,
        weights: np.ndarray,
        variants: np.ndarray,
        td_count: int,
        history: Sequence[np.ndarray],
    ) -> Batch:
        places, sources, heads = sample.rows.ravel(), np.repeat(sample.sources, self._length), heads.ravel()
        played, borrowed, td_rows = sources == Source.AGENT, sources == Source.BORROWED, td_count * self._length
        rows = np.empty(len(places), self._agent.transitions.dtype)
        rows[played], rows[~played] = self._agent.transitions[places[played]], self.demos.transitions[places[~played]]
        columns = {name: rows[name].copy() for name in (rows.dtype.names or ())[len(FIELDS) :]}
        for name, column in columns.items():  # such as the scale of the rewards, which is the borrower's
            own = self._by_item[[self._firsts[group[head]] for head in heads[borrowed]]]
            column[borrowed] = self.demos.transitions[name][own]
        td, borrowing = rows[:td_rows], max(self._settings.augmentation * td_rows / len(rows), _LEAST_BORROWING)
        later = td["frames"][:, 1 : 1 + min(self._settings.n_step, 2)].swapaxes(0, 1)
        labels = np.full(len(rows), -1, np.int32)
        labels[~played] = self.demos.labels[places[~played]]
        batch = Batch(
            states=join(self._frames.read(rows["frames"][:, 0])),
            heads=heads,
            actions=rows["action"].copy(),
            labels=np.where(labels < 0, rows["action"], labels),
            expert=((sources == Source.DEMO) & (labels >= 0) & (weights.ravel() > 0)).astype(np.float32),
            weights=weights.ravel().astype(np.float32),
            next_states=np.zeros(0, np.uint8) if history else join(self._frames.read(later)),
            rewards=(td["rewards"].T * ~borrowed[:td_rows]).astype(np.float32),
            discounts=td["discounts"].T.copy(),
            from_agent=played.astype(np.float32),
            disobedient=((borrowed & (rows["rewards"][:, 0] > 0)) / borrowing).astype(np.float32),
            columns=columns,
            sequences=Sequences._make([*history, *sequences.later_rows(td.reshape(td_count, -1))]) if history else (),
        )
        free = rows[self._keep_exact] == 0 if self._keep_exact else np.ones(len(rows), bool)
        variants = variants.reshape(len(rows), -1) * free[:, None]
        augment([batch.states, *batch.next_states], [batch.actions, batch.labels], variants, self._inputs)
        return batch
