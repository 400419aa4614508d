"""The layers over a grid's cells, a few rows at a time, so that what lies between their steps stays in the cache.

`gate` is a scale and a shift, and `x` is [rows, height, width, channels].
"""

import numpy as np

from forger.networks.cpu_kernels import cells
from forger.networks.cpu_kernels.convolutions import Window, add_gradients, convolve
from forger.networks.cpu_kernels.matrices import add_affine_gradients, compiled_matmul
from forger.networks.cpu_kernels.product import compiled, empty, empty_like, zeros
from forger.networks.cpu_kernels.sums import ROWS, Layer, sums_for

Gate = tuple[np.ndarray, np.ndarray]
Gradients = tuple[np.ndarray, Gate, Layer]  # of `x`, of the gate, and the layer's sums


@compiled
def residual(x: np.ndarray, gate: Gate, view: Window, layer: Layer) -> np.ndarray:
    out = empty_like(x)
    for start in range(0, len(x), ROWS):
        own = slice(start, start + ROWS)
        y, _ = cells.gated(x[own], gate[0][own], gate[1][own])
        _add(x[own], convolve(y, view, *layer), out[own])
    return out


@compiled
def residual_gradients(x: np.ndarray, gate: Gate, view: Window, flipped: np.ndarray, upstream: np.ndarray) -> Gradients:
    """`flipped` is the kernel that takes a gradient back."""
    of_x, of_gate, width = empty_like(x), (zeros(*gate[0].shape), zeros(*gate[0].shape)), x.shape[3]
    sums, back = sums_for(len(x), len(view.patch), width), empty_like(x[:ROWS])
    for group, start in enumerate(range(0, len(x), ROWS)):
        own = slice(start, start + ROWS)
        y, factors = cells.gated(x[own], gate[0][own], gate[1][own])
        add_gradients(y, view, upstream[own], sums[0][group], sums[1][group])
        of_y = convolve(upstream[own], view, flipped, zeros(1, width)[0])
        cells.gated_gradients(x[own], gate[0][own], y, factors, of_y, back, of_gate[0][own], of_gate[1][own])
        _add(upstream[own], back, of_x[own])
    return of_x, of_gate, sums


@compiled
def summary(x: np.ndarray, gate: Gate, layer: Layer) -> tuple[np.ndarray, np.ndarray]:
    """The result, and the cell that each channel is largest in."""
    width, no = x.shape[3], np.bool_(False)
    narrow, places = x[0].size // width * len(layer[1]), np.zeros((len(x), width), np.int32)
    out = empty(len(x), narrow + width)
    for start in range(0, len(x), ROWS):
        own = slice(start, start + ROWS)
        y, _ = cells.gated(x[own], gate[0][own], gate[1][own])
        views = compiled_matmul(y.reshape(-1, width), no, layer[0], no, layer[1]).reshape(len(y), narrow)
        for row in range(len(y)):
            for i in range(narrow):
                out[start + row, i] = views[row, i]
            cells.find_largest(y[row].reshape(-1, width), out[start + row, narrow:], places[start + row])
    return out, places


@compiled
def summary_gradients(
    x: np.ndarray, gate: Gate, kernel: np.ndarray, places: np.ndarray, upstream: np.ndarray
) -> Gradients:
    of_x, of_gate, no = empty_like(x), (zeros(*gate[0].shape), zeros(*gate[0].shape)), np.bool_(False)
    (width, units), narrow = kernel.shape, upstream.shape[1] - x.shape[3]
    sums = sums_for(len(x), width, units)
    for group, start in enumerate(range(0, len(x), ROWS)):
        own = slice(start, start + ROWS)
        y, factors = cells.gated(x[own], gate[0][own], gate[1][own])
        of_views = empty(len(y), narrow)
        for row in range(len(y)):
            for i in range(narrow):
                of_views[row, i] = upstream[start + row, i]
        add_affine_gradients(y.reshape(-1, width), of_views.reshape(-1, units), sums[0][group], sums[1][group])
        of_y = compiled_matmul(of_views.reshape(-1, units), no, kernel, not no, np.empty(0, np.float32))
        for row, channel in np.ndindex(len(y), width):
            cell = row * (narrow // units) + places[start + row, channel]
            of_y[cell, channel] += upstream[start + row, narrow + channel]
        of_y_by_row = of_y.reshape(y.shape)
        cells.gated_gradients(
            x[own], gate[0][own], y, factors, of_y_by_row, of_x[own], of_gate[0][own], of_gate[1][own]
        )
    return of_x, of_gate, sums


@compiled
def _add(one: np.ndarray, other: np.ndarray, out: np.ndarray) -> None:
    left, right, total = one.ravel(), other.ravel(), out.ravel()
    for i in range(len(total)):
        total[i] = left[i] + right[i]
