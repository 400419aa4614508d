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
_HEIGHT, _UNROLLED, _LAST = 6, 4, 16
_TERMS_AT_ONCE = 96  # their rows of `right` then stay in the first cache

_FILES = ("product.py", "convolutions.py", "cells.py", "adam.py", "paper_kernels.py", "../noise.py")
SOURCES = [Path(__file__).parent / name for name in _FILES]
compiled = compiler(SOURCES, nogil=True, error_model="numpy", fastmath={"contract", "arcp"})
ZERO = np.float32(0)  # a plain 0 would make a choice between the two a float64


def _tile(height: int, width: int, masked: bool) -> Callable[..., None]:
    """Adds `height` rows by `width` columns of `add_product`. LLVM's vectoriser won't find this shape by itself.

    If `masked`, it leaves out the columns that `out` doesn't have.
    """

    def emit(context: Any, code: Any, signature: Any, arguments: Any) -> None:
        left, rows, terms, right, out = (
            context.make_array(kind)(context, code, value)
            for kind, value in zip(signature.args[:5], arguments[:5], strict=True)
        )
        row, column = arguments[5:]
        vector, index, four = ir.VectorType(ir.FloatType(), width), ir.IntType(64), ir.IntType(32)(4)
        multiply_add = cgutils.get_or_insert_function(
            code.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{width}f32"
        )

        def strip(matrix: Any, number: Any) -> Any:
            offset = code.mul(number, code.extract_value(matrix.strides, 0))
            start = code.gep(code.bitcast(code.gep(matrix.data, [column]), ir.IntType(8).as_pointer()), [offset])
            return code.bitcast(start, vector.as_pointer())

        def spread(one: Any) -> Any:
            first = code.insert_element(ir.VectorType(one.type, width)(None), one, index(0))
            return code.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), width)(None))

        there = code.sub(code.extract_value(out.shape, 1), column)
        mask = code.icmp_signed("<", ir.VectorType(index, width)(list(range(width))), spread(there))

        def masked_call(verb: str, result: Any, *values: Any) -> Any:
            kind = ir.FunctionType(result, [value.type for value in values])
            name = f"llvm.masked.{verb}.v{width}f32.p0"
            return code.call(cgutils.get_or_insert_function(code.module, kind, name), values)

        def load(place: Any) -> Any:
            return masked_call("load", vector, place, four, mask, vector(None)) if masked else code.load(place, align=4)

        numbers = [code.add(row, index(down)) for down in range(height)]
        starts = [code.gep(left.data, [code.load(code.gep(rows.data, [number]))]) for number in numbers]
        sums = [cgutils.alloca_once_value(code, load(strip(out, number))) for number in numbers]

        def add_term(term: Any) -> None:
            offset, factors = code.load(code.gep(terms.data, [term])), load(strip(right, term))
            for start, total in zip(starts, sums, strict=True):
                one = spread(code.load(code.gep(start, [offset])))
                code.store(code.call(multiply_add, [one, factors, code.load(total)]), total)

        whole = code.sub(terms.nitems, code.urem(terms.nitems, index(_UNROLLED)))
        with cgutils.for_range_slice(code, index(0), whole, index(_UNROLLED)) as (term, _):
            for ahead in range(_UNROLLED):
                add_term(code.add(term, index(ahead)))
        with cgutils.for_range_slice(code, whole, terms.nitems, index(1)) as (term, _):
            add_term(term)
        for number, total in zip(numbers, sums, strict=True):
            if masked:
                masked_call("store", ir.VoidType(), code.load(total), strip(out, number), four, mask)
            else:
                code.store(code.load(total), strip(out, number), align=4)

    def typed(_: Any, left: Any, rows: Any, terms: Any, right: Any, out: Any, row: Any, column: Any) -> Any:
        return types.void(left, rows, terms, right, out, types.int64, types.int64), emit

    return intrinsic(typed)


def _strips(width: int, masked: bool = False) -> Callable[..., None]:
    """`add_product` for `width` columns."""
    tall, short, one = (_tile(height, width, masked) for height in (_HEIGHT, 4, 1))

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


_last_strip, _narrow_strip, _wide_strip = _strips(_LAST, masked=True), _strips(WIDTH), _strips(_WIDE)


@compiler(SOURCES, "void(f4[::1], i8[::1], i8[::1], f4[:, ::1], f4[:, :])", nogil=True)
def add_product(left: np.ndarray, rows: np.ndarray, terms: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """out[i, j] += the sum over k of left[rows[i] + terms[k]] * right[k, j].

    `left` is flat, and the others' rows are contiguous. Nothing is checked. Each sum takes its terms one by one, so it
    has the same bits however the rows, the columns or the terms are split among calls.
    """
    wide, narrow = out.shape[1] // _WIDE * _WIDE, out.shape[1] // WIDTH * WIDTH
    for start in range(0, len(terms), _TERMS_AT_ONCE):
        some, factors = terms[start : start + _TERMS_AT_ONCE], right[start:]
        for column in range(0, wide, _WIDE):
            _wide_strip(left, rows, some, factors, out, column)
        for column in range(wide, narrow, WIDTH):
            _narrow_strip(left, rows, some, factors, out, column)
        for column in range(narrow, out.shape[1], _LAST):
            _last_strip(left, rows, some, factors, out, column)


@compiled
def aligned(room: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """A matrix in `room`, which has 16 numbers to spare, that starts a cache line. No vector then straddles two."""
    skip = (64 - np.int64(room.ctypes.data) % 64) % 64 // 4
    return room[skip : skip + rows * columns].reshape(rows, columns)


@compiled
def zeros(rows: int, columns: int) -> np.ndarray:
    return aligned(np.zeros(rows * columns + 16, np.float32), rows, columns)


@compiled
def empty(rows: int, columns: int) -> np.ndarray:
    return aligned(np.empty(rows * columns + 16, np.float32), rows, columns)


@compiled
def widened(matrix: np.ndarray) -> np.ndarray:
    """A copy that `add_product` is quickest with: aligned, with zeros up to a multiple of WIDTH columns."""
    wide = zeros(len(matrix), -(-matrix.shape[1] // WIDTH) * WIDTH)
    for row in range(len(matrix)):
        for column in range(matrix.shape[1]):
            wide[row, column] = matrix[row, column]
    return wide


def add_matmul(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """out += left @ right, for float32 matrices. Either may be a transposed view, at no cost."""
    if out.shape != (len(left), right.shape[1]) or left.shape[1] != len(right):  # the kernels check no bounds
        raise ValueError(f"{left.shape} @ {right.shape} is no {out.shape}")
    (left, left_turned), (right, right_turned) = _stored(left), _stored(right)
    _add_matmul(left, left_turned, right, right_turned, out)


def _stored(matrix: np.ndarray) -> tuple[np.ndarray, bool]:
    turned = not matrix.flags.c_contiguous and matrix.strides[0] == matrix.itemsize
    return np.ascontiguousarray(matrix.T if turned else matrix), turned


@compiled
def _add_matmul(left: np.ndarray, left_turned: bool, right: np.ndarray, right_turned: bool, out: np.ndarray) -> None:
    """A piece of `right` is copied out first, since rows a power of two apart would crowd a few sets of the cache."""
    down, across = _multiples(len(left), left.shape[1]), _multiples(left.shape[1], 1)
    rows, terms = (across, down) if left_turned else (down, across)
    if len(rows) <= _HEIGHT and not right_turned:
        add_product(left.ravel(), rows, terms, right, out)
        return
    piece = empty(_TERMS_AT_ONCE, _WIDE)
    for start in range(0, len(terms), _TERMS_AT_ONCE):
        some = terms[start : start + _TERMS_AT_ONCE]
        for first in range(0, out.shape[1], _WIDE):
            part = out[:, first : first + _WIDE]
            if right_turned:
                for column in range(part.shape[1]):
                    source = right[first + column, start:]
                    for row in range(len(some)):
                        piece[row, column] = source[row]
            else:
                for row in range(len(some)):
                    source = right[start + row, first:]
                    for column in range(part.shape[1]):
                        piece[row, column] = source[column]
            add_product(left.ravel(), rows, some, piece, part)


@compiled
def _multiples(count: int, step: int) -> np.ndarray:
    out = np.empty(count, np.int64)
    for number in range(count):
        out[number] = number * step
    return out


@compiled
def add_rows(matrix: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(matrix)):
        for column in range(len(sums)):
            sums[column] += matrix[row, column]
