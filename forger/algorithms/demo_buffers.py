"""Fill each item's demonstration buffer from a store."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from forger.agent.weights import Weights
from forger.algorithms.objectives.table import Loss
from forger.algorithms.rewards import PseudoReward
from forger.demos.segments import cut_segments
from forger.demos.store import Demos
from forger.demos.trajectory import Trajectory
from forger.io import console
from forger.replay.buffer import Buffer
from forger.replay.frames import FrameFile
from forger.replay.transitions import make_transitions
from forger.worlds import world_kind
from forger.worlds.protocol import Encoder

_FRAMES_AT_ONCE = 1024


class DemoBuffers(NamedTuple):
    """`frames_taken` has the length of each segment that ended in a gain, for the items that have any."""

    buffers: dict[str, Buffer]
    frames_taken: dict[str, list[int]]


def load_demo_buffers(demos: Demos, weights: Weights, loss: Loss, frames: FrameFile) -> DemoBuffers:
    settings, online = loss.settings, loss.online.online
    demos.require_world(weights.world.name, world_kind(weights.world).layout)
    parts, frames_taken = defaultdict(list), defaultdict(list)
    with console.progress("Segmenting", len(demos)) as advance:
        for demo in demos:
            with demos.reading():
                seen = encoded(demo, weights.inputs.start()) if weights.encoding else demo.images
            for piece in cut_segments(demo, weights.chain, weights.rules):
                steps, rows = np.s_[piece.start : piece.end], np.s_[piece.start : piece.end + 1]
                rewards, succeeded = demo.rewards[steps], True
                if weights.chain:
                    levels = {item: counts[rows] for item, counts in demo.inventory.items()}
                    rewards = PseudoReward.of(piece.item, weights, online).pay(levels)
                    succeeded = levels[piece.item][-1] > levels[piece.item][-2]
                transitions = make_transitions(
                    demo.actions[steps],
                    rewards,
                    piece.terminal,
                    weights.preprocessing,
                    settings.gamma,
                    settings.n_step,
                    loss.online.columns,
                )
                first_row = frames.reserve(len(rewards) + 1)
                transitions["frames"] += first_row
                for start in range(piece.start, piece.end + 1, _FRAMES_AT_ONCE):
                    with demos.reading():
                        images = seen[start : min(start + _FRAMES_AT_ONCE, piece.end + 1)]
                    frames.write(first_row + start - piece.start, images)
                if demo.ignored is not None:
                    gains = transitions["rewards"][:, 0] > 0  # a gain is kept, whatever led to it
                    transitions = transitions[~demo.ignored[steps] | (gains & bool(weights.chain))]
                parts[piece.item].append(transitions)
                if succeeded:
                    frames_taken[piece.item].append(piece.end - piece.start)
            advance()
    buffers = {item: Buffer.of_demonstrations(np.concatenate(parts[item]), settings) for item in frames_taken}
    return DemoBuffers(buffers, dict(frames_taken))


def encoded(demo: Trajectory, encode: Encoder) -> np.ndarray:
    actions = [None, *demo.actions.tolist()]
    counts = {item: levels.tolist() for item, levels in demo.inventory.items()}
    images = (
        image
        for start in range(0, len(actions), _FRAMES_AT_ONCE)
        for image in demo.images[start : start + _FRAMES_AT_ONCE]
    )
    held = ({item: levels[row] for item, levels in counts.items()} for row in range(len(actions)))
    return np.array([*map(encode, images, held, actions)])
