"""Learned memory: a gated linear recurrence (the minGRU of Feng et al., 2024)."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from forger.networks.layers import History
from forger.networks.ops import ops

_SPANS = 1.5, 200  # in steps, what the units remember over before any training


def remember(gates: Any, candidates: Any, history: History) -> tuple[Any, Any]:
    """The state after each row, and after each sequence: h = (1 - z) h_before + z candidate.

    The gates don't depend on the state, so all but the last step is done for a whole sequence at once.
    """
    length, size = history.stored.shape[1:]
    written = ops.sigmoid(ops.reshape(gates, [-1, length, size]) - _biases(size))
    states = ops.recurrence(written, ops.reshape(candidates, [-1, length, size]), *history)
    return ops.reshape(states, [-1, size]), states[:, -1]


def padded(memories: Sequence[Any], size: int) -> np.ndarray:
    """Episodes' states as one array. That of an episode's start is empty, and becomes zeros."""
    memory = np.zeros((len(memories), size), np.float32)
    for row, before in zip(memory, memories if size else (), strict=False):
        row[: len(before)] = before
    return memory


@cache
def _biases(size: int) -> np.ndarray:
    return np.log(np.geomspace(*_SPANS, size, dtype=np.float32))
