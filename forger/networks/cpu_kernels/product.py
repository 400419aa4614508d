"""One matrix product, whose left side is gathered as it goes. Convolutions and dense layers are both cases of it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from forger.io.compiling import compiler

# A tile of the result stays in registers, so its size follows the processor's.
_HAS_AVX512 = "+avx512f" in (numba.config.CPU_FEATURES or binding.get_host_cpu_features().flatten())
WIDTH, _WIDE = (32, 64) if _HAS_AVX512 else (16, 16)
_HEIGHT, _UNROLLED = 6, 4
_TERMS_AT_ONCE = 96  # their rows of `right` then stay in the first cache

_SOURCES = [Path(__file__).parent / name for name in ("product.py", "kernels.py", "../noise.py")]
compiled = compiler(_SOURCES, nogil=True, error_model="numpy", fastmath={"contract", "arcp"})


def _tile(height: int, width: int) -> Callable[..., None]:
    """Adds `height` rows by `width` columns of `add_product`. LLVM's vectoriser won't find this shape by itself."""

    def emit(context: Any, code: Any, signature: Any, arguments: Any) -> None:
        left, rows, terms, right, out = (
            context.make_array(kind)(context, code, value)
            for kind, value in zip(signature.args[:5], arguments[:5], strict=True)
        )
        row, column = arguments[5:]
        vector, index = ir.VectorType(ir.FloatType(), width), ir.IntType(64)
        multiply_add = cgutils.get_or_insert_function(
            code.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{width}f32"
        )

        def strip(matrix: Any, number: Any) -> Any:
            offset = code.mul(number, code.extract_value(matrix.strides, 0))
            start = code.gep(code.bitcast(code.gep(matrix.data, [column]), ir.IntType(8).as_pointer()), [offset])
            return code.bitcast(start, vector.as_pointer())

        numbers = [code.add(row, index(down)) for down in range(height)]
        starts = [code.gep(left.data, [code.load(code.gep(rows.data, [number]))]) for number in numbers]
        sums = [cgutils.alloca_once_value(code, code.load(strip(out, number), align=4)) for number in numbers]

        def add_term(term: Any) -> None:
            offset, factors = code.load(code.gep(terms.data, [term])), code.load(strip(right, term), align=4)
            for start, total in zip(starts, sums, strict=True):
                one = code.insert_element(vector(None), code.load(code.gep(start, [offset])), index(0))
                spread = code.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), width)(None))
                code.store(code.call(multiply_add, [spread, factors, code.load(total)]), total)

        whole = code.sub(terms.nitems, code.urem(terms.nitems, index(_UNROLLED)))
        with cgutils.for_range_slice(code, index(0), whole, index(_UNROLLED)) as (term, _):
            for ahead in range(_UNROLLED):
                add_term(code.add(term, index(ahead)))
        with cgutils.for_range_slice(code, whole, terms.nitems, index(1)) as (term, _):
            add_term(term)
        for number, total in zip(numbers, sums, strict=True):
            code.store(code.load(total), strip(out, number), align=4)

    def typed(_: Any, left: Any, rows: Any, terms: Any, right: Any, out: Any, row: Any, column: Any) -> Any:
        return types.void(left, rows, terms, right, out, types.int64, types.int64), emit

    return intrinsic(typed)


def _strips(width: int) -> Callable[..., None]:
    """`add_product` for `width` columns."""
    tall, short, one = _tile(_HEIGHT, width), _tile(4, width), _tile(1, width)

    def strip(left: Any, rows: Any, terms: Any, right: Any, out: Any, column: int) -> None:
        row = 0
        while row < len(rows):
            rest = len(rows) - row
            if rest >= _HEIGHT and rest not in (8, 9):  # two short tiles beat a tall one and single rows
                tall(left, rows, terms, right, out, row, column)
                row += _HEIGHT
            elif rest >= 4:
                short(left, rows, terms, right, out, row, column)
                row += 4
            else:
                one(left, rows, terms, right, out, row, column)
                row += 1

    return numba.njit(strip)


_narrow_strip, _wide_strip = _strips(WIDTH), _strips(_WIDE)


@compiler(_SOURCES, "void(f4[::1], i8[::1], i8[::1], f4[:, ::1], f4[:, :])", nogil=True)
def add_product(left: np.ndarray, rows: np.ndarray, terms: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """out[i, j] += the sum over k of left[rows[i] + terms[k]] * right[k, j].

    `left` is flat, and the others' rows are contiguous, with a multiple of WIDTH columns. Nothing is checked.
    """
    whole = out.shape[1] - out.shape[1] % _WIDE
    for start in range(0, len(terms), _TERMS_AT_ONCE):
        some, factors = terms[start : start + _TERMS_AT_ONCE], right[start:]
        for column in range(0, whole, _WIDE):
            _wide_strip(left, rows, some, factors, out, column)
        for column in range(whole, out.shape[1], WIDTH):
            _narrow_strip(left, rows, some, factors, out, column)


@compiled
def zeros(rows: int, columns: int) -> np.ndarray:
    """Aligned to a cache line, so that no vector straddles two."""
    room = np.zeros(rows * columns + 16, np.float32)
    skip = (64 - np.int64(room.ctypes.data) % 64) % 64 // 4
    return room[skip : skip + rows * columns].reshape(rows, columns)


@compiled
def widened(matrix: np.ndarray) -> np.ndarray:
    """A copy that `add_product` can take: aligned, with zeros up to a multiple of WIDTH columns."""
    wide = zeros(len(matrix), -(-matrix.shape[1] // WIDTH) * WIDTH)
    for row in range(len(matrix)):
        for column in range(matrix.shape[1]):
            wide[row, column] = matrix[row, column]
    return wide
