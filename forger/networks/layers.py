"""What the networks are built from."""

import math
from typing import Any, NamedTuple

import numpy as np

from forger.demos.layout import Layout
from forger.errors import ForgerError
from forger.networks.ops import ops
from forger.networks.parameters import Layer, Parameter

# Demonstrated actions lead by a few tenths, while values run to the length of a subtask's count.
ADVANTAGE_SCALE = 0.1


class Noise(NamedTuple):
    """Noise is an input, so a compiled graph holds no random state. `scale` is 1, or 0 to turn it off.

    A part of a batch gets the noise that it has in the whole, by its `first_row`.
    """

    seed: Any
    scale: Any
    first_row: int = 0


class Outputs(NamedTuple):
    """What a network gives for a batch. `q` is worked out for it, by `dueling`."""

    value: Any  # [rows, 1]
    advantages: Any  # [rows, actions]
    features: Any  # [rows, any number], which the heads read
    state: Any = None  # [sequences, state_size], after each sequence's last row; None if it has no memory
    q: Any = None


class Network(Layer):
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


class Dense(Layer):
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
        self.name, self.heads, self.noisy, self.units = name, heads, noisy, units
        lead = () if heads is None else (heads,)

        def tensors(prefix: str) -> tuple[Parameter, Parameter]:
            own_gain = gain * (heads or 1)  # Keras counts the heads into the fan-in
            kernel = Parameter(f"{prefix}kernel", (*lead, inputs, units), int(rng.integers(2**31)), own_gain)
            return kernel, Parameter(f"{prefix}bias", (*lead, units))

        self.kernel, self.bias = tensors("")
        if noisy:
            self.noise_kernel, self.noise_bias = tensors("noise_")

    @property
    def values(self) -> tuple[Any, Any]:
        return self.kernel.value, self.bias.value

    def call(self, x: Any, *, items: Any = None, noise: Noise | None = None) -> Any:
        y = self._affine(x, *self.values, items)
        if not self.noisy or noise is None:
            return y
        u, v = ops.factor_noise(x, [x.shape[1], self.units], noise.seed, noise.first_row, self.name)
        return y + noise.scale * v * self._affine(x * u, self.noise_kernel.value, self.noise_bias.value, items)

    def _affine(self, x: Any, kernel: Any, bias: Any, items: Any) -> Any:
        return ops.affine(x, kernel, bias) if self.heads is None else ops.affine_by_head(x, kernel, bias, items)


def dueling(value: Any, advantage: Any, baseline: str) -> Any:
    """Both forms of Wang et al. (2016). With "max", the value stream alone gives the best action's Q."""
    return value + advantage - (ops.row_max if baseline == "max" else ops.row_mean)(advantage)


class Convolution(Layer):
    """As in the original ForgER, a `padded` one has no bias."""

    def __init__(self, name: str, shape: tuple[int, ...], stride: int, padded: bool, rng: np.random.Generator) -> None:
        self.name, self.stride, self.padded = name, stride, padded
        self.kernel = Parameter("kernel", shape, int(rng.integers(2**31)))
        self.bias = None if padded else Parameter("bias", shape[-1:])

    def call(self, x: Any) -> Any:
        return ops.convolution(x, self.kernel.value, self.bias and self.bias.value, self.stride, self.padded)


def nature_convolutions(
    shape: tuple[int, ...], rng: np.random.Generator, name: str = "conv", padded: bool = False
) -> tuple[list[Convolution], int]:
    """The three of Mnih et al. (2015) for pictures of that `shape`, and the number of features that they give."""
    layers, (*sides, channels) = [], shape
    for index, (filters, size, stride) in enumerate([(32, 8, 4), (64, 4, 2), (64, 3, 1)]):
        layers.append(Convolution(f"{name}{index}", (size, size, channels, filters), stride, padded, rng))
        sides, channels = [(side - (1 if padded else size)) // stride + 1 for side in sides], filters
    return layers, math.prod(sides) * channels


def flatten(x: Any) -> Any:
    return ops.reshape(x, [-1, math.prod(x.shape[1:])])
