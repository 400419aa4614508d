"""One dueling Q-function per item, served by one compiled graph.

The graph takes parameters as inputs and keeps no state. So other weights, another item's network or another
thread never cause a retrace, and swapping weights is one assignment.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from forger.agents.backend import tf
from forger.agents.compiled import Compiled
from forger.agents.layers import Noise
from forger.agents.networks import build_network
from forger.agents.weights import Tensors, Weights
from forger.errors import ForgerError, unknown
from forger.worlds import world_kind

Parameters = list[Any]
Group = tuple[str, ...]
# XLA compiles per batch size, so every batch is cut and padded to one of these.
_BATCH_SIZES = (1, 4, 16, 32)


class SubAgents:
    """The items' networks. Items that share a trunk form one group, with one list of parameters.

    Those of `items` that `weights` lacks start from random tensors drawn with `seed`.
    """

    def __init__(self, weights: Weights, items: Sequence[str] = (), seed: int = 0) -> None:
        kind = world_kind(weights.world)
        self.items = list(dict.fromkeys([*weights.items, *items]))
        self.groups: list[Group] = [tuple(self.items)] if weights.network.shared else [(i,) for i in self.items]
        self.state_shape = weights.preprocessing.state_shape(kind.frame_shape)
        self.action_count = len(kind.actions)
        self._weights = weights
        self._group_of = {item: group for group in self.groups for item in group}

        def build(group: Group) -> Any:
            rng = np.random.default_rng([seed, *"".join(group).encode()])
            return build_network(weights.network, kind.layout, weights.preprocessing.stack, len(group), rng)

        self._model = build(self.groups[0])
        owners = {id(tensor): layer for layer in self._model.layers for tensor in layer.weights}
        variables = self._model.trainable_variables
        names = [f"{owners[id(tensor)].name}.{tensor.name}" for tensor in variables]
        self.names = [f"{name}{names[:index].count(name) or ''}" for index, name in enumerate(names)]  # a user's trunk
        self.per_item = [getattr(owners[id(tensor)], "heads", None) is not None for tensor in variables]
        self.specs = [tf.TensorSpec(tensor.shape, tf.float32) for tensor in variables]
        self.parameters: dict[Group, Parameters] = {}
        for group in self.groups:
            is_new = group != self.groups[0] and group[0] not in weights.items
            self.parameters[group] = [
                tf.constant(v.numpy()) for v in (build(group) if is_new else self._model).trainable_variables
            ]
        self.load(weights)

        states, numbers = tf.TensorSpec([None, *self.state_shape], tf.uint8), tf.TensorSpec([None], tf.int32)
        noise = [tf.TensorSpec([2], tf.int32), tf.TensorSpec([], tf.float32)]
        self.call = Compiled(self.apply, [self.specs, states, numbers, *noise])

    def apply(self, parameters: Parameters, states: Any, heads: Any, seed: Any, noise_scale: Any) -> Any:
        """The network as a pure function, for use inside a graph."""
        return self._model.stateless_call(parameters, [], states, items=heads, noise=Noise(seed, noise_scale))[0]

    def q_values(self, item: str, states: np.ndarray, noise: np.random.Generator | None = None) -> np.ndarray:
        """Q for a batch of states. Noisy layers draw from `noise`, and are off without it."""
        if item not in self._group_of:
            raise unknown("sub-agent", item, self.items)
        return self.q_values_for([item] * len(states), states, noise)

    def q_values_for(
        self, items: Sequence[str], states: np.ndarray, noise: np.random.Generator | None = None
    ) -> np.ndarray:
        """Q for states that each have an item of their own, in as few calls as the groups allow."""
        values = np.empty((len(states), self.action_count), np.float32)
        for group, parameters in self.parameters.items():
            own = [row for row, item in enumerate(items) if item in group]
            for start in range(0, len(own), _BATCH_SIZES[-1]):
                rows = own[start : start + _BATCH_SIZES[-1]]
                padded = rows + rows[:1] * (next(size for size in _BATCH_SIZES if size >= len(rows)) - len(rows))
                inputs = (
                    states[padded],
                    np.array([group.index(items[row]) for row in padded], np.int32),
                    noise.integers(2**31, size=2, dtype=np.int32) if noise else np.zeros(2, np.int32),
                    np.float32(noise is not None),
                )
                values[rows] = self.call(*parameters, *inputs).numpy()[: len(rows)]
        return values

    def load(self, weights: Weights) -> None:
        """Take over the tensors of each item that `weights` has."""
        for group in self.groups:
            arrays = [tensor.numpy() for tensor in self.parameters[group]]
            for head, item in enumerate(group):
                if item not in weights.items:
                    continue
                tensors = weights.trunk | weights.items[item]
                for name, per_item, array in zip(self.names, self.per_item, arrays, strict=True):
                    slot = array[head] if per_item else array
                    if name not in tensors or tensors[name].shape != slot.shape:
                        raise ForgerError(
                            f"The weights of {item} don't fit the network {weights.network.name}: "
                            f"it needs a tensor {name} of shape {slot.shape}. Copy or train them again."
                        )
                    slot[...] = tensors[name]
            self.parameters[group] = [tf.constant(array) for array in arrays]

    def export(self) -> Weights:
        trunk: Tensors = {}
        items: dict[str, Tensors] = {item: {} for item in self.items}
        for group, parameters in self.parameters.items():
            for name, per_item, tensor in zip(self.names, self.per_item, parameters, strict=True):
                if per_item:
                    for item, part in zip(group, tensor.numpy(), strict=True):
                        items[item][name] = part
                else:
                    (trunk if self._weights.network.shared else items[group[0]])[name] = tensor.numpy()
        return replace(self._weights, trunk=trunk, items=items)
