"""A dueling Q-network for sketches, which thinks in ahead, right, behind and left."""

from typing import Any

import numpy as np

from forger.config.sections import NetworkSettings
from forger.demos.layout import Layout
from forger.networks.layers import ADVANTAGE_SCALE, Dense, Network, Noise, Outputs, flatten
from forger.networks.ops import ops
from forger.worlds.crafter.encoder.sketch import FULL, SKETCH

_MARKS = 9
_CONTEXT = 64
_MOST_STEPS = 6  # on a tile, that are told apart


class SketchNetwork(Network):
    """The item and the levels decide what a tile and a bearing mean, so the layers above share one way to walk."""

    def __init__(self, settings: NetworkSettings, layout: Layout, stack: int, heads: int, rng: np.random.Generator):
        sketch, actions = SKETCH, layout.actions
        width, hidden, noisy = settings.channels, settings.hidden, settings.noisy
        narrow, half = width // 4, width // 2
        self.levels = Dense("levels", sketch.levels * _MARKS, _CONTEXT, rng)
        self.item = Dense("item", 1, _CONTEXT, rng, heads=heads, gain=0.5)
        self.gate = Dense("gate", _CONTEXT, (sketch.kinds + 2) * narrow + 4 * sketch.landmarks, rng, gain=0.3)
        self.close = Dense("close", sketch.kinds + 2, half, rng, gain=20)
        flat = sketch.side**2 * narrow + 25 * half + 16 + _CONTEXT
        self.first = Dense("first", flat, hidden, rng, noisy)
        self.second = Dense("second", hidden, hidden, rng, noisy)
        self.value = Dense("value", hidden, 1, rng, noisy, heads, gain=0.1)
        self.common = Dense("common", hidden, len(actions), rng, noisy, gain=1.0)
        self.advantage = Dense("advantage", hidden, len(actions), rng, noisy, heads, gain=0.01)
        # For each kind of tile and each number of steps on it: the kind, whether it is trodden, and how much.
        kinds, steps = np.indices((FULL + 1, _MOST_STEPS + 1)).reshape(2, -1, 1)
        self.cells = np.hstack([kinds == np.arange(sketch.kinds), (steps > 0) / 2, steps / 4]).astype(np.float32)
        # For each facing, from the outputs to the screen's actions.
        self.turns = np.tile(np.eye(len(actions), dtype=np.float32), (4, 1, 1))
        moves = [actions.index(move) for move in sketch.moves]
        for facing, turn in enumerate(self.turns):
            turn[moves] = turn[np.roll(moves, -facing)]

    def call(self, states: Any, *, items: Any, noise: Noise) -> Outputs:
        sketch, side = SKETCH, SKETCH.side
        tiles, trail, bearings, levels, facing = (ops.floats(states[:, 0, 0, span]) for span in sketch.spans)
        marks = ops.marks(levels * (_MARKS / FULL), _MARKS)
        context = ops.relu(self.levels(flatten(marks - 0.5)) + self.item(ops.ones_for(items), items=items))
        heeded = 4 * sketch.landmarks
        meanings, heed = ops.split(self.gate(context), [self.gate.units - heeded, heeded], axis=1)

        cells = ops.rows_of(self.cells, tiles * (_MOST_STEPS + 1) + ops.minimum(trail, _MOST_STEPS))
        narrow = meanings.shape[1] // cells.shape[2]
        ground = ops.matmul_each(cells, ops.reshape(meanings, [-1, cells.shape[2], narrow]))
        middle = np.s_[side // 2 - 2 : side // 2 + 3]
        close = ops.relu(self.close(ops.reshape(cells, [-1, side, side, cells.shape[2]])[:, middle, middle]))
        heed = ops.transpose(ops.reshape(heed, [-1, sketch.landmarks, 4]), [0, 2, 1])
        pulls = ops.matmul_each(heed, ops.reshape(bearings / FULL, [-1, sketch.landmarks, 4]))
        x = [flatten(ground), flatten(close), 3 * flatten(pulls), context]
        x = ops.relu(self.first(ops.concat(x, axis=1), noise=noise))
        x = ops.relu(self.second(x, noise=noise))
        advantage = self.common(x, noise=noise) + self.advantage(x, items=items, noise=noise)
        actions = advantage.shape[1]
        turn = ops.reshape(ops.matmul(facing, self.turns.reshape(4, -1)), [-1, actions, actions])
        advantage = flatten(ops.matmul_each(ops.reshape(advantage, [-1, 1, actions]), turn))
        return Outputs(self.value(x, items=items, noise=noise), ADVANTAGE_SCALE * advantage, x)
