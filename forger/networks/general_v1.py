"""Version 1 of `network=general`, which weights that were trained on it go on using."""

from typing import Any

import numpy as np

from forger.config.sections import NetworkSettings
from forger.demos.layout import Layout, Part
from forger.networks.backend import tf
from forger.networks.layers import ADVANTAGE_SCALE, Dense, Network, Noise, Outputs, flatten, nature_convolutions
from forger.networks.parameters import holding
from forger.networks.parts import keras_seeded, require_stateless, through_trunk, unpack, user_trunk

_LEAST_FOR_CONVOLUTIONS = 36


class GeneralNetwork(Network):
    """Turns each part of the observation into features, or has the user's `network.trunk` do so.

    Two dense layers follow. The item scales and shifts the first, and has a head of its own on the second.
    """

    def __init__(self, settings: NetworkSettings, layout: Layout, stack: int, heads: int, rng: np.random.Generator):
        self.layout, self.stack = layout, stack
        self.convolutions = [
            nature_convolutions((*part.shape[:2], stack * part.shape[2]), rng, f"conv{number}_")[0]
            if _is_picture(part) and not settings.trunk
            else []
            for number, part in enumerate(layout.parts)
        ]
        blank = tf.zeros((1, *layout.frame_shape[:-1], layout.frame_shape[-1] * stack), tf.uint8)
        filters = self.trainable_variables
        with keras_seeded(rng), holding(filters, [tf.zeros(tensor.shape) for tensor in filters]):
            self.trunk = user_trunk(settings.trunk) if settings.trunk else None
            inputs = self._features(blank).shape[1]
        require_stateless(self.trunk, settings.trunk)
        hidden, noisy, actions = settings.hidden, settings.noisy, len(layout.actions)
        self.first = Dense("first", inputs, hidden, rng, noisy)
        self.gate = Dense("gate", 1, 2 * hidden, rng, heads=heads, gain=0.1)
        self.second = Dense("second", hidden, hidden, rng, noisy)
        self.value = Dense("value", hidden, 1, rng, noisy, heads, gain=0.1)
        self.advantage = Dense("advantage", hidden, actions, rng, noisy, heads, gain=0.1)

    def call(self, states: Any, *, items: Any, noise: Noise) -> Outputs:
        scale, shift = tf.split(self.gate(tf.ones_like(items, tf.float32)[:, None], items=items), 2, axis=1)
        x = tf.nn.relu(self.first(self._features(states), noise=noise) * (1 + scale) + shift)
        x = tf.nn.relu(self.second(x, noise=noise))
        advantage = ADVANTAGE_SCALE * self.advantage(x, items=items, noise=noise)
        return Outputs(self.value(x, items=items, noise=noise), advantage, x)

    def _features(self, states: Any) -> Any:
        arrays = unpack(states, self.layout, self.stack)
        if self.trunk is not None:
            return through_trunk(self.trunk, self.layout.parts, arrays)
        features = []
        for part, x, convolutions in zip(self.layout.parts, arrays, self.convolutions, strict=True):
            if convolutions:
                for layer in convolutions:
                    x = layer(x)
                x = tf.nn.relu(x)
            elif part.kind == "image":  # a small grid often holds codes, which its bits tell apart better than its size
                x = tf.cast(tf.bitwise.bitwise_and(x[..., None], 1 << np.arange(8, dtype=np.uint8)) > 0, tf.float32)
            elif part.kind == "choice":
                x = tf.one_hot(tf.cast(x, tf.int32), part.choices)
            else:  # numbers come in any unit, so each is seen at three scales, none of which can grow large
                x = tf.concat([tf.sign(x) * tf.math.log1p(tf.abs(x)), tf.tanh(5 * x), tf.tanh(25 * x)], axis=1)
            features.append(flatten(x))
        return tf.concat(features, axis=1)


def _is_picture(part: Part) -> bool:
    return part.kind == "image" and min(part.shape[:2]) >= _LEAST_FOR_CONVOLUTIONS
