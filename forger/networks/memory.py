"""Learned memory: a gated linear recurrence (the minGRU of Feng et al., 2024)."""

from typing import Any

import numpy as np

from forger.networks.backend import tf
from forger.networks.layers import History

_SPANS = 1.5, 200  # in steps, what the units remember over before any training


def remember(gates: Any, candidates: Any, history: History) -> tuple[Any, Any]:
    """The state after each row, and after each sequence: h = (1 - z) h_before + z candidate.

    The gates don't depend on the state, so a sequence takes log2(length) vector steps and no loop.
    """
    length, size = history.stored.shape[1:]
    written = tf.sigmoid(tf.reshape(gates, [-1, length, size]) - np.log(np.geomspace(*_SPANS, size, dtype=np.float32)))
    restarts = history.restarts[:, :, None]
    kept = (1 - written) * (1 - restarts)
    states = written * tf.reshape(candidates, [-1, length, size]) + (1 - written) * restarts * history.stored
    for lag in (2**power for power in range((length - 1).bit_length())):
        earlier = [[0, 0], [lag, 0], [0, 0]]
        states += kept * tf.pad(states[:, :-lag], earlier)
        kept *= tf.pad(kept[:, :-lag], earlier)
    return tf.reshape(states, [-1, size]), states[:, -1]
