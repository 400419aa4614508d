"""A dueling Q-network for any world. Each part of an observation is read by its kind, and memory sits above them."""

import math
from typing import Any

import numpy as np

from forger.config.sections import NetworkSettings
from forger.demos.layout import Layout, Part
from forger.networks.backend import keras, tf
from forger.networks.layers import ADVANTAGE_SCALE, Dense, History, Network, Noise, Outputs, flatten, normalised
from forger.networks.memory import remember
from forger.networks.parts import keras_seeded, require_stateless, through_trunk, unpack, user_trunk

_CONTEXT, _MARKS = 128, 9
_MOST_PATCHES, _MOST_CELLS = 16, 10  # along a side: of a picture's first layer, and of the residual blocks


class GeneralNetwork(Network):
    """The item, the inventory and any vectors make a context, which scales and shifts the features of each grid."""

    def __init__(self, settings: NetworkSettings, layout: Layout, stack: int, heads: int, rng: np.random.Generator):
        super().__init__()
        self.layout, self.stack, self.trunk = layout, stack, None
        hidden, noisy, actions = settings.hidden, settings.noisy, len(layout.actions)
        blank = unpack(tf.zeros((1, *layout.frame_shape[:-1], layout.frame_shape[-1] * stack), tf.uint8), layout, stack)
        with keras_seeded(rng):
            self.trunk = user_trunk(settings.trunk) if settings.trunk else None
            numbers = self._numbers(blank)
        require_stateless(self.trunk, settings.trunk)
        self.numbers = Dense("numbers", numbers.shape[1], _CONTEXT, rng)
        self.item = Dense("item", 1, _CONTEXT, rng, heads=heads, gain=0.5)
        self.grids = [
            Grid(f"grid{number}", part, array.shape[3], layout.cell_size, settings, rng)
            for number, (part, array) in enumerate(zip(layout.parts, blank, strict=True))
            if self._is_grid(part)
        ]
        self.first = Dense("first", _CONTEXT + sum(grid.size for grid in self.grids), hidden, rng, noisy)
        self.gate = Dense("gate", _CONTEXT, 2 * hidden, rng, gain=0.1)
        if settings.memory:
            self.state_size = hidden
            self.write = Dense("write", hidden, 2 * hidden, rng, gain=1.0)
        self.second = Dense("second", hidden + self.state_size, hidden, rng, noisy)
        self.third = Dense("third", hidden, hidden, rng, noisy, gain=0.5)
        self.value = Dense("value", hidden, 1, rng, noisy, heads, gain=0.1)
        self.common = Dense("common", hidden, actions, rng, noisy, gain=0.3)
        self.advantage = Dense("advantage", hidden, actions, rng, noisy, heads, gain=0.01)
        self.built = True

    def call(self, states: Any, *, items: Any, noise: Noise, history: History | None = None) -> Outputs:
        arrays = unpack(states, self.layout, self.stack)
        item = self.item(tf.ones_like(items, tf.float32)[:, None], items=items)
        context = tf.nn.relu(self.numbers(self._numbers(arrays)) + item)
        pictures = [array for part, array in zip(self.layout.parts, arrays, strict=True) if self._is_grid(part)]
        seen = [grid(array, context=context) for grid, array in zip(self.grids, pictures, strict=True)]
        scale, shift = tf.split(self.gate(context), 2, axis=1)
        x = normalised(self.first(tf.concat([*seen, context], axis=1), noise=noise))
        inputs, state = [tf.nn.relu(x * (1 + scale) + shift)], None
        if history:
            gates, candidates = tf.split(self.write(inputs[0]), 2, axis=1)
            recalled, state = remember(gates, candidates, history)
            inputs.append(normalised(recalled))
        x += self.third(tf.nn.relu(self.second(tf.concat(inputs, axis=1), noise=noise)), noise=noise)
        x = tf.nn.relu(normalised(x))
        # A head learns only how it differs from the rest, so an item with few demonstrations still moves well.
        advantages = self.common(x, noise=noise) + self.advantage(x, items=items, noise=noise)
        return Outputs(self.value(x, items=items, noise=noise), ADVANTAGE_SCALE * advantages, x, state)

    def _is_grid(self, part: Part) -> bool:
        return part.kind == "image" and self.trunk is None

    def _numbers(self, arrays: list[Any]) -> Any:
        """All that isn't a grid, as one vector."""
        pairs = list(zip(self.layout.parts, arrays, strict=True))
        features = [tf.ones_like(flatten(arrays[0])[:, :1], tf.float32)]
        if self.trunk is not None:
            observed = [pair for pair in pairs if pair[0].kind != "counts"]
            features.append(through_trunk(self.trunk, *zip(*observed, strict=True)))
        for part, x in pairs:
            if part.kind == "counts":  # a mark for each of the first few, since a recipe turns on one more or less
                marks = tf.clip_by_value(x[:, :, None] - np.arange(_MARKS, dtype=np.float32), 0, 1)
                features += [flatten(marks) / 2, _symlog(x) / 4]
            elif self.trunk is None and part.kind == "choice":
                features += [2 * flatten(tf.one_hot(tf.cast(x, tf.int32), part.choices)), _symlog(x / part.choices)]
            elif self.trunk is None and part.kind == "vector":
                features += [_symlog(x), tf.tanh(4 * x)]
        return tf.concat(features, axis=1)


class Grid(keras.layers.Layer):
    """A picture, or a grid of codes, to features: cells, residual blocks over them, and a narrow view of each cell."""

    def __init__(
        self, name: str, part: Part, channels: int, cell_size: int, settings: NetworkSettings, rng: np.random.Generator
    ):
        super().__init__(name=name)
        self.codes, shape, width = part.choices, np.array(part.shape[:2]), settings.channels
        self.patch = math.ceil(max(shape) / _MOST_PATCHES) if not self.codes else 1
        if cell_size and not self.codes and min(shape) >= cell_size:
            self.patch = cell_size
        self.patch = min(self.patch, *shape)
        inputs = channels * (self.codes or self.patch**2)
        self.cell = Dense("cell", inputs, width, rng, gain=2.0 * (self.codes or 1))
        shape = shape // self.patch
        halvings: list[Dense] = []
        while max(shape) > _MOST_CELLS:
            halvings.append(Dense(f"halve{len(halvings)}", 4 * width, width, rng))
            shape = -(-shape // 2)
        self.halvings = halvings
        narrow = width // 2
        self.blocks = [Dense(f"block{number}", 9 * width, width, rng, gain=1.0) for number in range(settings.blocks)]
        self.gates = Dense("gates", _CONTEXT, 2 * width * (len(self.blocks) + 1), rng, gain=0.1)
        self.squeeze = Dense("squeeze", width, narrow, rng)
        self.size = int(shape.prod()) * narrow + width
        self.built = True

    def call(self, array: Any, *, context: Any) -> Any:
        x = self.cell(self._cells(array))
        for layer in self.halvings:
            x = layer(_patches(tf.pad(tf.nn.relu(x), [[0, 0], [0, x.shape[1] % 2], [0, x.shape[2] % 2], [0, 0]]), 2))
        gates = iter(tf.split(self.gates(context)[:, None, None], 2 * (len(self.blocks) + 1), axis=3))

        def gated(x: Any) -> Any:
            return tf.nn.relu(_unit_size(x) * (1 + next(gates)) + next(gates))

        for layer in self.blocks:
            x += _convolved(gated(x), layer)
        x = gated(x)
        return tf.concat([flatten(self.squeeze(x)), tf.reduce_max(x, axis=[1, 2])], axis=1)

    def _cells(self, array: Any) -> Any:
        _, height, width, channels = array.shape
        if self.codes:
            is_code = tf.cast(array[..., None] == np.arange(self.codes, dtype=np.uint8), tf.float32)
            return tf.reshape(is_code, [-1, height, width, channels * self.codes])
        return tf.cast(_patches(array, self.patch), tf.float32) / 127.5 - 1


def _patches(x: Any, side: int) -> Any:
    """Squares of that side, each as one cell. A strided convolution's gradient takes XLA several times as long."""
    rows, columns, channels = x.shape[1] // side, x.shape[2] // side, x.shape[3]
    x = tf.reshape(x[:, : rows * side, : columns * side], [-1, rows, side, columns, side * channels])
    return tf.reshape(tf.transpose(x, [0, 1, 3, 2, 4]), [-1, rows, columns, side * side * channels])


def _convolved(x: Any, layer: Dense) -> Any:
    return tf.nn.conv2d(x, tf.reshape(layer.kernel, [3, 3, x.shape[3], -1]), 1, "SAME") + layer.bias


def _unit_size(x: Any) -> Any:
    """RMS norm, which takes half the time of layer norm."""
    return x * tf.math.rsqrt(tf.reduce_mean(x**2, axis=-1, keepdims=True) + 1e-3)


def _symlog(x: Any) -> Any:
    return tf.sign(x) * tf.math.log1p(tf.abs(x))
