"""A picture's first two layers as one: its patches to cells, a ReLU, and each 2x2 cells to one.

The cells would be a network's largest array. Working them out again for the gradient is quicker than keeping them.
"""

from functools import cache

import numpy as np

from forger.networks.cpu_kernels.convolutions import Window, paste_picture, window
from forger.networks.cpu_kernels.matrices import add_rows, multiples
from forger.networks.cpu_kernels.product import ZERO, add_product, compiled, empty, product, repeated, zeros
from forger.networks.cpu_kernels.sums import ROWS, Layer, sums_for


@cache
def patch_window(shape: tuple[int, ...], side: int, in_fours: bool) -> Window:
    """`in_fours` puts the cells in the order that the second layer reads them."""
    view = window(shape, (shape[0] // side, shape[1] // side), side, side, scale=1 / 127.5, offset=-1)
    if not in_fours:
        return view
    return view._replace(corners=view.corners.reshape(view.rows // 2, 2, -1, 2).swapaxes(1, 2).ravel())


@compiled
def read_and_halve(images: np.ndarray, view: Window, first: Layer, second: Layer) -> np.ndarray:
    """With a row for each 2x2 cells."""
    canvas, count, width = zeros(view.height, view.width), len(view.corners) // 4, len(first[1])
    cells, out = empty(4 * count, width), empty(len(images) * count, width)
    rows, terms, biases = multiples(count, 4 * width), multiples(4 * width, 1), repeated(second[1], count)
    for number in range(len(images)):
        _read(np.ascontiguousarray(images[number]), view, first, canvas, cells)
        product(cells.ravel(), rows, terms, second[0], biases, out[number * count :])
    return out


@compiled
def gradients(
    images: np.ndarray, view: Window, first: Layer, transposed: np.ndarray, upstream: np.ndarray
) -> tuple[Layer, Layer]:
    """The sums of both layers. `transposed` is the second kernel's transpose."""
    canvas, count, width = zeros(view.height, view.width), len(view.corners) // 4, len(first[1])
    cells, back, nothing = empty(4 * count, width), empty(count, 4 * width), repeated(zeros(1, 4 * width)[0], count)
    of_first, of_second = sums_for(len(images), len(view.patch), width), sums_for(len(images), 4 * width, width)
    fours, inputs = multiples(count, 4 * width), multiples(4 * width, 1)
    rows, outputs, values, of_cells = multiples(count, width), multiples(width, 1), cells.ravel(), back.ravel()
    for number in range(len(images)):
        own, group = upstream[number * count : (number + 1) * count], number // ROWS
        _read(np.ascontiguousarray(images[number]), view, first, canvas, cells)
        add_product(values, inputs, fours, own, of_second[0][group])
        add_rows(own, of_second[1][group])
        product(own.ravel(), rows, outputs, transposed, nothing, back)
        for i in range(len(values)):
            value = of_cells[i]
            of_cells[i] = value if values[i] > ZERO else ZERO
        add_product(canvas.ravel(), view.patch, view.corners, back.reshape(-1, width), of_first[0][group])
        add_rows(back.reshape(-1, width), of_first[1][group])
    return of_first, of_second


@compiled
def _read(image: np.ndarray, view: Window, layer: Layer, canvas: np.ndarray, cells: np.ndarray) -> None:
    paste_picture(image, view, canvas)
    product(canvas.ravel(), view.corners, view.patch, layer[0], repeated(layer[1], len(cells)), cells)
    values = cells.ravel()
    for i in range(len(values)):
        values[i] = ZERO if values[i] < ZERO else values[i]
