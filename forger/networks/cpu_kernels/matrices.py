"""Products of whole float32 matrices. Either side may be a transposed view."""

from typing import Any

import numpy as np

from forger.networks.cpu_kernels.product import add_product, compiled, empty, product, repeated, widened
from forger.networks.cpu_kernels.transposing import transpose

# With a small batch, reading the kernel is most of the work, and that is quickest along its rows.
_PIECE, _FLAT_PIECE, _SMALL_BATCH, _FEW_ROWS, _ROWS_AT_ONCE = (128, 64), (24, 1088), 32, 6, 6
_NONE = np.zeros(0, np.float32)


def matmul(left: np.ndarray, right: np.ndarray, bias: np.ndarray = _NONE) -> np.ndarray:
    if left.shape[1] != len(right) or len(bias) not in (0, right.shape[1]):  # the kernels check no bounds
        raise ValueError(f"{left.shape} @ {right.shape} + {bias.shape} doesn't fit")
    if _FEW_ROWS < len(left) <= _SMALL_BATCH < right.shape[1] and right.T.flags.c_contiguous and not len(bias):
        return matmul(right.T, left.T).T  # so that the small side is the one to be turned
    return compiled_matmul(*_stored(left), *_stored(right), bias)


def _stored(matrix: np.ndarray) -> tuple[np.ndarray, bool]:
    if matrix.flags.c_contiguous:
        return matrix, False
    turned = matrix.strides[0] == matrix.itemsize
    return np.ascontiguousarray(matrix.T if turned else matrix), turned


@compiled
def compiled_matmul(
    left: np.ndarray, left_turned: bool, right: np.ndarray, right_turned: bool, bias: np.ndarray
) -> np.ndarray:
    out = empty(left.shape[1] if left_turned else len(left), len(right) if right_turned else right.shape[1])
    before = repeated(bias if len(bias) else np.zeros(out.shape[1], np.float32), len(out))
    _in_pieces(left, left_turned, right, right_turned, before, out)
    return out


@compiled
def add_affine_gradients(x: np.ndarray, upstream: np.ndarray, of_kernel: np.ndarray, of_bias: np.ndarray) -> None:
    """For `x @ kernel + bias`, whose gradient is `upstream`."""
    if len(x) > _SMALL_BATCH:
        _in_pieces(x, np.bool_(True), upstream, np.bool_(False), of_kernel[:, 0:], of_kernel)
    else:
        rows, terms, right = multiples(x.shape[1], 1), multiples(len(x), x.shape[1]), widened(upstream)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            add_product(x.ravel(), rows[start : start + _ROWS_AT_ONCE], terms, right, of_kernel[start:])
    add_rows(upstream, of_bias)


@compiled
def matmul_by_head(x: np.ndarray, kernels: np.ndarray, turned: bool, biases: np.ndarray, heads: np.ndarray) -> Any:
    """Each row with its own head's kernel and bias. `biases` may have no columns."""
    out = empty(len(x), kernels.shape[1 if turned else 2])
    for head in range(len(kernels)):
        own, place = compiled_matmul(_rows_of(x, heads, head), np.bool_(False), kernels[head], turned, biases[head]), 0
        for row in range(len(x)):
            if heads[row] == head:
                for column in range(out.shape[1]):
                    out[row, column] = own[place, column]
                place += 1
    return out


@compiled
def add_gradients_by_head(x: Any, upstream: Any, heads: np.ndarray, of_kernels: Any, of_biases: Any) -> None:
    for head in range(len(of_kernels)):
        add_affine_gradients(
            _rows_of(x, heads, head), _rows_of(upstream, heads, head), of_kernels[head], of_biases[head]
        )


@compiled
def _rows_of(x: np.ndarray, heads: np.ndarray, head: int) -> np.ndarray:
    out, count = empty(len(x), x.shape[1]), 0
    for row in range(len(x)):
        if heads[row] == head:
            for column in range(x.shape[1]):
                out[count, column] = x[row, column]
            count += 1
    return out[:count]


@compiled
def add_rows(matrix: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(matrix)):
        for column in range(len(sums)):
            sums[column] += matrix[row, column]


@compiled
def _in_pieces(
    left: np.ndarray, left_turned: bool, right: np.ndarray, right_turned: bool, before: np.ndarray, out: np.ndarray
) -> None:
    """A piece of `right` is copied out first, since rows a power of two apart would crowd a few sets of the cache."""
    if not len(left):
        return
    if len(out) <= _FEW_ROWS and not (left_turned or right_turned):
        _row_by_row(left, right, before, out)
        return
    down, across = multiples(len(left), left.shape[1]), multiples(left.shape[1], 1)
    rows, terms = (across, down) if left_turned else (down, across)
    is_small = len(rows) <= _SMALL_BATCH and not (left_turned or right_turned)
    piece = empty(*(_FLAT_PIECE if is_small else _PIECE))
    wanted = _active_columns(left) if is_small else multiples(len(terms), 1)
    for start in range(0, len(wanted), len(piece)):
        some = wanted[start : start + len(piece)]
        for first in range(0, out.shape[1], piece.shape[1]):
            part = out[:, first : first + piece.shape[1]]
            left_edge = np.uint64(first)  # a signed index is checked for counting from the end
            if right_turned:
                transpose(right[first : first + part.shape[1], start : start + len(some)], piece)
            else:
                for row in range(np.uint64(len(some))):
                    for column in range(np.uint64(part.shape[1])):
                        piece[row, column] = right[np.uint64(some[row]), left_edge + column]
            product(left.ravel(), rows, terms[some], piece, part if start else before[:, first:], part)


@compiled
def _row_by_row(left: np.ndarray, right: np.ndarray, before: np.ndarray, out: np.ndarray) -> None:
    """With the bits that `product` gives. A row of `right` isn't read for a term that a ReLU has left at zero."""
    for row in range(len(out)):
        for column in range(out.shape[1]):
            out[row, column] = before[row, column]
    for term in range(len(right)):
        for row in range(len(out)):
            factor = left[row, term]
            for column in range(out.shape[1] if factor != 0 else 0):
                out[row, column] += factor * right[term, column]


@compiled
def _active_columns(x: np.ndarray) -> np.ndarray:
    """After a ReLU, many are zero for all of a small batch, and add nothing. The first is always among them."""
    sizes = np.zeros(x.shape[1], np.float32)
    sizes[0] = 1
    for row in range(len(x)):
        for column in range(len(sizes)):
            sizes[column] += abs(x[row, column])
    return np.flatnonzero(sizes)


@compiled
def multiples(count: int, step: int) -> np.ndarray:
    out = np.empty(count, np.int64)
    for number in range(count):
        out[number] = number * step
    return out
