"""Muon (Jordan et al., 2024): a matrix steps along its momentum with the singular values evened out."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from forger.networks.ops import ops

_LEAST_SIDE, _BLOCK = 16, 128
_POLYNOMIAL, _ITERATIONS = (3.4445, -4.775, 2.0315), 4
_ADAMS_SIZE = 0.2  # the root mean square of Adam's steps, so that the two can share a learning rate


def suits_muon(shape: Sequence[int]) -> bool:
    return len(shape) == 2 and min(shape) >= _LEAST_SIDE


def muon_step(momentum: Any) -> Any:
    """By Newton-Schulz iterations. The shorter side is cut into blocks, which takes a third of the time."""
    short = int(momentum.shape[0] >= momentum.shape[1])
    blocks = ops.split(momentum, 1 if momentum.shape[short] % _BLOCK else momentum.shape[short] // _BLOCK, short)
    return ops.concat([_evened(block, bool(short)) for block in blocks], short)


def _evened(x: Any, is_tall: bool) -> Any:
    """The iterations run on the Gram matrix, which is small, and their product is applied once."""
    turned, times = ops.transpose(x, [1, 0]), ops.matmul
    gram = times(turned, x) if is_tall else times(x, turned)
    squares = ops.trace(gram) + 1e-24
    (a, b, c), identity = _POLYNOMIAL, np.eye(gram.shape[0], dtype=np.float32)
    gram, product = gram / squares, None
    for left in reversed(range(_ITERATIONS)):
        factor = a * identity + b * gram + c * times(gram, gram)
        product = factor if product is None else times(product, factor)
        gram = times(times(factor, gram), factor) if left else gram
    product = product * (_ADAMS_SIZE * max(x.shape) ** 0.5 / squares**0.5)
    return times(x, product) if is_tall else times(ops.transpose(product, [1, 0]), x)
