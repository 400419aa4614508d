"""The original's two networks: Nature DQN's convolutions under a dueling head."""

from typing import Any

import numpy as np

from forger.config.sections import NetworkSettings
from forger.demos.layout import Layout
from forger.networks.backend import tf
from forger.networks.layers import Dense, Network, Noise, Outputs, flatten, nature_convolutions, state_shape_of_64


class PaperNetwork(Network):
    """The first half of the hidden layer feeds the advantages, and the second half the value."""

    padded = False

    def __init__(self, settings: NetworkSettings, layout: Layout, stack: int, heads: int, rng: np.random.Generator):
        shape, actions = state_shape_of_64(settings.name, layout, stack), len(layout.actions)
        self.convolutions = nature_convolutions(rng, padded=self.padded)
        for layer in self.convolutions:
            layer.build((None, *shape))
            shape = layer.compute_output_shape((None, *shape))[1:]
        self.hidden = Dense("hidden", int(np.prod(shape)), 1024, rng, settings.noisy)
        self.value = Dense("value", 512, 1, rng, settings.noisy, heads)
        self.advantage = Dense("advantage", 512, actions, rng, settings.noisy, heads)

    def call(self, states: Any, *, items: Any, noise: Noise) -> Outputs:
        x = tf.cast(states, tf.float32) / 255
        for layer in self.convolutions:
            x = layer(x)
        x = tf.nn.relu(self.hidden(flatten(x), noise=noise))
        for_advantage, for_value = tf.split(x, 2, axis=1)
        advantage = self.advantage(for_advantage, items=items, noise=noise)
        return Outputs(self.value(for_value, items=items, noise=noise), advantage, x)


class PaddedPaperNetwork(PaperNetwork):
    """Its convolutions are padded, and have no bias."""

    padded = True
