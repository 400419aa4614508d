"""`networks.ops` on NumPy arrays. `tensor_ops.py` says what each one computes."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from forger.networks.cpu_kernels import convolutions, grids, patches, rows
from forger.networks.cpu_kernels.matrices import add_affine_gradients, add_gradients_by_head, matmul, matmul_by_head
from forger.networks.cpu_kernels.product import widened
from forger.networks.cpu_kernels.sums import ROWS, add_sums, sums_for
from forger.networks.cpu_kernels.tape import Traced, plain, recorded
from forger.networks.cpu_kernels.unzipping import unzipped
from forger.networks.noise import salt_of
from forger.networks.ops import EPSILON

_packed = np.ascontiguousarray

# These are for observations and Q values, and take no gradient.
tanh, minimum = np.tanh, np.minimum
row_max = partial(np.maximum.reduce, axis=1, keepdims=True)


def row_mean(x: np.ndarray) -> np.ndarray:
    return np.add.reduce(x, axis=1, keepdims=True) / x.shape[1]


def floats(x: np.ndarray) -> np.ndarray:
    return x.astype(np.float32)


def floats_from_bytes(quartets: np.ndarray) -> np.ndarray:
    return _packed(quartets).view("<f4")[..., 0]


def stacked_picture(states: np.ndarray, span: slice, shape: tuple[int, int, int]) -> np.ndarray:
    (height, width, channels), stack = shape, states.shape[2]
    flat = np.ascontiguousarray(states).reshape(len(states), -1)
    out = unzipped(flat, span.start * stack, height * width, (0,) * channels, (0,) * stack)
    return out.reshape(-1, height, width, stack * channels)


def ones_for(x: np.ndarray) -> np.ndarray:
    return np.ones((len(x), 1), np.float32)


def one_hot(x: np.ndarray, choices: int) -> np.ndarray:
    return floats(x.astype(np.int32)[..., None] == np.arange(choices, dtype=np.int32))


def rows_of(table: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    return table.take(numbers.astype(np.intp), 0)


def marks(x: np.ndarray, count: int) -> np.ndarray:
    return np.minimum(np.maximum(x[..., None] - np.arange(count, dtype=np.float32), 0), 1)


def symlog(x: np.ndarray) -> np.ndarray:
    return np.copysign(np.log1p(np.abs(x)), x)


def reshape(x: Any, shape: Sequence[int]) -> Any:
    return recorded(plain(x).reshape(shape), [x], lambda g: [g.reshape(x.shape)])


def concat(parts: Sequence[Any], axis: int) -> Any:
    whole = np.concatenate([*map(plain, parts)], axis)
    return recorded(whole, parts, lambda g: split(g, [part.shape[axis] for part in parts], axis))


def split(x: Any, sizes: int | Sequence[int], axis: int) -> list[Any]:
    ends = accumulate([x.shape[axis] // sizes] * sizes if isinstance(sizes, int) else sizes, initial=0)
    return [x[(*[slice(None)] * axis, slice(*span))] for span in pairwise(ends)]


def transpose(x: Any, axes: Sequence[int]) -> Any:
    return recorded(plain(x).transpose(axes), [x], lambda g: [g.transpose(np.argsort(axes))])


def relu(x: Any) -> Any:
    y = np.maximum(plain(x), 0)
    return recorded(y, [x], lambda g: [rows.where_positive(y.ravel(), g.ravel()).reshape(y.shape)])


def sigmoid(x: Any) -> Any:
    y = 1 / (1 + np.exp(np.minimum(-plain(x), 80)))
    return recorded(y, [x], lambda g: [g * y * (1 - y)])


def normalised(x: Any) -> Any:
    y, factors = rows.normalised(_packed(plain(x)), EPSILON)
    return recorded(y, [x], lambda g: [rows.normalised_gradient(y, factors, _packed(g))])


def recurrence(written: Any, candidates: Any, stored: np.ndarray, restarts: np.ndarray) -> Any:
    arrays = [_packed(plain(x), np.float32) for x in (written, candidates, stored, restarts)]
    states = rows.recurrence(*arrays)
    return recorded(states, [written, candidates], lambda g: rows.recurrence_gradients(*arrays, states, _packed(g)))


def matmul_each(left: Any, right: Any) -> Any:
    one, other = plain(left), plain(right)

    def backward(g: np.ndarray) -> list[Any]:
        return [isinstance(left, Traced) and g @ other.mT, isinstance(right, Traced) and one.mT @ g]

    return recorded(one @ other, [left, right], backward)


def affine(x: Any, kernel: Any, bias: Any) -> Any:
    matrix, flat = plain(kernel), _packed(plain(x)).reshape(-1, x.shape[-1])
    y = matmul(flat, matrix, plain(bias))

    def backward(upstream: np.ndarray) -> list[Any]:
        upstream = _packed(upstream).reshape(y.shape)
        kernel.adders.append(partial(add_affine_gradients, flat, upstream))
        return [isinstance(x, Traced) and matmul(upstream, matrix.T).reshape(x.shape)]

    return recorded(y.reshape(*x.shape[:-1], -1), [x, kernel], backward)


def affine_by_head(x: Any, kernel: Any, bias: Any, heads: np.ndarray) -> Any:
    flat, matrices, heads = _packed(plain(x)), plain(kernel), heads.astype(np.int32)

    def backward(upstream: np.ndarray) -> list[Any]:
        kernel.adders.append(partial(add_gradients_by_head, flat, upstream := _packed(upstream), heads))
        no_biases = np.zeros((len(matrices), 0), np.float32)
        return [isinstance(x, Traced) and matmul_by_head(upstream, matrices, True, no_biases, heads)]

    return recorded(matmul_by_head(flat, matrices, False, plain(bias), heads), [x, kernel], backward)


def read_patches(pixels: np.ndarray, side: int, layers: Sequence[tuple[Any, Any]]) -> Any:
    view = patches.patch_window(pixels.shape[1:], side)
    in_fours = len(layers) > 1 and not (view.rows % 2 or view.columns % 2)
    x = _read_and_halve(pixels, side, *layers[:2]) if in_fours else _convolution(pixels, view, *layers[0])
    for layer in layers[1 + in_fours :]:
        x = halve(x, *layer)
    return x


def _read_and_halve(pixels: np.ndarray, side: int, first: Any, second: Any) -> Any:
    layers = [(widened(plain(kernel)), plain(bias)) for kernel, bias in (first, second)]
    squares = patches.distinct_squares(pixels, side)
    y = patches.read_and_halve(squares, *layers).take(squares.places.ravel(), axis=0)

    def backward(upstream: np.ndarray) -> list[Any]:
        transposed = widened(_packed(second[0].value.T))
        both = patches.gradients(squares, layers[0], transposed, _packed(upstream).reshape(y.shape))
        for (kernel, _), sums in zip((first, second), both, strict=True):
            kernel.adders.append(partial(add_sums, sums))
        return []

    rows, columns = (length // (2 * side) for length in pixels.shape[1:3])
    return recorded(y.reshape(len(pixels), rows, columns, -1), [first[0]], backward)


def halve(x: Any, kernel: Any, bias: Any) -> Any:
    view = convolutions.window(x.shape[1:], (-(-x.shape[1] // 2), -(-x.shape[2] // 2)), 2, 2, floor=0)
    return _convolution(x, view, kernel, bias)


def convolution(x: Any, kernel: Any, bias: Any, stride: int, padded: bool) -> Any:
    """Padding is for square pictures."""
    size = len(plain(kernel))
    sides = tuple((side - (1 if padded else size)) // stride + 1 for side in x.shape[1:3])
    pad = max(0, (sides[0] - 1) * stride + size - x.shape[1]) // 2
    reading = {"scale": 1 / 255} if plain(x).dtype == np.uint8 else {"floor": 0}
    return _convolution(x, convolutions.window(x.shape[1:], sides, size, stride, pad, **reading), kernel, bias)


def factor_noise(x: Any, sizes: list[int], seed: np.ndarray, first_row: int, layer: str) -> list[np.ndarray]:
    factors = rows.noise(first_row * sum(sizes), x.shape[0] * sum(sizes), seed ^ salt_of(layer))
    return split(factors.reshape(-1, sum(sizes)), sizes, 1)


def residual(x: Any, scale: Any, shift: Any, kernel: Any, bias: Any) -> Any:
    view, width = convolutions.window(x.shape[1:], x.shape[1:3], 3, 1, pad=1), x.shape[3]
    grid, gate = _packed(plain(x)), (_packed(plain(scale)), _packed(plain(shift)))

    def backward(upstream: np.ndarray) -> list[Any]:
        flipped = widened(_packed(kernel.value.reshape(9, width, width)[::-1].mT.reshape(-1, width)))
        of_x, of_gate, sums = grids.residual_gradients(grid, gate, view, flipped, _packed(upstream))
        kernel.adders.append(partial(add_sums, sums))
        return [of_x, *of_gate]

    return recorded(
        grids.residual(grid, gate, view, (widened(plain(kernel)), plain(bias))), [x, scale, shift], backward
    )


def summary(x: Any, scale: Any, shift: Any, kernel: Any, bias: Any) -> Any:
    grid, gate = _packed(plain(x)), (_packed(plain(scale)), _packed(plain(shift)))
    y, places = grids.summary(grid, gate, (plain(kernel), plain(bias)))

    def backward(upstream: np.ndarray) -> list[Any]:
        of_x, of_gate, sums = grids.summary_gradients(grid, gate, kernel.value, places, _packed(upstream))
        kernel.adders.append(partial(add_sums, sums))
        return [of_x, *of_gate]

    return recorded(y, [x, scale, shift], backward)


def _convolution(x: Any, view: convolutions.Window, kernel: Any, bias: Any) -> Any:
    images, matrix = _packed(plain(x)), plain(kernel).reshape(len(view.patch), -1)
    biases = np.zeros(matrix.shape[1], np.float32) if bias is None else plain(bias)

    def backward(upstream: np.ndarray) -> list[Any]:
        upstream, sums = _packed(upstream), sums_for(len(images), *matrix.shape)
        for group, start in enumerate(range(0, len(images), ROWS)):
            own = slice(start, start + ROWS)
            convolutions.add_gradients(images[own], view, upstream[own], sums[0][group], sums[1][group])
        kernel.adders.append(partial(add_sums, sums))
        return [
            isinstance(x, Traced) and convolutions.image_gradient(images, view, upstream, widened(_packed(matrix.T)))
        ]

    return recorded(convolutions.convolve(images, view, widened(matrix), biases), [x, kernel], backward)
