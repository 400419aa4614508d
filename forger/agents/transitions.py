"""From a stretch of play to transitions with pseudo-rewards and n-step returns."""

import numpy as np

from forger.agents.preprocess import Preprocessing


def transition_type(stack: int) -> np.dtype:
    """`frames` are rows of a frame file: for the state, the next state, and the state n steps on.

    `rewards` and `discounts` are for 1 and n steps, so that a target is reward + discount * value.
    """
    return np.dtype([("frames", "i4", (3, stack)), ("action", "i4"), ("rewards", "f4", 2), ("discounts", "f4", 2)])


def make_transitions(
    actions: np.ndarray, counts: np.ndarray, terminal: bool, preprocessing: Preprocessing, gamma: float, n_step: int
) -> np.ndarray:
    """One transition per frame of a slice, with frame rows counted from the slice's start.

    `counts` has the item's T + 1 levels; each unit gained pays 1. Only a `terminal` end stops bootstrapping.
    """
    end = len(actions)
    gained = np.concatenate([[0], np.cumsum(np.maximum(np.diff(counts), 0))])
    # Column k is the frame k agent steps later.
    later = np.minimum(np.arange(end)[:, None] + preprocessing.skip * np.arange(n_step + 1), end)
    returns = np.cumsum(np.diff(gained[later]) * gamma ** np.arange(n_step), axis=1)
    steps_taken = np.cumsum(np.diff(later) > 0, axis=1)
    discounts = gamma**steps_taken * ~(terminal & (later[:, 1:] == end))

    transitions = np.empty(end, transition_type(preprocessing.stack))
    transitions["frames"] = preprocessing.rows(later[:, [0, 1, -1]])
    transitions["action"] = actions
    transitions["rewards"] = returns[:, [0, -1]]
    transitions["discounts"] = discounts[:, [0, -1]]
    return transitions
