"""From a store to what training draws on: the demo buffer, and the episodes that are held out."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from forger.agent.runtime import Runtime
from forger.agent.snapshot import Snapshot
from forger.algorithms.demo_frames import with_frames
from forger.algorithms.experience import to_rows
from forger.algorithms.objectives.table import Loss
from forger.algorithms.rewards import PseudoReward
from forger.algorithms.segments import Segment, cut_segments
from forger.config.sections import WorkerSettings
from forger.demos.flaws import before_take_overs, examples
from forger.demos.store import Demos
from forger.demos.trajectory import Trajectory
from forger.io import console
from forger.replay.buffer import Buffer
from forger.replay.frames import FrameFile
from forger.replay.sampler import Replay
from forger.replay.transitions import transition_type
from forger.worlds import world_kind

_FRAMES_AT_ONCE, _MOST_HELD_OUT = 1024, 32


class _Rollout(NamedTuple):
    item: str
    transitions: np.ndarray
    counted: np.ndarray
    labels: np.ndarray
    shows_a_gain: bool

    @property
    def is_an_example(self) -> bool:
        return self.shows_a_gain and bool((self.labels[self.counted] >= 0).any())


@dataclass
class Demonstrations:
    """Each episode's option rollouts."""

    snapshot: Snapshot
    loss: Loss
    frames: FrameFile
    training: Sequence[Sequence[_Rollout]] = ()
    held_out: Sequence[Sequence[_Rollout]] = ()

    @property
    def frames_taken(self) -> dict[str, list[int]]:
        """The length of each rollout that shows a gain, for the items that have any."""
        lengths = defaultdict(list)
        for rollout in (rollout for episode in self.training for rollout in episode if rollout.shows_a_gain):
            lengths[rollout.item].append(len(rollout.transitions))
        return dict(lengths)

    def replay(self, subagents: Runtime, agent: Buffer | None = None) -> Replay:
        """Memory passes over the items that have no sub-agent, as it does in play. Without it, they lend their rows."""
        items = subagents.items if subagents.state_size else list(self.frames_taken)
        demos, loss = self.buffer(self.training, items, self.snapshot.world.frame_skip), self.loss
        inputs, keep_exact = self.snapshot.inputs, loss.online.keep_exact
        return Replay(demos, self.frames, inputs, loss.settings, agent, subagents.state_size, keep_exact)

    def buffer(self, episodes: Sequence[Sequence[_Rollout]], items: Sequence[str], offsets: int) -> Buffer:
        """The decisions of `items`, as they would be in play. Each episode is there for that many frame offsets."""
        skip, settings = self.snapshot.world.frame_skip, self.loss.settings
        runs = [
            [
                (one.item, one.transitions[offset::skip], one.counted[offset::skip], one.labels[offset::skip])
                for one in episode
                if one.item in items
            ]
            for episode in episodes
            for offset in range(offsets)
        ]
        parts = [part for run in runs for part in run]
        row = transition_type(self.snapshot.world.frame_stack, self.loss.online.columns)
        transitions = np.concatenate([np.zeros(0, row), *(rows for _, rows, *_ in parts)])
        buffer = Buffer(transitions, items, settings.priority_exponent, settings)
        buffer.items[:] = np.concatenate([[], *(np.full(len(rows), items.index(item)) for item, rows, *_ in parts)])
        starts = np.cumsum([0, *(sum(len(rows) for _, rows, *_ in run) for run in runs)])
        buffer.starts[starts[starts < len(transitions)]] = True
        counted = np.concatenate([np.zeros(0, bool), *(flags for *_, flags, _ in parts)])
        buffer.labels[:] = np.concatenate([[], *(labels for *_, labels in parts)])
        for number, item in enumerate(items):
            buffer.add(item, np.flatnonzero(counted & (buffer.items == number)))
        return buffer


def load_demonstrations(
    demos: Demos,
    snapshot: Snapshot,
    loss: Loss,
    frames: FrameFile,
    held_out_share: float = 0.0,
    workers: WorkerSettings | None = None,
) -> Demonstrations:
    demos.require_world(snapshot.world, world_kind(snapshot.world).layout)
    episodes, flags = [], examples(demos, loss.settings, snapshot.world.frame_skip, world_kind(snapshot.world).health)
    cuts = cut_segments(demos, snapshot.chain, snapshot.rules, snapshot.world)
    with console.progress("Segmenting", len(demos)) as advance, closing(with_frames(demos, snapshot, workers)) as read:
        for (demo, seen), kept, segments in zip(read, flags, cuts, strict=True):
            episodes.append(list(_rollouts(demo, segments, kept, snapshot, loss)))
            for segment, rollout in zip(segments, episodes[-1], strict=True):
                rollout.transitions["frames"] += _write(demos, seen, segment, frames)
            advance()
    count = min(round(held_out_share * len(episodes)), _MOST_HELD_OUT)
    apart = {(2 * number + 1) * len(episodes) // (2 * count) for number in range(count)}
    shown = [{one.item for one in episode if one.is_an_example} for episode in episodes]
    for number in sorted(apart):  # no item may lose its only example
        if shown[number].difference(*(items for other, items in enumerate(shown) if other not in apart)):
            apart.remove(number)
    training = [episode for number, episode in enumerate(episodes) if number not in apart]
    return Demonstrations(snapshot, loss, frames, training, [episodes[number] for number in sorted(apart)])


def _rollouts(
    demo: Trajectory, segments: Sequence[Segment], kept: np.ndarray, snapshot: Snapshot, loss: Loss
) -> Iterator[_Rollout]:
    most_held: dict[str, int] = {}  # in the visits that are paused
    labels, costs = demo.imitated, loss.settings.takeover_penalty * before_take_overs(demo, snapshot.world.frame_skip)
    for segment in segments:
        item, steps, rows = segment.item, np.s_[segment.start : segment.end], np.s_[segment.start : segment.end + 1]
        paying = PseudoReward.of(item, snapshot, loss.online.online)
        levels, before = {name: counts[rows] for name, counts in demo.inventory.items()}, most_held.pop(item, 0)
        played = demo.actions[steps], demo.rewards[steps], levels, segment.terminal, before, costs[steps]
        transitions = to_rows(loss.online, paying, snapshot.preprocessing, *played)
        if not segment.terminal:
            most_held[item] = np.max(levels.get(item, 0), initial=before)
        gains = (transitions["rewards"][:, 0] > 0) & bool(paying)  # a gain is kept, whatever led to it
        yield _Rollout(item, transitions, kept[steps] | gains, labels[steps], segment.shows_a_gain(demo))


def _write(demos: Demos, seen: Any, segment: Segment, frames: FrameFile) -> int:
    """Returns the row of its first frame."""
    rows = []
    for start in range(segment.start, segment.end + 1, _FRAMES_AT_ONCE):
        with demos.reading():
            images = seen[start : min(start + _FRAMES_AT_ONCE, segment.end + 1)]
        rows.append(frames.append(images))
    return rows[0]
