"""What is done to each cell of a grid, in one pass where NumPy would take several. `x` is [rows, cells, channels]."""

import numpy as np

from forger.io.compiling import compiler
from forger.networks.cpu_kernels.product import SOURCES, ZERO, empty

_compiled = compiler(SOURCES, nogil=True, error_model="numpy", fastmath={"contract", "arcp", "reassoc", "nsz"})
_ONE = np.float32(1)


@_compiled
def gated(x: np.ndarray, scale: np.ndarray, shift: np.ndarray, epsilon: float) -> tuple[np.ndarray, np.ndarray]:
    """The result, and what each cell was multiplied by to bring it to unit size."""
    out, factors, channels = _like(x), np.empty(x.shape[:2], np.float32), x.shape[2]
    for row in range(len(x)):
        for cell in range(x.shape[1]):
            squares = ZERO
            for i in range(channels):
                squares += x[row, cell, i] * x[row, cell, i]
            factors[row, cell] = _ONE / np.sqrt(squares / np.float32(channels) + np.float32(epsilon))
        for cell in range(x.shape[1]):
            factor = factors[row, cell]
            for i in range(channels):
                value = x[row, cell, i] * factor * (_ONE + scale[row, i]) + shift[row, i]
                out[row, cell, i] = ZERO if value < ZERO else value
    return out, factors


@_compiled
def gated_gradients(
    x: np.ndarray, scale: np.ndarray, out: np.ndarray, factors: np.ndarray, upstream: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of `x`, the scale and the shift."""
    of_x, of_scale, of_shift, channels = _like(x), np.zeros_like(scale), np.zeros_like(scale), x.shape[2]
    for row in range(len(x)):
        for cell in range(x.shape[1]):
            factor, along = factors[row, cell], ZERO
            for i in range(channels):
                own = upstream[row, cell, i]
                own = own if out[row, cell, i] > ZERO else ZERO
                of_shift[row, i] += own
                of_scale[row, i] += own * x[row, cell, i] * factor
                of_x[row, cell, i] = own = own * (_ONE + scale[row, i])
                along += own * x[row, cell, i]
            along *= factor * factor / np.float32(channels)
            for i in range(channels):
                of_x[row, cell, i] = factor * (of_x[row, cell, i] - along * x[row, cell, i])
    return of_x, of_scale, of_shift


@_compiled
def largest(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each channel's largest value, and the first cell that has it."""
    most, cells = x[:, 0].copy(), np.zeros((len(x), x.shape[2]), np.int32)
    for row in range(len(x)):
        for cell in range(1, x.shape[1]):
            for i in range(x.shape[2]):
                value, before, place = x[row, cell, i], most[row, i], cells[row, i]
                most[row, i] = value if value > before else before
                cells[row, i] = np.int32(cell) if value > before else place
    return most, cells


@_compiled
def _like(x: np.ndarray) -> np.ndarray:
    return empty(len(x), x[0].size).reshape(x.shape)
