"""From a store to what training draws on: each item's demo buffer, and the episodes that are held out."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from forger.agent.subagents import SubAgents
from forger.agent.weights import Weights
from forger.algorithms.demo_frames import with_frames
from forger.algorithms.objectives.table import Loss
from forger.algorithms.rewards import PseudoReward
from forger.config.sections import WorkerSettings
from forger.demos.flaws import examples
from forger.demos.segments import cut_segments
from forger.demos.store import Demos
from forger.demos.trajectory import Trajectory
from forger.io import console
from forger.replay.buffer import Buffer
from forger.replay.frames import FrameFile
from forger.replay.sampler import Replay
from forger.replay.sequences import SequenceReplay, Timeline
from forger.replay.transitions import make_transitions
from forger.worlds import world_kind

_FRAMES_AT_ONCE, _MOST_HELD_OUT = 1024, 32


class _Piece(NamedTuple):
    item: str
    transitions: np.ndarray
    counted: np.ndarray
    succeeded: bool


class DemoBuffers(NamedTuple):
    """`frames_taken` has the length of each segment that ended in a gain, for the items that have any."""

    buffers: dict[str, Buffer]
    frames_taken: dict[str, list[int]]
    training: Sequence[Sequence[_Piece]] = ()
    held_out: Sequence[Sequence[_Piece]] = ()

    def replay(
        self, subagents: SubAgents, start: Weights, loss: Loss, frames: FrameFile, agent: Mapping[str, Buffer] = {}
    ) -> Replay | SequenceReplay:
        if not subagents.state_size:
            return Replay(self.buffers, frames, start.inputs, loss.settings, agent, loss.online.keep_exact)
        timeline = timeline_of(self.training, subagents.items, range(start.world.frame_skip), start.world.frame_skip)
        return SequenceReplay(timeline, frames, start.inputs, loss.settings, subagents.state_size)


def load_demo_buffers(
    demos: Demos,
    weights: Weights,
    loss: Loss,
    frames: FrameFile,
    held_out_share: float = 0.0,
    workers: WorkerSettings | None = None,
) -> DemoBuffers:
    demos.require_world(weights.world, world_kind(weights.world).layout)
    episodes, flags = [], examples(demos, loss.settings, weights.world.frame_skip, world_kind(weights.world).health)
    with console.progress("Segmenting", len(demos)) as advance, closing(with_frames(demos, weights, workers)) as read:
        for (demo, seen), kept in zip(read, flags, strict=True):
            episodes.append(list(_pieces(demo, seen, kept, demos, weights, loss, frames)))
            advance()
    count = min(round(held_out_share * len(episodes)), _MOST_HELD_OUT)
    apart = {(2 * number + 1) * len(episodes) // (2 * count) for number in range(count)}
    shown = [{piece.item for piece in pieces if piece.succeeded and piece.counted.any()} for pieces in episodes]
    for number in sorted(apart):  # no item may lose its only example
        if shown[number].difference(*(items for other, items in enumerate(shown) if other not in apart)):
            apart.remove(number)
    training = [pieces for number, pieces in enumerate(episodes) if number not in apart]

    parts, frames_taken = defaultdict(list), defaultdict(list)
    for item, transitions, counted, succeeded in (piece for pieces in training for piece in pieces):
        parts[item].append(transitions[counted])
        if succeeded:
            frames_taken[item].append(len(transitions))
    buffers = {item: Buffer.of_demonstrations(np.concatenate(parts[item]), loss.settings) for item in frames_taken}
    held_out = [episodes[number] for number in sorted(apart)]
    return DemoBuffers(buffers, dict(frames_taken), training if weights.network.memory else (), held_out)


def timeline_of(
    episodes: Sequence[Sequence[_Piece]], items: Sequence[str], offsets: Sequence[int], skip: int
) -> Timeline | None:
    """The decisions of `items`, as they would be in play. Each episode is a stretch for each of `offsets`."""
    pieces = [piece for episode in episodes for piece in episode if piece.item in items]
    rows, starts, first = [], [0], 0
    for episode in episodes:
        ends = first + np.cumsum([0, *(len(piece.transitions) for piece in episode if piece.item in items)])
        for offset in offsets:
            if own := [row for start, end in pairwise(ends.tolist()) for row in range(start + offset, end, skip)]:
                rows.append(np.array(own, np.int32))
                starts.append(starts[-1] + len(own))
        first = ends[-1]
    if not rows:
        return None
    order, lengths = np.concatenate(rows), [len(piece.transitions) for piece in pieces]
    numbers = np.repeat([items.index(piece.item) for piece in pieces], lengths)
    transitions, counted = (np.concatenate([getattr(p, name) for p in pieces]) for name in ("transitions", "counted"))
    return Timeline(transitions, order, items, numbers[order], np.array(starts[:-1]), counted[order])


def _pieces(
    demo: Trajectory, seen: Any, kept: np.ndarray, demos: Demos, weights: Weights, loss: Loss, frames: FrameFile
) -> Iterator[_Piece]:
    """Each segment's transitions. Its frames are written to `frames`."""
    settings = loss.settings
    for segment in cut_segments(demo, weights.chain, weights.rules, weights.world.counts_rewards):
        steps, rows = np.s_[segment.start : segment.end], np.s_[segment.start : segment.end + 1]
        rewards, succeeded = demo.rewards[steps], True
        if weights.chain:
            levels = {segment.item: np.zeros(len(rewards) + 1, int)} | {i: n[rows] for i, n in demo.inventory.items()}
            rewards = PseudoReward.of(segment.item, weights, loss.online.online).pay(levels)
            succeeded = levels[segment.item][-1] > levels[segment.item][-2]
        how = weights.preprocessing, settings.gamma, settings.n_step, loss.online.columns
        transitions = make_transitions(demo.actions[steps], rewards, segment.terminal, *how)
        first_row = frames.reserve(len(rewards) + 1)
        transitions["frames"] += first_row
        for start in range(segment.start, segment.end + 1, _FRAMES_AT_ONCE):
            with demos.reading():
                images = seen[start : min(start + _FRAMES_AT_ONCE, segment.end + 1)]
            frames.write(first_row + start - segment.start, images)
        gains = transitions["rewards"][:, 0] > 0  # a gain is kept, whatever led to it
        yield _Piece(segment.item, transitions, kept[steps] | (gains & bool(weights.chain)), succeeded)
