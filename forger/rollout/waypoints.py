"""Waypoints along a recording, which tell how far play has come where gains are far apart (Aytar et al., 2018).

No network learns them. A waypoint's marks are the pixels that the player's moves changed: those in which the recording
differs from the same game left alone. So clocks and creatures don't count, and a pause has no waypoint.
"""

from collections.abc import Sequence

import numpy as np

_MARKS, _SCENE = 64, 2048  # bytes of a frame
_TURNED_BACK, _NEAR, _IN_REACH = 3, 8, 48  # waypoints
_LIKENESS, _LIKENESS_TURNED_ROUND, _RIVALS_LEAD = 0.5, 0.4, 0.2
_SPRITES, _FLASH, _ELSEWHERE = 0.02, 0.1, 0.18  # shares of a frame: on the move, changed for a moment, another place's
# Play is paid each change of `potential`, so that to go back costs what the way will pay again (Ng et al., 1999).
# The next waypoint is due in `patience` frames. `scene` is a sample of the whole frame.
WAYPOINT = np.dtype(
    [
        ("potential", np.float32),
        ("patience", np.int32),
        ("marks", np.int32, _MARKS),
        ("values", np.int16, _MARKS),
        ("contrast", np.uint8, _MARKS),
        ("scene", np.uint8, _SCENE),
    ]
)


def waypoint_at(frame: np.ndarray, others: Sequence[np.ndarray], is_pixel: np.ndarray) -> np.ndarray:
    """`others` are the game left alone and the recording later on. It differs from both where the player is now."""
    seen, waypoint = frame.ravel().astype(np.int16), np.zeros((), WAYPOINT)
    contrast = np.abs([seen - other.ravel() for other in others]).min(axis=0) * is_pixel
    contrast *= np.count_nonzero(contrast) <= max(_MARKS, _FLASH * len(seen))
    waypoint["marks"] = marks = np.resize(np.argsort(-contrast, kind="stable"), _MARKS)
    waypoint["values"], waypoint["contrast"], waypoint["scene"] = seen[marks], contrast[marks], _scene(seen)
    return waypoint


def located(waypoints: np.ndarray, last: int, frame: np.ndarray) -> int:
    """The nearest to the `last` one that the frame shows, or else that one. Those ahead come first.

    Some rooms differ only in their creatures. So play takes a short cut only by coming into a room that is like none
    near the `last`.
    """
    first = max(0, last - _IN_REACH)
    some, own = waypoints[first : last + 1 + _IN_REACH], last - first
    if set(marked := _marked(some, frame, _LIKENESS)) <= {own}:
        return last
    distances = _distances(some, frame)
    is_near = distances[max(0, own - _NEAR) : own + _NEAR + 1].min() <= distances.min() + _SPRITES * _SCENE
    for number in sorted(marked, key=lambda number: (number <= own, abs(number - own))):
        if _is_in_room_of(number, some, distances) and (abs(number - own) <= _NEAR or not is_near):
            return first + number
    return last


class Way:
    """A recording's waypoints, less each way there and back, which would give one place two potentials.

    It has turned back once it has passed a few in reverse, since the first marks in a room may be of its creatures.
    """

    def __init__(self) -> None:
        self.waypoints: list[np.ndarray] = []
        self._passed_in_reverse: list[int] = []  # how many in a row, down to each
        self._settled = 0

    def add(self, waypoint: np.ndarray) -> None:
        self.waypoints.append(waypoint)
        self._passed_in_reverse.append(0)

    def settle(self) -> None:
        """At a gain, the way to which was no detour."""
        self._settled = len(self.waypoints)

    def see(self, frame: np.ndarray) -> None:
        passed = self._passed_in_reverse
        first = max(self._settled, len(passed) - 2 * _NEAR)
        some = np.array(self.waypoints[first:], WAYPOINT)
        for number in _marked(some[:-1], frame, _LIKENESS_TURNED_ROUND):
            if _is_in_room_of(number, some, _distances(some, frame)):
                at = first + number
                passed[at] = 1 + max(passed[at + 1 : at + 3])
                if passed[at] >= _TURNED_BACK:
                    del self.waypoints[at + 1 :], passed[at + 1 :]
                    return


def _marked(some: np.ndarray, frame: np.ndarray, likeness: float) -> list[int]:
    """Those whose marks the frame shows, as the same spot of another room does too."""
    missed = np.minimum(np.abs(frame.ravel()[some["marks"]] - some["values"]), some["contrast"]).sum(axis=1)
    return np.flatnonzero(missed < (1 - likeness) * some["contrast"].sum(axis=1)).tolist()


def _distances(some: np.ndarray, frame: np.ndarray) -> np.ndarray:
    return (some["scene"] != _scene(frame.ravel())).sum(axis=1, dtype=np.int16)


def _is_in_room_of(number: int, some: np.ndarray, distances: np.ndarray) -> bool:
    """The frame is mostly that one's, and where that differs from the likest, it doesn't side with this rival."""
    differences = np.count_nonzero(some["scene"][distances.argmin()] != some["scene"][number])
    return distances[number] <= min(_ELSEWHERE * _SCENE, distances.min() + _RIVALS_LEAD * differences)


def _scene(seen: np.ndarray) -> np.ndarray:
    return seen[np.arange(_SCENE) * 7919 % len(seen)]  # a prime stride falls on no one column or colour
