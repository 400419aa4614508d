"""Muon (Jordan et al., 2024): a matrix steps along its momentum with the singular values evened out."""

from collections.abc import Sequence
from typing import Any

from forger.networks.backend import tf

_LEAST_SIDE, BLOCK = 16, 128
POLYNOMIAL, ITERATIONS = (3.4445, -4.775, 2.0315), 4
ADAMS_SIZE = 0.2  # the root mean square of Adam's steps, so that the two can share a learning rate


def suits_muon(shape: Sequence[int]) -> bool:
    return len(shape) == 2 and min(shape) >= _LEAST_SIDE


def muon_step(momentum: Any) -> Any:
    """By Newton-Schulz iterations. The shorter side is cut into blocks, which takes a third of the time."""
    is_wide = momentum.shape[0] < momentum.shape[1]
    x = tf.transpose(momentum) if is_wide else momentum
    rows, columns = x.shape
    x = tf.stack(tf.split(x, 1 if columns % BLOCK else columns // BLOCK, axis=1))
    x *= tf.math.rsqrt(tf.reduce_sum(x**2, axis=[1, 2], keepdims=True) + 1e-24)
    (a, b, c), identity = POLYNOMIAL, tf.eye(x.shape[2])
    gram, product = tf.matmul(x, x, transpose_a=True), None
    for left in reversed(range(ITERATIONS)):
        factor = a * identity + b * gram + c * gram @ gram
        product = factor if product is None else product @ factor
        gram = factor @ gram @ factor if left else gram
    x = tf.concat(tf.unstack(x @ product), axis=1) * (ADAMS_SIZE * rows**0.5)
    return tf.transpose(x) if is_wide else x
