"""Keep a sub-agent from doing the same thing in the same situation for ever."""

import zlib

import numpy as np

_MEMORY = 20
_SAME_SITUATION = 0.05  # the largest gap between two sets of advantages that counts as none


class RepeatPenalty:
    """Remembers recent choices since the last gain. Situations are told apart by their advantages, not by their
    pixels, which flicker while nothing that matters changes.

    A network's memory changes its advantages on each lap of a loop. So where a `frame` is given, every earlier choice
    on that very frame counts too.
    """

    def __init__(self) -> None:
        self._situations = np.empty((0, 0), np.float32)
        self._actions = np.zeros(_MEMORY, np.intp)
        self._count = 0
        self._uses_by_frame: dict[int, np.ndarray] = {}

    def choose(self, q: np.ndarray, scores: np.ndarray, penalty: float, frame: np.ndarray | None = None) -> int:
        """The action with the best score, less `penalty` times the square of its recent uses in this situation."""
        advantages, known = q - q.sum() / len(q), min(self._count, _MEMORY)
        if not known:
            self._situations = np.empty((_MEMORY, len(q)), np.float32)
        same = np.abs(self._situations[:known] - advantages).max(axis=1) < _SAME_SITUATION
        recent, ever = np.bincount(self._actions[:known][same], minlength=len(q)), np.zeros(len(q), int)
        if frame is not None:
            ever = self._uses_by_frame.setdefault(zlib.crc32(frame.tobytes()), ever)
        action = int((scores - penalty * np.maximum(recent, ever) ** 2).argmax())
        ever[action] += 1
        self._situations[self._count % _MEMORY], self._actions[self._count % _MEMORY] = advantages, action
        self._count += 1
        return action

    def clear(self) -> None:
        self._uses_by_frame.clear()
        self._count = 0
