"""The original's two networks: Nature DQN's convolutions under a dueling head."""

from typing import Any

import numpy as np

from forger.config.sections import NetworkSettings
from forger.demos.layout import Layout
from forger.networks.layers import Dense, Network, Noise, Outputs, flatten, nature_convolutions, state_shape_of_64
from forger.networks.ops import ops


class PaperNetwork(Network):
    """The first half of the hidden layer feeds the advantages, and the second half the value."""

    padded = False

    def __init__(self, settings: NetworkSettings, layout: Layout, stack: int, heads: int, rng: np.random.Generator):
        shape, actions = state_shape_of_64(settings.name, layout, stack), len(layout.actions)
        self.convolutions, features = nature_convolutions(shape, rng, padded=self.padded)
        self.hidden = Dense("hidden", features, 1024, rng, settings.noisy)
        self.value = Dense("value", 512, 1, rng, settings.noisy, heads)
        self.advantage = Dense("advantage", 512, actions, rng, settings.noisy, heads)

    def call(self, states: Any, *, items: Any, noise: Noise) -> Outputs:
        x = states if self.padded else states[:, :60, :60]  # no output depends on the margin
        for layer in self.convolutions:
            x = layer(x)
        x = ops.relu(self.hidden(ops.relu(flatten(x)), noise=noise))
        for_advantage, for_value = ops.split(x, 2, axis=1)
        advantage = self.advantage(for_advantage, items=items, noise=noise)
        return Outputs(self.value(for_value, items=items, noise=noise), advantage, x)


class PaddedPaperNetwork(PaperNetwork):
    """Its convolutions are padded, and have no bias."""

    padded = True
