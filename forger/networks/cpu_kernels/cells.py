"""What is done to each cell of a grid, in one pass where NumPy would take several."""

import numpy as np

from forger.networks.cpu_kernels.product import ONE, ZERO, compiled, empty_like, reordering
from forger.networks.ops import EPSILON


@reordering
def gated(grids: np.ndarray, scale: np.ndarray, shift: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The result, and what each cell was multiplied by to bring it to unit size."""
    x, channels = _by_cell(grids), grids.shape[3]
    out, factors = empty_like(x), np.empty(x.shape[:2], np.float32)
    for row in range(len(x)):
        for cell in range(x.shape[1]):
            squares = ZERO
            for i in range(channels):
                squares += x[row, cell, i] * x[row, cell, i]
            factors[row, cell] = squares
        for cell in range(x.shape[1]):
            factors[row, cell] = ONE / np.sqrt(factors[row, cell] / np.float32(channels) + np.float32(EPSILON))
        for cell in range(x.shape[1]):
            factor = factors[row, cell]
            for i in range(channels):
                value = x[row, cell, i] * factor * (ONE + scale[row, i]) + shift[row, i]
                out[row, cell, i] = ZERO if value < ZERO else value
    return out.reshape(grids.shape), factors


@reordering
def gated_gradients(
    grids: np.ndarray,
    scale: np.ndarray,
    result: np.ndarray,
    factors: np.ndarray,
    of_result: np.ndarray,
    of_grids: np.ndarray,
    of_scale: np.ndarray,
    of_shift: np.ndarray,
) -> None:
    """It fills in `of_grids`, and adds to the last two."""
    x, out, upstream, of_x = _by_cell(grids), _by_cell(result), _by_cell(of_result), _by_cell(of_grids)
    channels = x.shape[2]
    for row in range(len(x)):
        for cell in range(x.shape[1]):
            factor, along = factors[row, cell], ZERO
            for i in range(channels):
                own = upstream[row, cell, i]
                own = own if out[row, cell, i] > ZERO else ZERO
                of_shift[row, i] += own
                of_scale[row, i] += own * x[row, cell, i] * factor
                of_x[row, cell, i] = own = own * (ONE + scale[row, i])
                along += own * x[row, cell, i]
            along *= factor * factor / np.float32(channels)
            for i in range(channels):
                of_x[row, cell, i] = factor * (of_x[row, cell, i] - along * x[row, cell, i])


@compiled
def find_largest(x: np.ndarray, most: np.ndarray, cells: np.ndarray) -> None:
    """For [cells, channels]: each channel's largest value, and the first cell that has it. `cells` start at 0."""
    for i in range(x.shape[1]):
        most[i] = x[0, i]
    for cell in range(1, len(x)):
        for i in range(x.shape[1]):
            value, before, place = x[cell, i], most[i], cells[i]
            most[i] = value if value > before else before
            cells[i] = np.int32(cell) if value > before else place


@compiled
def _by_cell(grids: np.ndarray) -> np.ndarray:
    return grids.reshape(len(grids), -1, grids.shape[3])
