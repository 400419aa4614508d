"""Layers, their gradients and Adam. Each works through its data in pieces that stay in the cache."""

from typing import NamedTuple

import numpy as np

from forger.networks.cpu_kernels.product import WIDTH, add_product, compiled, widened, zeros
from forger.networks.noise import MIXERS, SHIFT, VALUES

_TERMS_AT_ONCE, _ROWS_AT_ONCE, _FEW_ROWS = 48, 12, 4
_ZERO = np.float32(0)  # a plain 0 would make a choice between the two a float64


class Adam(NamedTuple):
    """One AdamW step's numbers. `l2` weighs the squared parameter in the loss."""

    rate: float
    mean_correction: float
    variance_correction: float
    beta1: float
    beta2: float
    epsilon: float
    weight_decay: float
    l2: float


@compiled
def convolve(images: np.ndarray, kernel: np.ndarray, bias: np.ndarray, stride: int, pad: int) -> np.ndarray:
    """With a ReLU. `images` are square, and `kernel` is widened, with a row for each value of a patch."""
    canvas, corners, patch, side = _geometry(images.shape, len(kernel), stride, pad)
    sums, biases = zeros(side * side, len(bias)), _tiled(bias, side * side)
    out, flat = np.empty((len(images), len(biases)), np.float32), sums.ravel()
    for i in range(len(flat)):
        flat[i] = biases[i]
    for number in range(len(images)):
        _paste(images[number], canvas, pad)
        add_product(canvas.ravel(), corners, patch, kernel, sums)
        own = out[number]
        for i in range(len(flat)):
            own[i] = _ZERO if flat[i] < _ZERO else flat[i]
            flat[i] = biases[i]
    return out.reshape(len(images), side, side, len(bias))


@compiled
def convolve_thrice(images: np.ndarray, kernels: tuple, biases: tuple, strides: tuple, pads: tuple) -> tuple:
    """In one call, so that a thread needn't wait for Python's lock in between."""
    first = convolve(images, kernels[0], biases[0], strides[0], pads[0])
    second = convolve(first, kernels[1], biases[1], strides[1], pads[1])
    return first, second, convolve(second, kernels[2], biases[2], strides[2], pads[2])


@compiled
def kernel_gradient(images: np.ndarray, upstream: np.ndarray, patch_size: int, stride: int, pad: int) -> np.ndarray:
    """`upstream` is the gradient of the convolution's output, before its ReLU."""
    canvas, corners, patch, _ = _geometry(images.shape, patch_size, stride, pad)
    gradient = zeros(patch_size, upstream.shape[3])
    for number in range(len(images)):
        _paste(images[number], canvas, pad)
        add_product(canvas.ravel(), patch, corners, upstream[number].reshape(len(corners), -1), gradient)
    return gradient


@compiled
def image_gradient(
    images: np.ndarray, upstream: np.ndarray, transposed: np.ndarray, stride: int, pad: int
) -> np.ndarray:
    """The gradient of `images`, before the ReLU that they came from."""
    canvas, corners, patch, _ = _geometry(images.shape, transposed.shape[1], stride, pad)
    side, channels, filters = images.shape[1], images.shape[3], upstream.shape[3]
    run = round((len(patch) / channels) ** 0.5) * channels
    rows, terms = np.arange(len(corners)) * filters, np.arange(filters)
    patches, flat = zeros(len(corners), len(patch)), canvas.ravel()
    out = zeros(len(images) * side, side * channels)
    for number in range(len(images)):
        patches[:], flat[:] = 0, 0
        add_product(upstream[number].ravel(), rows, terms, transposed, patches)
        for place in range(len(corners)):
            for start in range(0, len(patch), run):
                target, source = flat[corners[place] + patch[start] :], patches[place, start:]
                for i in range(run):
                    target[i] += source[i]
        for y in range(side):
            row, seen, source = out[number * side + y], images[number, y].ravel(), canvas[pad + y, pad * channels :]
            for i in range(len(row)):
                row[i] = source[i] if seen[i] > _ZERO else _ZERO
    return out.reshape(images.shape)


@compiled
def affine(x: np.ndarray, kernel: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """Only as many columns are worked out as `bias` has."""
    if len(x) < _FEW_ROWS:
        # Reading the kernel is all the work, and after a ReLU half of its rows are multiplied by zero.
        out = zeros(len(x), len(bias))
        for number in range(len(x)):
            row = out[number]
            for term in np.flatnonzero(x[number]):
                factor, weights = x[number, term], kernel[term]
                for column in range(len(row)):
                    row[column] += factor * weights[column]
    else:
        # A little longer than they need be, rows don't all fall on the same sets of the cache.
        width, terms = -(-len(bias) // WIDTH) * WIDTH, _active_columns(x)
        left, out, block = zeros(len(x), x.shape[1] + 16), zeros(len(x), width + 16), zeros(_TERMS_AT_ONCE, width + 16)
        _paste(x.reshape(len(x), -1, 1), left, 0)
        rows = np.arange(len(x)) * left.shape[1]
        for start in range(0, len(terms), _TERMS_AT_ONCE):
            some = terms[start : start + _TERMS_AT_ONCE]
            for row in range(len(some)):
                source, target = kernel[some[row]], block[row]
                for column in range(len(bias)):
                    target[column] = source[column]
            add_product(left.ravel(), rows, some, block, out[:, :width])
    result = np.empty((len(x), len(bias)), np.float32)
    for number in range(len(x)):
        for column in range(len(bias)):
            result[number, column] = out[number, column] + bias[column]
    return result


@compiled
def learn_affine(
    x: np.ndarray, upstream: np.ndarray, tensors: tuple[np.ndarray, ...], adam: Adam, start: int, stop: int
) -> np.ndarray:
    """Step rows `start` to `stop` of a kernel, and return the gradient of those columns of `x` that aren't zero.

    `tensors` are as for `step`, and the kernel has a multiple of WIDTH columns. Its gradient never leaves the cache.
    """
    kernel, mean, variance, updated = tensors
    units, batch = upstream.shape[1], np.arange(len(x)) * x.shape[1]
    right, transposed, terms = zeros(len(x), units + 16), widened(upstream.T), np.arange(units)
    _paste(upstream.reshape(len(x), -1, 1), right, 0)
    gradient, back = zeros(_ROWS_AT_ONCE + 1, units), zeros(_ROWS_AT_ONCE, transposed.shape[1])
    out, active, row = zeros(len(x), stop - start), _active_columns(x), start
    active = active[(active >= start) & (active < stop)]
    for first in range(0, len(active) + 1, _ROWS_AT_ONCE):
        rows = active[first : first + _ROWS_AT_ONCE]
        gradient[:], back[:] = 0, 0
        add_product(x.ravel(), rows, batch, right, gradient)
        add_product(kernel, rows * units, terms, transposed, back)
        place, end = 0, rows[-1] + 1 if len(rows) == _ROWS_AT_ONCE else stop
        while row < end:
            own, is_active = slice(row * units, (row + 1) * units), place < len(rows) and rows[place] == row
            step(gradient[place if is_active else -1], (kernel[own], mean[own], variance[own], updated[own]), adam)
            if is_active:
                for number in range(len(x)):
                    out[number, row - start] = back[place, number]
                place += 1
            row += 1
    return out


@compiled
def step(gradient: np.ndarray, tensors: tuple[np.ndarray, ...], adam: Adam) -> None:
    """`tensors` are a parameter, its running mean and variance, which change in place, and room for the result."""
    parameter, mean, variance, updated = tensors
    one, l2, decay = np.float32(1), np.float32(2 * adam.l2), np.float32(1 - adam.rate * adam.weight_decay)
    beta1, beta2, epsilon = np.float32(adam.beta1), np.float32(adam.beta2), np.float32(adam.epsilon)
    rate, scale = np.float32(adam.rate / adam.mean_correction), np.float32(1 / adam.variance_correction)
    tiny = np.float32(1e-15)  # keeps every term a normal number: subnormal ones slow a processor down many times
    for i in range(len(parameter)):
        g = gradient[i] + l2 * parameter[i]
        g = tiny if abs(g) < tiny else g
        m, v = beta1 * mean[i] + (one - beta1) * g, beta2 * variance[i] + (one - beta2) * g * g
        value = decay * parameter[i] - rate * m / (np.sqrt(v * scale) + epsilon)
        mean[i], variance[i] = m, v
        updated[i] = _ZERO if abs(value) < tiny else value


@compiled
def column_sums(matrix: np.ndarray) -> np.ndarray:
    sums = np.zeros(matrix.shape[1], np.float32)
    for row in range(len(matrix)):
        for column in range(len(sums)):
            sums[column] += matrix[row, column]
    return sums


@compiled
def noise(rows: int, columns: int, seed: np.ndarray) -> np.ndarray:
    """What `layers.factor_noise` gives."""
    out, seeds = np.empty(rows * columns, np.float32), (np.uint32(seed[0]), np.uint32(seed[1]))
    for i in range(len(out)):
        bits = np.uint32(i)
        for part in range(2):
            bits = np.uint32(bits + seeds[part])
            bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(16))) * np.uint32(MIXERS[part]))
        bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(16))) * np.uint32(MIXERS[0]))
        out[i] = VALUES[bits >> np.uint32(SHIFT)]
    return out.reshape(rows, columns)


@compiled
def _active_columns(x: np.ndarray) -> np.ndarray:
    """After a ReLU, many are zero for a whole batch, and so add nothing to any product."""
    sizes = np.zeros(x.shape[1], np.float32)
    for row in range(len(x)):
        for column in range(len(sizes)):
            sizes[column] += abs(x[row, column])
    return np.flatnonzero(sizes)


@compiled
def _geometry(shape: tuple[int, ...], patch_size: int, stride: int, pad: int) -> tuple:
    """A padded canvas for one image, where each patch starts, its values from there, and the output's side.

    The side is made even. Unpadded, the first layer's would be 15, of which the second reads only 14.
    """
    padded, channels = shape[1] + 2 * pad, shape[3]
    size = round((patch_size / channels) ** 0.5)
    side, width = ((padded - size) // stride + 1) // 2 * 2, padded * channels
    corners = _grid(side, stride * width, side, stride * channels)
    return zeros(padded, width), corners, _grid(size, width, size * channels, 1), side


@compiled
def _grid(rows: int, down: int, columns: int, across: int) -> np.ndarray:
    out = np.empty((rows, columns), np.int64)
    for y in range(rows):
        for x in range(columns):
            out[y, x] = y * down + x * across
    return out.ravel()


@compiled
def _tiled(values: np.ndarray, times: int) -> np.ndarray:
    out = np.empty((times, len(values)), np.float32)
    for row in range(times):
        for column in range(len(values)):
            out[row, column] = values[column]
    return out.ravel()


@compiled
def _paste(image: np.ndarray, canvas: np.ndarray, pad: int) -> None:
    for y in range(len(image)):
        source, target = image[y].ravel(), canvas[pad + y, pad * image.shape[2] :]
        for x in range(len(source)):
            target[x] = source[x]
