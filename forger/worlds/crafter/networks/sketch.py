"""A dueling Q-network for sketches, with weights of its own for each of the tiles. Older Crafter agents have it."""

from typing import Any

import numpy as np

from forger.config.sections import NetworkSettings
from forger.demos.layout import Layout
from forger.networks.layers import Dense, Network, Noise, Outputs, flatten
from forger.networks.ops import ops
from forger.worlds.crafter.encoder.sketch import SKETCH
from forger.worlds.crafter.networks.facing import CELLS, CONTEXT, MARKS, inputs_of, on_screen, screen_turns


class SketchNetwork(Network):
    """The item and the levels decide what a tile and a bearing mean, so the layers above share one way to walk."""

    def __init__(self, settings: NetworkSettings, layout: Layout, stack: int, heads: int, rng: np.random.Generator):
        sketch, actions = SKETCH, layout.actions
        width, hidden, noisy = settings.channels, settings.hidden, settings.noisy
        narrow, half = width // 4, width // 2
        self.levels = Dense("levels", sketch.levels * MARKS, CONTEXT, rng)
        self.item = Dense("item", 1, CONTEXT, rng, heads=heads, gain=0.5)
        self.gate = Dense("gate", CONTEXT, (sketch.kinds + 2) * narrow + 4 * sketch.landmarks, rng, gain=0.3)
        self.close = Dense("close", sketch.kinds + 2, half, rng, gain=20)
        flat = sketch.side**2 * narrow + 25 * half + 16 + CONTEXT
        self.first = Dense("first", flat, hidden, rng, noisy)
        self.second = Dense("second", hidden, hidden, rng, noisy)
        self.value = Dense("value", hidden, 1, rng, noisy, heads, gain=0.1)
        self.common = Dense("common", hidden, len(actions), rng, noisy, gain=1.0)
        self.advantage = Dense("advantage", hidden, len(actions), rng, noisy, heads, gain=0.01)
        self.turns = screen_turns(actions)

    def call(self, states: Any, *, items: Any, noise: Noise) -> Outputs:
        sketch, side = SKETCH, SKETCH.side
        tiles, bearings, marks, facing = inputs_of(states)
        context = ops.relu(self.levels(marks) + self.item(ops.ones_for(items), items=items))
        heeded = 4 * sketch.landmarks
        meanings, heed = ops.split(self.gate(context), [self.gate.units - heeded, heeded], axis=1)

        cells = ops.rows_of(CELLS, tiles)
        narrow = meanings.shape[1] // cells.shape[2]
        ground = ops.matmul_each(cells, ops.reshape(meanings, [-1, cells.shape[2], narrow]))
        middle = np.s_[side // 2 - 2 : side // 2 + 3]
        close = ops.relu(self.close(ops.reshape(cells, [-1, side, side, cells.shape[2]])[:, middle, middle]))
        heed = ops.transpose(ops.reshape(heed, [-1, sketch.landmarks, 4]), [0, 2, 1])
        pulls = ops.matmul_each(heed, ops.reshape(bearings, [-1, sketch.landmarks, 4]))
        x = [flatten(ground), flatten(close), 3 * flatten(pulls), context]
        x = ops.relu(self.first(ops.concat(x, axis=1), noise=noise))
        x = ops.relu(self.second(x, noise=noise))
        advantage = self.common(x, noise=noise) + self.advantage(x, items=items, noise=noise)
        return Outputs(self.value(x, items=items, noise=noise), on_screen(advantage, facing, self.turns), x)
