"""A transposed copy, in squares that are turned in registers. LLVM's own loop moves one number at a time."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from forger.networks.cpu_kernels.product import WIDTH, compiled

_SIDE = WIDTH // 2  # the numbers in a register


@compiled
def transpose(source: np.ndarray, target: np.ndarray) -> None:
    """Into the top left of `target`. The rows of both are contiguous."""
    height, width = source.shape[0] // _SIDE * _SIDE, source.shape[1] // _SIDE * _SIDE
    for row in range(0, height, _SIDE):
        for column in range(0, width, _SIDE):
            _turn_square(source, target, row, column)
    for row in range(len(source)):
        for column in range(width if row < height else 0, source.shape[1]):
            target[column, row] = source[row, column]


@intrinsic
def _turn_square(_: Any, source: Any, target: Any, row: Any, column: Any) -> Any:
    def emit(context: Any, code: Any, signature: Any, arguments: Any) -> None:
        def lines(number: int, down: Any, across: Any) -> list[Any]:
            kind = signature.args[number]
            matrix = context.make_array(kind)(context, code, arguments[number])
            corners = ([code.add(down, down.type(line)), across] for line in range(_SIDE))
            starts = (cgutils.get_item_pointer(context, code, kind, matrix, corner) for corner in corners)
            return [code.bitcast(start, ir.VectorType(ir.FloatType(), _SIDE).as_pointer()) for start in starts]

        half, (row, column) = _SIDE // 2, arguments[2:]
        order = [lane // 2 + lane % 2 * _SIDE for lane in range(_SIDE)]
        zips = [ir.VectorType(ir.IntType(32), _SIDE)([lane + first for lane in order]) for first in (0, half)]
        square = [code.load(line, align=4) for line in lines(0, row, column)]
        for _ in range(half.bit_length()):  # that many perfect shuffles are a transposition
            square = [code.shuffle_vector(square[i], square[i + half], lanes) for i in range(half) for lanes in zips]
        for line, place in zip(square, lines(1, column, row), strict=True):
            code.store(line, place, align=4)

    return types.void(source, target, types.int64, types.int64), emit
