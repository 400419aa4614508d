"""A dueling Q-network for sketches that scores each way to go with the same weights (Cohen and Welling, 2016).

A zombie met on the left then teaches what to do about one behind, which counts where play is scarce.
"""

from typing import Any

import numpy as np

from forger.config.sections import NetworkSettings
from forger.demos.layout import Layout
from forger.networks.layers import Dense, Network, Noise, Outputs, flatten
from forger.networks.ops import ops
from forger.worlds.crafter.encoder.sketch import AHEAD, SKETCH
from forger.worlds.crafter.networks.facing import CELLS, CONTEXT, MARKS, inputs_of, on_screen, screen_turns

_GROUND_REACH, _CLOSE_REACH = 2, 1  # in tiles; the bearings tell of what lies further
# The levels tell a few demonstrations' steps apart, and so are soon learned by heart. The bearings carry over.
_OF_LEVELS, _OF_PULLS, _OF_WAYS = 0.3, 8.0, 2.0
_WAYS = np.eye(4, dtype=np.float32)


def _turned_tiles(reach: int) -> np.ndarray:
    """The matrix that picks the tiles within `reach`, once for each way, as if the player faced it."""
    places, own = np.arange(SKETCH.side**2), np.s_[SKETCH.side // 2 - reach : SKETCH.side // 2 + reach + 1]
    picked = np.concatenate([np.rot90(places.reshape(SKETCH.side, -1), way)[own, own] for way in range(4)], axis=None)
    return (places[:, None] == picked).astype(np.float32)


class EquivariantNetwork(Network):
    """A way's score goes to the move that way. Ahead's also goes to `do`, which clears what is in the way."""

    def __init__(self, settings: NetworkSettings, layout: Layout, stack: int, heads: int, rng: np.random.Generator):
        actions, hidden, noisy = layout.actions, settings.hidden, settings.noisy
        narrow, close, width = -(-settings.channels // 8), settings.channels // 4, 3 * settings.channels
        self.ground_tiles, self.close_tiles = _turned_tiles(_GROUND_REACH), _turned_tiles(_CLOSE_REACH)
        self.turned_ways = np.hstack([np.roll(_WAYS, -way, axis=1) for way in range(4)])
        self.levels = Dense("levels", SKETCH.levels * MARKS, CONTEXT, rng)
        self.item = Dense("item", 1, CONTEXT, rng, heads=heads, gain=0.5)
        self.gate = Dense("gate", CONTEXT, CELLS.shape[1] * narrow + 4 * SKETCH.landmarks, rng, gain=0.3)
        self.close = Dense("close", CELLS.shape[1], close, rng, gain=20)
        seen = (self.ground_tiles.shape[1] * narrow + self.close_tiles.shape[1] * close) // 4
        self.first = Dense("first", seen + 16 + CONTEXT + 4, width, rng)
        self.way = Dense("way", width, width, rng)
        self.score = Dense("score", width, 2, rng, gain=1.0)
        self.second = Dense("second", 2 * width + CONTEXT, hidden, rng, noisy)
        self.value = Dense("value", hidden, 1, rng, noisy, heads, gain=0.1)
        self.common = Dense("common", hidden, len(actions), rng, noisy, gain=0.3)
        self.advantage = Dense("advantage", hidden, len(actions), rng, noisy, heads, gain=0.01)
        # Each way has two scores: for going there, and for clearing it in place of walking.
        shares, moves = np.zeros((4, 2, len(actions)), np.float32), [*map(actions.index, SKETCH.moves)]
        shares[range(4), 0, moves], shares[AHEAD, :, actions.index("do")], shares[AHEAD, 1, moves[AHEAD]] = 1, 1, -1
        self.shares, self.turns = _OF_WAYS * shares.reshape(8, -1), screen_turns(actions)

    def call(self, states: Any, *, items: Any, noise: Noise) -> Outputs:
        tiles, bearings, marks, facing = inputs_of(states)
        ones = ops.ones_for(items)
        context = ops.relu(self.levels(_OF_LEVELS * marks) + self.item(ones, items=items))
        heeded, features = 4 * SKETCH.landmarks, CELLS.shape[1]
        meanings, heed = ops.split(self.gate(context), [self.gate.units - heeded, heeded], axis=1)

        meanings = ops.reshape(meanings, [-1, features, meanings.shape[1] // features])
        ground = ops.matmul_each(ops.rows_of(CELLS, ops.matmul(tiles, self.ground_tiles)), meanings)
        close = ops.relu(self.close(ops.rows_of(CELLS, ops.matmul(tiles, self.close_tiles))))
        turned = ops.reshape(ops.matmul(ops.reshape(bearings, [-1, 4]), self.turned_ways), [-1, SKETCH.landmarks, 16])
        pulls = ops.matmul_each(ops.transpose(turned, [0, 2, 1]), ops.reshape(heed, [-1, SKETCH.landmarks, 4]))
        parts = map(flatten, (ground, close, _OF_PULLS * pulls, ops.concat([context] * 4, 1), ones * _WAYS.ravel()))
        by_way = ops.concat([ops.reshape(part, [-1, part.shape[1] // 4]) for part in parts], axis=1)
        by_way = ops.relu(self.way(ops.relu(self.first(by_way))))

        ahead, right, behind, left = ops.split(ops.reshape(by_way, [-1, 4 * self.way.units]), 4, axis=1)
        x = ops.relu(self.second(ops.concat([ahead, right + behind + left, context], axis=1), noise=noise))
        advantage = self.common(x, noise=noise) + self.advantage(x, items=items, noise=noise)
        advantage += ops.matmul_each(ops.reshape(self.score(by_way), [-1, 8]), self.shares)
        return Outputs(self.value(x, items=items, noise=noise), on_screen(advantage, facing, self.turns), x)
