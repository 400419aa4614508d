"""From a stretch of play to transitions with pseudo-rewards and n-step returns."""

from collections.abc import Sequence

import numpy as np

from forger.replay.preprocess import Preprocessing

FIELDS = ("frames", "action", "rewards", "discounts")


def transition_type(stack: int, columns: Sequence[str] = ()) -> np.dtype:
    """`frames` are rows of a frame file: for the state, the next state, and the state n steps on.

    `rewards` and `discounts` are for 1 and n steps, so that a target is reward + discount * value.
    `columns` are an objective's own, with one number each.
    """
    kinds = [("i4", (3, stack)), ("i4", ()), ("f4", (2,)), ("f4", (2,)), *[("f4", ())] * len(columns)]
    return np.dtype([(name, *kind) for name, kind in zip((*FIELDS, *columns), kinds, strict=True)])


def make_transitions(
    actions: np.ndarray,
    rewards: np.ndarray,
    terminal: bool,
    preprocessing: Preprocessing,
    gamma: float,
    n_step: int,
    columns: Sequence[str] = (),
) -> np.ndarray:
    """One transition per frame of a segment, with frame rows counted from the segment's start.

    Only a `terminal` end stops bootstrapping.
    """
    end = len(actions)
    gained = np.concatenate([[0], np.cumsum(rewards)])
    # Column k is the frame k agent steps later.
    later = np.minimum(np.arange(end)[:, None] + preprocessing.skip * np.arange(n_step + 1), end)
    returns = np.cumsum(np.diff(gained[later]) * gamma ** np.arange(n_step), axis=1)
    steps_taken = np.cumsum(np.diff(later) > 0, axis=1)
    discounts = gamma**steps_taken * ~(terminal & (later[:, 1:] == end))

    transitions = np.zeros(end, transition_type(preprocessing.stack, columns))
    transitions["frames"] = preprocessing.rows(later[:, [0, 1, -1]])
    transitions["action"] = actions
    transitions["rewards"] = returns[:, [0, -1]]
    transitions["discounts"] = discounts[:, [0, -1]]
    return transitions
