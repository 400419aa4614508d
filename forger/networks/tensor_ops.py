"""`networks.ops` on TensorFlow."""

import contextlib
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from functools import partial
from typing import Any

import numpy as np

from forger.networks.backend import tf
from forger.networks.noise import MIXERS, SHIFT, VALUES, salt_of
from forger.networks.ops import EPSILON

_may_bitcast = ContextVar("may_bitcast", default=True)

concat, reshape, split, transpose = tf.concat, tf.reshape, tf.split, tf.transpose
minimum, relu, sigmoid, tanh = tf.minimum, tf.nn.relu, tf.sigmoid, tf.tanh
matmul = matmul_each = tf.matmul  # the second has a product for each row
row_max, row_mean = (partial(reduce, axis=1, keepdims=True) for reduce in (tf.reduce_max, tf.reduce_mean))


def floats(x: Any) -> Any:
    return tf.cast(x, tf.float32)


@contextlib.contextmanager
def without_bitcasts() -> Iterator[None]:
    """For tracing a graph that must do without them, as one for ONNX must."""
    token = _may_bitcast.set(False)
    try:
        yield
    finally:
        _may_bitcast.reset(token)


def floats_from_bytes(quartets: Any) -> Any:
    """Each four bytes as the little-endian float32 that they are."""
    if _may_bitcast.get():
        return tf.bitcast(quartets, tf.float32)
    low, middle, high, top = tf.unstack(tf.cast(quartets, tf.float32), axis=-1)
    sign, odd = tf.floor(top / 128), tf.floor(high / 128)
    exponent, fraction = 2 * (top - 128 * sign) + odd, (low + 256 * middle + 65536 * (high - 128 * odd)) / 2**23
    powers = np.ldexp(np.float32(1), np.arange(256).clip(1, 254) - 127)
    return (1 - 2 * sign) * (tf.minimum(exponent, 1) + fraction) * tf.gather(powers, tf.cast(exponent, tf.int32))


def stacked_picture(states: Any, span: slice, shape: tuple[int, int, int]) -> Any:
    """From [batch, a frame's bytes, stack] to [batch, height, width, stack * channels]."""
    (height, width, channels), stack = shape, states.shape[2]
    by_frame = tf.transpose(tf.reshape(states[:, span], [-1, height, width, channels, stack]), [0, 1, 2, 4, 3])
    return tf.reshape(by_frame, [-1, height, width, stack * channels])


def ones_for(x: Any) -> Any:
    """A column with as many rows."""
    return tf.ones((tf.shape(x)[0], 1))


def one_hot(x: Any, choices: int) -> Any:
    """All zeros for a number that is none of the choices."""
    return floats(tf.cast(x, tf.int32)[..., None] == np.arange(choices, dtype=np.int32))


def rows_of(table: np.ndarray, numbers: Any) -> Any:
    return tf.gather(table, tf.cast(numbers, tf.int32))


def marks(x: Any, count: int) -> Any:
    """How far each number has come from 0 to 1, from 1 to 2, and so on."""
    return tf.clip_by_value(x[..., None] - np.arange(count, dtype=np.float32), 0, 1)


def symlog(x: Any) -> Any:
    return tf.sign(x) * tf.math.log1p(tf.abs(x))


def normalised(x: Any) -> Any:
    """Layer norm, without parameters of its own."""
    return _unit_size(x - tf.reduce_mean(x, axis=-1, keepdims=True))


def recurrence(written: Any, candidates: Any, stored: Any, restarts: Any) -> Any:
    """h[t] = (1 - written[t]) h[t - 1] + written[t] candidates[t] along the second axis, in log2(length) vector steps.

    At a restart, `stored` stands for the state before.
    """
    left, restarts = 1 - written, restarts[:, :, None]
    kept, added = left * (1 - restarts), written * candidates + left * (restarts * stored)
    for lag in (2**power for power in range((added.shape[1] - 1).bit_length())):
        earlier = [[0, 0], [lag, 0], [0, 0]]
        added += kept * tf.pad(added[:, :-lag], earlier)
        kept *= tf.pad(kept[:, :-lag], earlier)
    return added


def affine(x: Any, kernel: Any, bias: Any) -> Any:
    return tf.reshape(tf.reshape(x, [-1, x.shape[-1]]) @ kernel + bias, [-1, *x.shape[1:-1], kernel.shape[1]])


def affine_by_head(x: Any, kernel: Any, bias: Any, heads: Any) -> Any:
    every_head = tf.einsum("bi,hiu->bhu", x, kernel) + bias
    return tf.reduce_sum(every_head * tf.one_hot(heads, kernel.shape[0])[:, :, None], axis=1)


def read_patches(pixels: Any, side: int, layers: Sequence[tuple[Any, Any]]) -> Any:
    """Each whole square of that side as one cell, with bytes taken from -1 to 1. Layers after the first `halve`."""
    x = affine(floats(_patches(pixels, side)) / 127.5 - 1, *layers[0])
    for layer in layers[1:]:
        x = halve(x, *layer)
    return x


def halve(x: Any, kernel: Any, bias: Any) -> Any:
    """A ReLU, and then each 2x2 cells as one. An odd side is filled up with zeros."""
    return affine(
        _patches(tf.pad(relu(x), [[0, 0], [0, x.shape[1] % 2], [0, x.shape[2] % 2], [0, 0]]), 2), kernel, bias
    )


def convolution(x: Any, kernel: Any, bias: Any, stride: int, padded: bool) -> Any:
    """Of bytes, taken from 0 to 1, or of an earlier convolution's ReLU. `bias` may be None."""
    y = tf.nn.conv2d(floats(x) / 255 if x.dtype == tf.uint8 else relu(x), kernel, stride, "SAME" if padded else "VALID")
    return y if bias is None else y + bias


def residual(x: Any, scale: Any, shift: Any, kernel: Any, bias: Any) -> Any:
    """A grid plus a 3x3 convolution of its gated cells."""
    return x + (tf.nn.conv2d(_gated(x, scale, shift), tf.reshape(kernel, [3, 3, x.shape[3], -1]), 1, "SAME") + bias)


def summary(x: Any, scale: Any, shift: Any, kernel: Any, bias: Any) -> Any:
    """A grid's gated cells as a row: each one through the layer, and then the largest value of each channel."""
    x = _gated(x, scale, shift)
    views = tf.reshape(affine(x, kernel, bias), [-1, x.shape[1] * x.shape[2] * kernel.shape[1]])
    return tf.concat([views, tf.reduce_max(x, axis=[1, 2])], axis=1)


def factor_noise(rows: Any, sizes: list[int], seed: Any, first_row: int, layer: str) -> Any:
    """A noisy layer's factors for each of `rows`."""

    def mix(bits: Any, mixer: int) -> Any:
        return tf.bitwise.bitwise_xor(bits, tf.bitwise.right_shift(bits, 16)) * tf.constant(mixer, tf.uint32)

    bits = tf.cast(tf.range(tf.shape(rows)[0] * sum(sizes)) + first_row * sum(sizes), tf.uint32)
    seed = tf.cast(tf.bitwise.bitwise_xor(seed, salt_of(layer)), tf.uint32)
    bits = mix(mix(mix(bits + seed[0], MIXERS[0]) + seed[1], MIXERS[1]), MIXERS[0])
    values = tf.gather(VALUES, tf.cast(tf.bitwise.right_shift(bits, SHIFT), tf.int32))
    return tf.split(tf.reshape(values, [-1, sum(sizes)]), sizes, axis=1)


def _patches(x: Any, side: int) -> Any:
    """A strided convolution's gradient takes XLA several times as long."""
    rows, columns, channels = x.shape[1] // side, x.shape[2] // side, x.shape[3]
    x = tf.reshape(x[:, : rows * side, : columns * side], [-1, rows, side, columns, side * channels])
    return tf.reshape(tf.transpose(x, [0, 1, 3, 2, 4]), [-1, rows, columns, side * side * channels])


def _gated(x: Any, scale: Any, shift: Any) -> Any:
    """A grid's cells under RMS norm, which takes half the time of layer norm, their row's gate and a ReLU."""
    return relu(_unit_size(x) * (1 + scale[:, None, None]) + shift[:, None, None])


def _unit_size(x: Any) -> Any:
    return x * tf.math.rsqrt(tf.reduce_mean(x**2, axis=-1, keepdims=True) + EPSILON)
