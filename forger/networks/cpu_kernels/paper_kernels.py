"""The dense layers of the paper's networks, whose kernels are far larger than their batches."""

import numpy as np

from forger.networks.cpu_kernels.adam import Adam, step
from forger.networks.cpu_kernels.convolutions import convolve
from forger.networks.cpu_kernels.product import WIDTH, add_product, compiled, paste, product, repeated, zeros
from forger.networks.cpu_kernels.transposing import transpose
from forger.networks.noise import MIXERS, SHIFT, VALUES

_TERMS_AT_ONCE, _ROWS_AT_ONCE, _FEW_ROWS = 48, 24, 4


@compiled
def convolve_thrice(images: np.ndarray, views: tuple, kernels: tuple, biases: tuple) -> tuple:
    """In one call, so that a thread needn't wait for Python's lock in between. The last ReLU is left to the caller."""
    first = convolve(images, views[0], kernels[0], biases[0])
    second = convolve(first, views[1], kernels[1], biases[1])
    return first, second, convolve(second, views[2], kernels[2], biases[2])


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
        paste(x, left)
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
    units, batch = upstream.shape[1], np.arange(len(x))
    # Turned or padded, rows don't all fall on the same sets of the cache.
    left, right = zeros(stop - start, len(x)), zeros(len(x), units + 16)
    transposed, terms = zeros(units, -(-len(x) // WIDTH) * WIDTH), np.arange(units)
    transpose(x[:, start:stop], left)
    transpose(upstream, transposed)
    paste(upstream, right)
    gradient, back = zeros(_ROWS_AT_ONCE + 1, units + 16), zeros(_ROWS_AT_ONCE, transposed.shape[1])
    nothing = repeated(zeros(1, max(units, back.shape[1]))[0], _ROWS_AT_ONCE)
    out, active, row = zeros(len(x), stop - start), _active_columns(x), start
    active = active[(active >= start) & (active < stop)]
    for first in range(0, len(active) + 1, _ROWS_AT_ONCE):
        rows = active[first : first + _ROWS_AT_ONCE]
        product(left.ravel(), (rows - start) * len(x), batch, right, nothing, gradient[:, :units])
        product(kernel, rows * units, terms, transposed, nothing, back)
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
def noise(rows: int, columns: int, seed: np.ndarray) -> np.ndarray:
    """What `tensor_ops.factor_noise` gives, side by side."""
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
