"""`networks.ops` on NumPy arrays. `tensor_ops.py` says what each one computes."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from forger.networks.cpu_kernels import cells, convolutions
from forger.networks.cpu_kernels.matrices import add_affine_gradients, add_gradients_by_head, matmul, matmul_by_head
from forger.networks.cpu_kernels.product import widened
from forger.networks.cpu_kernels.tape import Traced, plain, recorded
from forger.networks.ops import EPSILON

_packed = np.ascontiguousarray

# These are for observations and Q values, and take no gradient.
tanh, minimum = np.tanh, np.minimum
row_max, row_mean = (partial(reduce, axis=1, keepdims=True) for reduce in (np.maximum.reduce, np.mean))


def floats(x: np.ndarray) -> np.ndarray:
    return x.astype(np.float32)


def floats_from_bytes(quartets: np.ndarray) -> np.ndarray:
    return _packed(quartets).view("<f4")[..., 0]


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
    return recorded(y, [x], lambda g: [g * (y > 0)])


def sigmoid(x: Any) -> Any:
    y = 1 / (1 + np.exp(np.minimum(-plain(x), 80)))
    return recorded(y, [x], lambda g: [g * y * (1 - y)])


def normalised(x: Any) -> Any:
    def mean(x: np.ndarray) -> np.ndarray:
        return np.add.reduce(x, -1, keepdims=True) / x.shape[-1]

    y = plain(x) - mean(plain(x))
    y *= (factor := (mean(y * y) + EPSILON) ** -0.5)
    return recorded(y, [x], lambda g: [factor * (g - mean(g) - y * mean(g * y))])


def gated(x: Any, scale: Any, shift: Any) -> Any:
    flat, own = _packed(plain(x)).reshape(x.shape[0], -1, x.shape[3]), _packed(plain(scale))
    y, factors = cells.gated(flat, own, _packed(plain(shift)), EPSILON)

    def backward(upstream: np.ndarray) -> list[np.ndarray]:
        of_x, *others = cells.gated_gradients(flat, own, y, factors, _packed(upstream).reshape(flat.shape))
        return [of_x.reshape(x.shape), *others]

    return recorded(y.reshape(x.shape), [x, scale, shift], backward)


def largest_of_cells(x: Any) -> Any:
    most, places = cells.largest(flat := _packed(plain(x)).reshape(x.shape[0], -1, x.shape[3]))

    def backward(upstream: np.ndarray) -> list[np.ndarray]:
        whole = np.zeros(flat.shape, np.float32)
        np.put_along_axis(whole, places[:, None], upstream[:, None], 1)
        return [whole.reshape(x.shape)]

    return recorded(most, [x], backward)


def recurrence(kept: Any, added: Any) -> Any:
    factors, states = plain(kept), plain(added).copy()
    for step in range(1, states.shape[1]):
        states[:, step] += factors[:, step] * states[:, step - 1]

    def backward(upstream: np.ndarray) -> list[np.ndarray]:
        of_added, of_kept = upstream.copy(), np.zeros_like(states)
        for step in reversed(range(1, states.shape[1])):
            of_added[:, step - 1] += factors[:, step] * of_added[:, step]
        of_kept[:, 1:] = of_added[:, 1:] * states[:, :-1]
        return [of_kept, of_added]

    return recorded(states, [kept, added], backward)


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


def read_patches(pixels: np.ndarray, side: int, kernel: Any, bias: Any) -> Any:
    sides = pixels.shape[1] // side, pixels.shape[2] // side
    view = convolutions.window(pixels.shape[1:], sides, side, side, scale=1 / 127.5, offset=-1)
    return _convolution(pixels, view, kernel, bias, None)


def halve(x: Any, kernel: Any, bias: Any) -> Any:
    view = convolutions.window(x.shape[1:], (-(-x.shape[1] // 2), -(-x.shape[2] // 2)), 2, 2, floor=0)

    def back(upstream: np.ndarray) -> np.ndarray:
        return convolutions.image_gradient(x.value, view, upstream, widened(_packed(kernel.value.T)))

    return _convolution(x, view, kernel, bias, back)


def convolve(x: Any, kernel: Any, bias: Any) -> Any:
    view, width = convolutions.window(x.shape[1:], x.shape[1:3], 3, 1, pad=1), x.shape[3]

    def back(upstream: np.ndarray) -> np.ndarray:
        flipped = kernel.value.reshape(9, width, width)[::-1].mT.reshape(-1, width)
        return convolutions.convolve(upstream, view, widened(_packed(flipped)), np.zeros(width, np.float32))

    return _convolution(x, view, kernel, bias, back)


def _convolution(x: Any, view: convolutions.Window, kernel: Any, bias: Any, back: Any) -> Any:
    images = _packed(plain(x))

    def backward(upstream: np.ndarray) -> list[Any]:
        kernel.adders.append(partial(convolutions.add_gradients, images, view, upstream := _packed(upstream)))
        return [back and back(upstream)]

    return recorded(convolutions.convolve(images, view, widened(plain(kernel)), plain(bias)), [x, kernel], backward)
