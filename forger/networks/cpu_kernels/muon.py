"""Muon's step on a matrix, in one call. Its hundreds of small products would each wait for Python's lock."""

from typing import NamedTuple

import numpy as np

from forger.networks.cpu_kernels.adam import Adam
from forger.networks.cpu_kernels.matrices import compiled_matmul
from forger.networks.cpu_kernels.product import compiled, empty


class Muon(NamedTuple):
    """`size` is the root mean square of a step."""

    block: int
    polynomial: tuple[float, float, float]
    iterations: int
    size: float


@compiled
def step(gradient: np.ndarray, scale: float, tensors: tuple[np.ndarray, ...], adam: Adam, muon: Muon) -> None:
    """`tensors` are a parameter, its running mean, which changes in place, and room for the result."""
    (parameter, mean, updated), is_tall = tensors, gradient.shape[0] >= gradient.shape[1]
    short, long = min(gradient.shape), max(gradient.shape)
    width = short if short % muon.block else muon.block
    old, new = np.float32(adam.beta1), np.float32((1 - adam.beta1) * scale)
    decay, rate = np.float32(1 - adam.rate * adam.weight_decay), np.float32(adam.rate * muon.size * long**0.5)
    x = empty(long, width) if is_tall else empty(width, long)
    for start in range(0, short, width):
        top, left = np.uint64(0 if is_tall else start), np.uint64(start if is_tall else 0)
        for row in range(np.uint64(x.shape[0])):
            for column in range(np.uint64(x.shape[1])):
                own = new * gradient[top + row, left + column]
                mean[top + row, left + column] = moved = old * mean[top + row, left + column] + own
                x[row, column] = old * moved + own  # Nesterov's
        change = _evened(x, is_tall, muon)
        for row in range(np.uint64(x.shape[0])):
            for column in range(np.uint64(x.shape[1])):
                updated[top + row, left + column] = (
                    decay * parameter[top + row, left + column] - rate * change[row, column]
                )


@compiled
def _evened(x: np.ndarray, is_tall: bool, muon: Muon) -> np.ndarray:
    """The iterations run on the Gram matrix, which is small, and their product is applied once."""
    no, none = np.bool_(False), np.empty(0, np.float32)
    gram, squares = compiled_matmul(x, is_tall, x, not is_tall, none), 1e-24
    for i in range(len(gram)):
        squares += gram[i, i]
    _scale(gram, 1 / squares)
    (a, b, c), product = muon.polynomial, gram
    for iteration in range(muon.iterations):
        factor = compiled_matmul(gram, no, gram, no, none)
        for i in range(len(gram)):
            for j in range(len(gram)):
                factor[i, j] = np.float32(c) * factor[i, j] + np.float32(b) * gram[i, j]
            factor[i, i] += a
        product = compiled_matmul(product, no, factor, no, none) if iteration else factor
        if iteration < muon.iterations - 1:
            gram = compiled_matmul(compiled_matmul(factor, no, gram, no, none), no, factor, no, none)
    _scale(product, squares**-0.5)
    return compiled_matmul(x, no, product, no, none) if is_tall else compiled_matmul(product, not no, x, no, none)


@compiled
def _scale(matrix: np.ndarray, factor: float) -> None:
    flat = matrix.ravel()
    for i in range(len(flat)):
        flat[i] *= np.float32(factor)
