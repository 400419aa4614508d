"""From a stretch of play to transitions with pseudo-rewards and n-step returns."""

import numpy as np

from forger.agents.preprocess import Preprocessing


def transition_type(stack: int) -> np.dtype:
    """`frames` are rows of a frame file: for the state, the next state, and the state n steps on.

    `rewards` and `discounts` are for 1 and n steps, so that a target is reward + discount * value.
    The advantage loss fills in the rest. `chance` is the action's when it was drawn from the Q values, and 0 for any
    other action. `advantage` is in units of its round's spread. The squared error of the lambda `return` is divided
    by `value_unit`, so that the balance of the two losses holds for any size of reward.
    """
    steps = [("frames", "i4", (3, stack)), ("action", "i4"), ("rewards", "f4", 2), ("discounts", "f4", 2)]
    return np.dtype([*steps, ("chance", "f4"), ("return", "f4"), ("advantage", "f4"), ("value_unit", "f4")])


def lambda_returns(rewards: np.ndarray, values: np.ndarray, gamma: float, trace: float) -> np.ndarray:
    """T returns from T rewards and T + 1 values, of which the last is 0 at a terminal state."""
    returns, later = np.empty(len(rewards)), values[-1]
    for t in reversed(range(len(rewards))):
        returns[t] = later = rewards[t] + gamma * ((1 - trace) * values[t + 1] + trace * later)
    return returns


def make_transitions(
    actions: np.ndarray, rewards: np.ndarray, terminal: bool, preprocessing: Preprocessing, gamma: float, n_step: int
) -> np.ndarray:
    """One transition per frame of a slice, with frame rows counted from the slice's start.

    Only a `terminal` end stops bootstrapping.
    """
    end = len(actions)
    gained = np.concatenate([[0], np.cumsum(rewards)])
    # Column k is the frame k agent steps later.
    later = np.minimum(np.arange(end)[:, None] + preprocessing.skip * np.arange(n_step + 1), end)
    returns = np.cumsum(np.diff(gained[later]) * gamma ** np.arange(n_step), axis=1)
    steps_taken = np.cumsum(np.diff(later) > 0, axis=1)
    discounts = gamma**steps_taken * ~(terminal & (later[:, 1:] == end))

    transitions = np.zeros(end, transition_type(preprocessing.stack))
    transitions["frames"] = preprocessing.rows(later[:, [0, 1, -1]])
    transitions["action"] = actions
    transitions["rewards"] = returns[:, [0, -1]]
    transitions["discounts"] = discounts[:, [0, -1]]
    return transitions
