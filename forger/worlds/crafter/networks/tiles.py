"""A dueling Q-network for the pixels of Crafter's screen."""

from typing import Any

import numpy as np

from forger.config.sections import NetworkSettings
from forger.demos.layout import Layout
from forger.networks.backend import tf
from forger.networks.layers import ADVANTAGE_SCALE, Dense, Network, Noise, Outputs, flatten, state_shape_of_64


class TileNetwork(Network):
    """For a screen of 7x7-pixel tiles: seven rows of map over two of inventory.

    Each tile is first recognised alone. The item then scales and shifts those features, so that "what I am
    looking for" lights up the same channels for every item and the layers above share one way to walk to it.
    """

    TILE, GRID, MAP_ROWS = 7, 9, 7

    def __init__(self, settings: NetworkSettings, layout: Layout, stack: int, heads: int, rng: np.random.Generator):
        shape, actions = state_shape_of_64(settings.name, layout, stack), len(layout.actions)
        width, hidden, noisy = settings.channels, settings.hidden, settings.noisy
        narrow, half = width // 4, width // 2
        self.tile = Dense("tile", self.TILE**2 * shape[2], width, rng)
        self.gate = Dense("gate", 1, 2 * width, rng, heads=heads, gain=0.1)
        self.gated = Dense("gated", width, width, rng)
        self.narrow = Dense("narrow", width, narrow, rng)
        self.around = Dense("around", 9 * narrow, width, rng)
        self.squeeze = Dense("squeeze", width, half, rng)
        self.close = Dense("close", width, half, rng)
        self.stock = Dense("stock", width, narrow, rng)
        flat = self.GRID * (self.MAP_ROWS * half + (self.GRID - self.MAP_ROWS) * narrow) + 9 * half
        self.first = Dense("first", flat, hidden, rng, noisy)
        self.second = Dense("second", hidden, hidden, rng, noisy)
        self.value = Dense("value", hidden, 1, rng, noisy, heads, gain=0.1)
        self.common = Dense("common", hidden, actions, rng, noisy, gain=1.0)
        self.advantage = Dense("advantage", hidden, actions, rng, noisy, heads, gain=0.01)

    def call(self, states: Any, *, items: Any, noise: Noise) -> Outputs:
        tiles = self.tile(tf.cast(self._split_tiles(states), tf.float32) / 127.5 - 1)
        mean, variance = tf.nn.moments(tiles, [3], keepdims=True)
        tiles = tf.nn.relu((tiles - mean) * tf.math.rsqrt(variance + 1e-3))  # evens out day and night
        ground, inventory = tf.split(tiles, [self.MAP_ROWS, self.GRID - self.MAP_ROWS], axis=1)

        gate = self.gate(tf.ones_like(items, tf.float32)[:, None], items=items)
        scale, shift = tf.split(gate[:, None, None, :], 2, axis=3)
        ground = tf.nn.relu(self.gated(ground) * (1 + scale) + shift)
        within_reach = self.close(ground[:, 2:5, 3:6])  # one wrong step here can be lava, so it skips the bottleneck
        x = self.narrow(ground)
        x = tf.nn.relu(self.squeeze(tf.nn.relu(self.around(self._neighbourhoods(x)))))

        x = tf.concat([flatten(x), flatten(within_reach), flatten(self.stock(inventory))], axis=1)
        x = tf.nn.relu(self.second(tf.nn.relu(self.first(x, noise=noise)), noise=noise))
        # A head learns only how it differs from the rest, so an item with few demonstrations still walks well.
        advantage = self.common(x, noise=noise) + self.advantage(x, items=items, noise=noise)
        return Outputs(self.value(x, items=items, noise=noise), ADVANTAGE_SCALE * advantage, x)

    # Both convolutions are written as a reshuffle and a matrix product, which XLA runs a third faster on a CPU.
    def _split_tiles(self, states: Any) -> Any:
        side, shape = self.TILE * self.GRID, [-1, self.GRID, self.GRID, self.TILE * states.shape[3]]
        return tf.concat([tf.reshape(states[:, row : side : self.TILE, :side], shape) for row in range(self.TILE)], 3)

    def _neighbourhoods(self, x: Any) -> Any:
        padded = tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]])
        return tf.concat([padded[:, i : i + self.MAP_ROWS, j : j + self.GRID] for i in range(3) for j in range(3)], 3)
