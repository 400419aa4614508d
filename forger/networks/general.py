"""A dueling Q-network for any world. Each part of an observation is read by its kind, and memory sits above them."""

from typing import Any

import numpy as np

from forger.config.sections import NetworkSettings
from forger.demos.layout import Layout, Part
from forger.networks.layers import ADVANTAGE_SCALE, Dense, History, Network, Noise, Outputs, flatten
from forger.networks.memory import remember
from forger.networks.ops import CPU, TENSORFLOW, ops, running_on
from forger.networks.parameters import Layer
from forger.networks.parts import keras_seeded, require_stateless, through_trunk, unpack, user_trunk
from forger.networks.table import patch_side

_CONTEXT, _MARKS = 128, 9
_MOST_CELLS = 10  # along a side, in the residual blocks


class GeneralNetwork(Network):
    """The item, the inventory and any vectors make a context, which scales and shifts the features of each grid."""

    def __init__(self, settings: NetworkSettings, layout: Layout, stack: int, heads: int, rng: np.random.Generator):
        self.layout, self.stack, self.trunk = layout, stack, None
        hidden, noisy, actions = settings.hidden, settings.noisy, len(layout.actions)
        states = np.zeros((1, *layout.frame_shape[:-1], layout.frame_shape[-1] * stack), np.uint8)
        with keras_seeded(rng), running_on(TENSORFLOW if settings.trunk else CPU):
            self.trunk = user_trunk(settings.trunk) if settings.trunk else None
            numbers = self._numbers(blank := unpack(states, layout, stack))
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

    def call(self, states: Any, *, items: Any, noise: Noise, history: History | None = None) -> Outputs:
        arrays = unpack(states, self.layout, self.stack)
        item = self.item(ops.ones_for(items), items=items)
        context = ops.relu(self.numbers(self._numbers(arrays)) + item)
        pictures = [array for part, array in zip(self.layout.parts, arrays, strict=True) if self._is_grid(part)]
        seen = [grid(array, context=context) for grid, array in zip(self.grids, pictures, strict=True)]
        scale, shift = ops.split(self.gate(context), 2, axis=1)
        x = ops.normalised(self.first(ops.concat([*seen, context], axis=1), noise=noise))
        inputs, state = [ops.relu(x * (1 + scale) + shift)], None
        if history:
            gates, candidates = ops.split(self.write(inputs[0]), 2, axis=1)
            recalled, state = remember(gates, candidates, history)
            inputs.append(ops.normalised(recalled))
        x = x + self.third(ops.relu(self.second(ops.concat(inputs, axis=1), noise=noise)), noise=noise)
        x = ops.relu(ops.normalised(x))
        # A head learns only how it differs from the rest, so an item with few demonstrations still moves well.
        advantages = self.common(x, noise=noise) + self.advantage(x, items=items, noise=noise)
        return Outputs(self.value(x, items=items, noise=noise), ADVANTAGE_SCALE * advantages, x, state)

    def _is_grid(self, part: Part) -> bool:
        return part.is_grid and self.trunk is None

    def _numbers(self, arrays: list[Any]) -> Any:
        """All that isn't a grid, as one vector."""
        pairs = list(zip(self.layout.parts, arrays, strict=True))
        features = [ops.ones_for(arrays[0])]
        if self.trunk is not None:
            observed = [pair for pair in pairs if pair[0].kind != "counts"]
            features.append(through_trunk(self.trunk, *zip(*observed, strict=True)))
        for part, x in pairs:
            if part.kind == "counts":  # a mark for each of the first few, since a recipe turns on one more or less
                features += [flatten(ops.marks(x, _MARKS)) / 2, ops.symlog(x) / 4]
            elif self.trunk is None and part.kind == "choice":
                features += [2 * flatten(ops.one_hot(x, part.choices)), ops.symlog(x / part.choices)]
            elif self.trunk is None and part.kind == "vector":
                features += [ops.symlog(x), ops.tanh(4 * x)]
        return ops.concat(features, axis=1)


class Grid(Layer):
    """A picture, or a grid of codes, to features: cells, residual blocks over them, and a narrow view of each cell."""

    def __init__(
        self, name: str, part: Part, channels: int, cell_size: int, settings: NetworkSettings, rng: np.random.Generator
    ):
        self.name = name
        self.codes, shape, width = part.choices, np.array(part.shape[:2]), settings.channels
        self.is_float, self.patch = part.kind == "floats", 1 if self.codes else patch_side(part.shape[:2])
        if cell_size and not self.codes and min(shape) >= cell_size:
            self.patch = cell_size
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

    def call(self, array: Any, *, context: Any) -> Any:
        if self.codes or self.is_float:
            x = self.cell(self._cells(array))
            for layer in self.halvings:
                x = ops.halve(x, *layer.values)
        else:
            x = ops.read_patches(array, self.patch, [layer.values for layer in (self.cell, *self.halvings)])
        gates = iter(ops.split(self.gates(context), 2 * (len(self.blocks) + 1), axis=1))
        for layer in self.blocks:
            x = ops.residual(x, next(gates), next(gates), *layer.values)
        return ops.summary(x, *gates, *self.squeeze.values)

    def _cells(self, array: Any) -> Any:
        side, (rows, columns) = self.patch, (length // self.patch for length in array.shape[1:3])
        if self.codes:
            x = ops.one_hot(array, self.codes)
        else:
            squares = [-1, rows, side, columns, side * array.shape[3]]
            x = ops.transpose(ops.reshape(array[:, : rows * side, : columns * side], squares), [0, 1, 3, 2, 4])
        return ops.reshape(x, [-1, rows, columns, self.cell.kernel.shape[0]])
