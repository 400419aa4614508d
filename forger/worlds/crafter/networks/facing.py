"""Into and out of a network that thinks in ahead, right, behind and left."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from forger.networks.layers import ADVANTAGE_SCALE, flatten
from forger.networks.ops import ops
from forger.worlds.crafter.encoder.sketch import FULL, SKETCH

MARKS, CONTEXT = 9, 64
_MOST_STEPS = 6  # on a tile, that are told apart
# For each kind of tile and each number of steps on it: the kind, whether it is trodden, and how much.
_KINDS, _STEPS = np.indices((FULL + 1, _MOST_STEPS + 1)).reshape(2, -1, 1)
CELLS = np.hstack([np.arange(SKETCH.kinds) == _KINDS, (_STEPS > 0) / 2, _STEPS / 4]).astype(np.float32)


def inputs_of(states: Any) -> tuple[Any, Any, Any, Any]:
    """Each tile's row of CELLS, the bearings, the levels as marks, and the facing."""
    tiles, trail, bearings, levels, facing = (ops.floats(states[:, 0, 0, span]) for span in SKETCH.spans)
    marks = flatten(ops.marks(levels * (MARKS / FULL), MARKS) - 0.5)
    return tiles * (_MOST_STEPS + 1) + ops.minimum(trail, _MOST_STEPS), bearings / FULL, marks, facing


def screen_turns(actions: Sequence[str]) -> np.ndarray:
    """For each facing, the matrix from a network's outputs to the screen's actions."""
    turns, moves = np.tile(np.eye(len(actions), dtype=np.float32), (4, 1, 1)), [*map(actions.index, SKETCH.moves)]
    for facing, turn in enumerate(turns):
        turn[moves] = turn[np.roll(moves, -facing)]
    return turns


def on_screen(advantage: Any, facing: Any, turns: np.ndarray) -> Any:
    actions = advantage.shape[1]
    turn = ops.reshape(ops.matmul(facing, turns.reshape(4, -1)), [-1, actions, actions])
    return ADVANTAGE_SCALE * flatten(ops.matmul_each(ops.reshape(advantage, [-1, 1, actions]), turn))
