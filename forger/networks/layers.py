"""What the networks are built from."""

from typing import Any, NamedTuple

import numpy as np

from forger.demos.layout import Layout
from forger.errors import ForgerError
from forger.networks.backend import keras, tf
from forger.networks.noise import MIXERS, SHIFT, VALUES, salt_of

# Demonstrated actions lead by a few tenths, while values run to the length of a subtask's count.
ADVANTAGE_SCALE = 0.1


class Noise(NamedTuple):
    """Noise is an input, so a compiled graph holds no random state. `scale` is 1, or 0 to turn it off."""

    seed: Any
    scale: Any


class Outputs(NamedTuple):
    """What a network gives for a batch. `q` is worked out for it, by `dueling`."""

    value: Any  # [rows, 1]
    advantages: Any  # [rows, actions]
    features: Any  # [rows, any number], which the heads read
    state: Any = None  # [sequences, state_size], after each sequence's last row; None if it has no memory
    q: Any = None


class Network(keras.Model):
    """Made from (`NetworkSettings`, the frames' `Layout`, frames in a state, heads, a random generator).

    `call(states, *, items, noise)` takes uint8 states and each row's head, and returns `Outputs`.
    One that has a `state_size` is also given `history`.
    """

    state_size = 0


class History(NamedTuple):
    """Rows come as sequences of equal length. Where one `restarts`, its state before that row is the `stored` one."""

    stored: Any  # [sequences, length, state_size]
    restarts: Any  # [sequences, length], 1 or 0; always 1 on the first row


def state_shape_of_64(name: str, layout: Layout, stack: int) -> tuple[int, int, int]:
    """For a network that takes a 64x64 image and nothing else."""
    height, width, channels = layout.frame_shape
    if (height, width) != (64, 64):
        raise ForgerError(f"network={name} takes a 64x64 image, not {layout}. Use network=general.")
    return height, width, stack * channels


def he_normal(rng: np.random.Generator, gain: float = 2.0) -> Any:
    return keras.initializers.VarianceScaling(gain, seed=int(rng.integers(2**31)))


class Dense(keras.layers.Layer):
    """`x W + b`, plus `((x * f(u)) Ws + bs) * f(v)` when noisy.

    That is the factorised noise of Fortunato et al. (2018), fresh for each row, without a weight matrix per row.
    With `heads`, every tensor gets a leading axis of that length and each row uses its own item's part.
    """

    def __init__(
        self,
        name: str,
        inputs: int,
        units: int,
        rng: np.random.Generator,
        noisy: bool = False,
        heads: int | None = None,
        gain: float = 2.0,
    ) -> None:
        super().__init__(name=name)
        self.heads, self.noisy, self.units = heads, noisy, units
        lead = () if heads is None else (heads,)

        def tensors(prefix: str) -> tuple[Any, Any]:
            initial = he_normal(rng, gain * (heads or 1))  # Keras counts the heads into the fan-in
            return (
                self.add_weight((*lead, inputs, units), initial, name=f"{prefix}kernel"),
                self.add_weight((*lead, units), "zeros", name=f"{prefix}bias"),
            )

        self.kernel, self.bias = tensors("")
        if noisy:
            self.noise_kernel, self.noise_bias = tensors("noise_")
        self.built = True

    def call(self, x: Any, *, items: Any = None, noise: Noise | None = None) -> Any:
        y = self._affine(x, self.kernel, self.bias, items)
        if not self.noisy or noise is None:
            return y
        seed = tf.bitwise.bitwise_xor(noise.seed, salt_of(self.name))
        u, v = tf.split(factor_noise(tf.shape(x)[0], x.shape[1] + self.units, seed), [x.shape[1], self.units], axis=1)
        return y + noise.scale * v * self._affine(x * u, self.noise_kernel, self.noise_bias, items)

    def _affine(self, x: Any, kernel: Any, bias: Any, items: Any) -> Any:
        if self.heads is None:
            flat = tf.reshape(x, [-1, x.shape[-1]]) @ kernel + bias
            return tf.reshape(flat, [-1, *x.shape[1:-1], self.units])
        every_head = tf.einsum("bi,hiu->bhu", x, kernel) + bias
        return tf.reduce_sum(every_head * tf.one_hot(items, self.heads)[:, :, None], axis=1)


def factor_noise(rows: Any, columns: int, seed: Any) -> Any:
    def mix(bits: Any, mixer: int) -> Any:
        return tf.bitwise.bitwise_xor(bits, tf.bitwise.right_shift(bits, 16)) * tf.constant(mixer, tf.uint32)

    bits, seed = tf.cast(tf.range(rows * columns), tf.uint32), tf.cast(seed, tf.uint32)
    bits = mix(mix(mix(bits + seed[0], MIXERS[0]) + seed[1], MIXERS[1]), MIXERS[0])
    return tf.reshape(tf.gather(VALUES, tf.cast(tf.bitwise.right_shift(bits, SHIFT), tf.int32)), [rows, columns])


def dueling(value: Any, advantage: Any, baseline: str) -> Any:
    """Both forms of Wang et al. (2016). With "max", the value stream alone gives the best action's Q."""
    reduce = tf.reduce_max if baseline == "max" else tf.reduce_mean
    return value + advantage - reduce(advantage, axis=1, keepdims=True)


def nature_convolutions(rng: np.random.Generator, name: str = "conv", padded: bool = False) -> list[Any]:
    """The three of Mnih et al. (2015). As in the original ForgER, padded ones have no bias."""
    return [
        keras.layers.Conv2D(
            filters,
            size,
            stride,
            "same" if padded else "valid",
            use_bias=not padded,
            activation="relu",
            kernel_initializer=he_normal(rng),
            name=f"{name}{index}",
        )
        for index, (filters, size, stride) in enumerate([(32, 8, 4), (64, 4, 2), (64, 3, 1)])
    ]


def normalised(x: Any) -> Any:
    """Layer norm, without parameters of its own."""
    centred = x - tf.reduce_mean(x, axis=-1, keepdims=True)
    return centred * tf.math.rsqrt(tf.reduce_mean(centred**2, axis=-1, keepdims=True) + 1e-3)


def flatten(x: Any) -> Any:
    return tf.reshape(x, [-1, x.shape[1:].num_elements()])
