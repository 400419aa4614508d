"""A dueling Q-network for sketches, which thinks in ahead, right, behind and left."""

from typing import Any

import numpy as np

from forger.config.sections import NetworkSettings
from forger.demos.layout import Layout
from forger.networks.backend import tf
from forger.networks.layers import ADVANTAGE_SCALE, Dense, Network, Noise, Outputs, flatten
from forger.worlds.crafter.encoder.sketch import FULL, SKETCH

_MARKS = 9
_CONTEXT = 64


class SketchNetwork(Network):
    """The item and the levels decide what a tile and a bearing mean, so the layers above share one way to walk."""

    def __init__(self, settings: NetworkSettings, layout: Layout, stack: int, heads: int, rng: np.random.Generator):
        super().__init__()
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
        # For each facing, from the outputs to the screen's actions.
        self.turns = np.tile(np.eye(len(actions), dtype=np.float32), (4, 1, 1))
        moves = [actions.index(move) for move in sketch.moves]
        for facing, turn in enumerate(self.turns):
            turn[moves] = turn[np.roll(moves, -facing)]
        self.built = True

    def call(self, states: Any, *, items: Any, noise: Noise) -> Outputs:
        sketch, side = SKETCH, SKETCH.side
        tiles, trail, bearings, levels, facing = (tf.cast(states[:, 0, 0, span], tf.float32) for span in sketch.spans)
        marks = tf.clip_by_value(levels[:, :, None] * (_MARKS / FULL) - np.arange(_MARKS, dtype=np.float32), 0, 1)
        context = self.levels(flatten(marks - 0.5)) + self.item(tf.ones_like(levels[:, :1]), items=items)
        context = tf.nn.relu(context)
        meanings, heed = tf.split(self.gate(context), [-1, 4 * sketch.landmarks], axis=1)

        is_kind = tf.cast(tiles[:, :, None] == np.arange(sketch.kinds, dtype=np.float32), tf.float32)
        trodden = tf.minimum(trail[:, :, None], np.array([1, 6], np.float32)) / np.array([2, 4], np.float32)
        cells = tf.concat([is_kind, trodden], axis=2)
        narrow = meanings.shape[1] // cells.shape[2]
        ground = tf.reshape(cells @ tf.reshape(meanings, [-1, cells.shape[2], narrow]), [-1, side, side, narrow])
        middle = np.s_[side // 2 - 2 : side // 2 + 3]
        close = tf.nn.relu(self.close(tf.reshape(cells, [-1, side, side, cells.shape[2]])[:, middle, middle]))
        heed = tf.reshape(heed, [-1, sketch.landmarks, 4, 1])
        pulls = tf.reduce_sum(tf.reshape(bearings / FULL, [-1, sketch.landmarks, 1, 4]) * heed, axis=1)
        x = [flatten(ground), flatten(close), 3 * flatten(pulls), context]
        x = tf.nn.relu(self.first(tf.concat(x, axis=1), noise=noise))
        x = tf.nn.relu(self.second(x, noise=noise))
        advantage = self.common(x, noise=noise) + self.advantage(x, items=items, noise=noise)
        advantage = tf.reduce_sum(tf.einsum("bi,fio->bfo", advantage, self.turns) * facing[:, :, None], axis=1)
        return Outputs(self.value(x, items=items, noise=noise), ADVANTAGE_SCALE * advantage, x)
