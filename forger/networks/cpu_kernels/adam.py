"""An optimiser's pass over a parameter, as flat arrays."""

from typing import NamedTuple

import numpy as np

from forger.networks.cpu_kernels.product import ZERO, compiled, reordering


class Adam(NamedTuple):
    """One AdamW step's numbers."""

    rate: float
    mean_correction: float
    variance_correction: float
    beta1: float
    beta2: float
    epsilon: float
    weight_decay: float


@compiled
def step(gradient: np.ndarray, tensors: tuple[np.ndarray, ...], adam: Adam) -> None:
    """`tensors` are a parameter, its running mean and variance, which change in place, and room for the result."""
    parameter, mean, variance, updated = tensors
    one, decay = np.float32(1), np.float32(1 - adam.rate * adam.weight_decay)
    beta1, beta2, epsilon = np.float32(adam.beta1), np.float32(adam.beta2), np.float32(adam.epsilon)
    rate, scale = np.float32(adam.rate / adam.mean_correction), np.float32(1 / adam.variance_correction)
    tiny = np.float32(1e-15)  # keeps every term a normal number: subnormal ones slow a processor down many times
    for i in range(len(parameter)):
        g = gradient[i]
        g = tiny if abs(g) < tiny else g
        m, v = beta1 * mean[i] + (one - beta1) * g, beta2 * variance[i] + (one - beta2) * g * g
        value = decay * parameter[i] - rate * m / (np.sqrt(v * scale) + epsilon)
        mean[i], variance[i] = m, v
        updated[i] = ZERO if abs(value) < tiny else value


@reordering
def squared_length(x: np.ndarray) -> float:
    total = ZERO
    for i in range(len(x)):
        total += x[i] * x[i]
    return float(total)
