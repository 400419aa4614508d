"""Waypoints along a recording, which tell how far play has come where gains are far apart (Aytar et al., 2018).

No network learns them. A waypoint's marks are the pixels that the player's moves changed: those in which the recording
differs from the same game left alone. So clocks and creatures don't count, and a pause has no waypoint.
"""

from collections.abc import Sequence

import numpy as np

_MARKS, _SCENE = 64, 2048  # bytes of a frame
_IN_REACH, _LIKENESS = 16, 0.5
_FLASH, _ELSEWHERE = 0.1, 0.25  # shares of a frame: changed for a moment, and unlike a waypoint's
# To reach one pays `reward`, and the next is due in `patience` frames. `scene` is a sample of the whole frame.
WAYPOINT = np.dtype(
    [
        ("reward", np.float32),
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


def next_reached(waypoints: np.ndarray, last: int, frame: np.ndarray) -> int:
    """The first after the `last` one reached whose marks the frame shows, or else that one. Some may be skipped.

    The same spot of another room shows the marks too. So the whole frame must mostly be that one's, as near to it as
    to the last, and not much nearer to any in between.
    """
    seen, near = frame.ravel(), waypoints[last : last + 1 + _IN_REACH]
    missed = np.minimum(np.abs(seen[near["marks"]] - near["values"]), near["contrast"]).sum(axis=1)
    shown = missed < (1 - _LIKENESS) * near["contrast"].sum(axis=1)
    if not shown[1:].any():
        return last
    differences = np.abs(near["scene"] - _scene(seen).astype(np.int16))
    distances = differences.sum(axis=1)
    shown &= np.count_nonzero(differences, axis=1) < _ELSEWHERE * _SCENE
    shown &= distances <= np.minimum(distances[0], 2 * np.minimum.accumulate(distances))
    return last + int(np.argmax(shown & (np.arange(len(near)) > 0)))


def _scene(seen: np.ndarray) -> np.ndarray:
    return seen[np.arange(_SCENE) * 7919 % len(seen)]  # a prime stride falls on no one column or colour
