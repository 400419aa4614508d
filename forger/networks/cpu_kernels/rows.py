"""What is done to each row of features, in one pass where NumPy would take several."""

import numpy as np

from forger.networks.cpu_kernels.product import ONE, ZERO, compiled, empty_like, reordering
from forger.networks.noise import MIXERS, SHIFT, VALUES


@compiled
def where_positive(x: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """`kept` there, and zero elsewhere. Both are flat."""
    out = empty_like(kept)
    for i in range(len(out)):
        value = kept[i]
        out[i] = value if x[i] > ZERO else ZERO
    return out


@reordering
def normalised(x: np.ndarray, epsilon: float) -> tuple[np.ndarray, np.ndarray]:
    """The result, and what each row was multiplied by."""
    out, factors, count = empty_like(x), np.empty(len(x), np.float32), np.float32(x.shape[1])
    for row in range(len(x)):
        total, squares = ZERO, ZERO
        for i in range(x.shape[1]):
            total += x[row, i]
        for i in range(x.shape[1]):
            out[row, i] = centred = x[row, i] - total / count
            squares += centred * centred
        factors[row] = factor = ONE / np.sqrt(squares / count + np.float32(epsilon))
        for i in range(x.shape[1]):
            out[row, i] *= factor
    return out, factors


@reordering
def normalised_gradient(out: np.ndarray, factors: np.ndarray, upstream: np.ndarray) -> np.ndarray:
    of_x, count = empty_like(out), np.float32(out.shape[1])
    for row in range(len(out)):
        total, along, factor = ZERO, ZERO, factors[row]
        for i in range(out.shape[1]):
            total += upstream[row, i]
            along += upstream[row, i] * out[row, i]
        for i in range(out.shape[1]):
            of_x[row, i] = factor * (upstream[row, i] - total / count - out[row, i] * (along / count))
    return of_x


@compiled
def recurrence(written: np.ndarray, candidates: np.ndarray, stored: np.ndarray, restarts: np.ndarray) -> np.ndarray:
    states = empty_like(written)
    for sequence, step in np.ndindex(restarts.shape):
        before = stored[sequence, step] if restarts[sequence, step] or not step else states[sequence, step - 1]
        share, candidate, state = written[sequence, step], candidates[sequence, step], states[sequence, step]
        for i in range(len(state)):
            state[i] = before[i] + share[i] * (candidate[i] - before[i])
    return states


@compiled
def recurrence_gradients(
    written: np.ndarray,
    candidates: np.ndarray,
    stored: np.ndarray,
    restarts: np.ndarray,
    states: np.ndarray,
    upstream: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Of `written` and `candidates`."""
    of_written, of_candidates, carried = empty_like(written), empty_like(written), np.zeros(written.shape[2], "f4")
    for sequence in range(len(written)):
        for step in range(written.shape[1] - 1, -1, -1):
            at, is_first = (sequence, step), restarts[sequence, step] or not step
            before, goes_on = (stored[at], ZERO) if is_first else (states[sequence, step - 1], ONE)
            share, candidate, own = written[at], candidates[at], upstream[at]
            for i in range(len(carried)):
                total = own[i] + carried[i]
                of_written[sequence, step, i] = total * (candidate[i] - before[i])
                of_candidates[sequence, step, i] = total * share[i]
                carried[i] = goes_on * total * (ONE - share[i])
    return of_written, of_candidates


@compiled
def noise(first: int, count: int, seed: np.ndarray) -> np.ndarray:
    out, seeds = np.empty(count, np.float32), (np.uint32(seed[0]), np.uint32(seed[1]))
    for i in range(count):
        bits = np.uint32(first + i)
        for part in range(2):
            bits = np.uint32(bits + seeds[part])
            bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(16))) * np.uint32(MIXERS[part]))
        bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(16))) * np.uint32(MIXERS[0]))
        out[i] = VALUES[bits >> np.uint32(SHIFT)]
    return out


@compiled
def scaled(x: np.ndarray, factor: float) -> np.ndarray:
    """Of flat `x`, and aligned as products are quickest with."""
    out = empty_like(x)
    for i in range(len(x)):
        out[i] = np.float32(factor) * x[i]
    return out
