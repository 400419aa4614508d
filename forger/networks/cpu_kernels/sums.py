"""A small layer's gradient, summed over a few rows at a time while those are in the cache.

Passes begin at multiples of ROWS, so the sums are the same however a batch is split into passes.
"""

import numpy as np

from forger.networks.cpu_kernels.matrices import add_rows
from forger.networks.cpu_kernels.product import compiled, zeros

ROWS = 16
Layer = tuple[np.ndarray, np.ndarray]  # a kernel and a bias, or several of each


@compiled
def sums_for(rows: int, inputs: int, units: int) -> Layer:
    groups = -(-rows // ROWS)
    return zeros(groups, inputs * units).reshape(groups, inputs, units), zeros(groups, units)


@compiled
def add_sums(sums: Layer, of_kernel: np.ndarray, of_bias: np.ndarray) -> None:
    add_rows(sums[0].reshape(len(sums[0]), -1), of_kernel.ravel())
    add_rows(sums[1], of_bias)
