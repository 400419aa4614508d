"""Keep a sub-agent from doing the same thing in the same situation for ever."""

from collections import deque

import numpy as np

_MEMORY = 20
_SAME_SITUATION = 0.05  # the largest gap between two sets of advantages that counts as none


class Ruts:
    """Remembers recent choices since the last gain. Situations are told apart by their advantages, not by their
    pixels, which flicker while nothing that matters changes.
    """

    def __init__(self) -> None:
        self._choices: deque[tuple[np.ndarray, int]] = deque(maxlen=_MEMORY)

    def repeats(self, q: np.ndarray) -> np.ndarray:
        """How often each action was lately taken in this situation."""
        advantages, counts = q - q.mean(), np.zeros(len(q))
        if self._choices:
            earlier, actions = map(np.array, zip(*self._choices, strict=True))
            np.add.at(counts, actions[np.abs(earlier - advantages).max(axis=1) < _SAME_SITUATION], 1)
        return counts

    def note(self, q: np.ndarray, action: int) -> None:
        self._choices.append((q - q.mean(), action))

    def clear(self) -> None:
        self._choices.clear()
