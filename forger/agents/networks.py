"""Dueling Q-networks. Each maps (uint8 states, item numbers, noise) to one value per action."""

from typing import Any

import numpy as np

from forger.agents.backend import keras, tf
from forger.agents.general_network import GeneralNetwork
from forger.agents.layers import ADVANTAGE_SCALE, Dense, Noise, dueling, flatten, nature_convolutions
from forger.agents.sketch_network import SketchNetwork
from forger.errors import ForgerError
from forger.settings import NetworkSettings
from forger.worlds.protocol import WorldKind

Shape = tuple[int, ...]


def build_network(settings: NetworkSettings, kind: WorldKind, stack: int, heads: int, rng: np.random.Generator) -> Any:
    layout = kind.layout
    if settings.name == "general":
        return GeneralNetwork(settings, layout, stack, heads, rng)
    if settings.trunk:
        raise ForgerError(f"network={settings.name} has a trunk of its own. Add network=general to use network.trunk.")
    if kind.sketch:
        return SketchNetwork(settings, kind.sketch, layout.actions, heads, rng)
    height, width, channels = layout.frame_shape
    if (height, width) != (64, 64):
        raise ForgerError(f"network={settings.name} takes a 64x64 image, not {layout}. Use network=general.")
    network = TileNetwork if settings.name == "tiles" else PaperNetwork
    return network(settings, (height, width, stack * channels), len(layout.actions), heads, rng)


class TileNetwork(keras.Model):
    """For a screen of 7x7-pixel tiles: seven rows of map over two of inventory.

    Each tile is first recognised alone. The item then scales and shifts those features, so that "what I am
    looking for" lights up the same channels for every item and the layers above share one way to walk to it.
    """

    TILE, GRID, MAP_ROWS = 7, 9, 7

    def __init__(self, settings: NetworkSettings, shape: Shape, actions: int, heads: int, rng: np.random.Generator):
        super().__init__()
        self.baseline = settings.dueling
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
        self.built = True

    def call(self, states: Any, *, items: Any, noise: Noise) -> Any:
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
        return dueling(self.value(x, items=items, noise=noise), ADVANTAGE_SCALE * advantage, self.baseline)

    # Both convolutions are written as a reshuffle and a matrix product, which XLA runs a third faster on a CPU.
    def _split_tiles(self, states: Any) -> Any:
        side, shape = self.TILE * self.GRID, [-1, self.GRID, self.GRID, self.TILE * states.shape[3]]
        return tf.concat([tf.reshape(states[:, row : side : self.TILE, :side], shape) for row in range(self.TILE)], 3)

    def _neighbourhoods(self, x: Any) -> Any:
        padded = tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]])
        return tf.concat([padded[:, i : i + self.MAP_ROWS, j : j + self.GRID] for i in range(3) for j in range(3)], 3)


class PaperNetwork(keras.Model):
    """The original's two networks: Nature DQN's convolutions under a dueling head.

    `tf1_minerl_dqfd` pads its convolutions and gives them no bias; `minerl_dqfd` does the opposite. In both,
    the first half of the hidden layer feeds the advantages and the second half the value.
    """

    def __init__(self, settings: NetworkSettings, shape: Shape, actions: int, heads: int, rng: np.random.Generator):
        super().__init__()
        self.baseline = settings.dueling
        self.convolutions = nature_convolutions(rng, padded=settings.name == "tf1_minerl_dqfd")
        for layer in self.convolutions:
            layer.build((None, *shape))
            shape = layer.compute_output_shape((None, *shape))[1:]
        self.hidden = Dense("hidden", int(np.prod(shape)), 1024, rng, settings.noisy)
        self.value = Dense("value", 512, 1, rng, settings.noisy, heads)
        self.advantage = Dense("advantage", 512, actions, rng, settings.noisy, heads)
        self.built = True

    def call(self, states: Any, *, items: Any, noise: Noise) -> Any:
        x = tf.cast(states, tf.float32) / 255
        for layer in self.convolutions:
            x = layer(x)
        for_advantage, for_value = tf.split(tf.nn.relu(self.hidden(flatten(x), noise=noise)), 2, axis=1)
        advantage = self.advantage(for_advantage, items=items, noise=noise)
        return dueling(self.value(for_value, items=items, noise=noise), advantage, self.baseline)
