"""Waypoints along a recording, which tell how far play has come where gains are far apart (Aytar et al., 2018).

No network learns them. A waypoint's marks are the pixels that the player's moves changed: those in which the recording
differs from the same game left alone. So clocks and creatures don't count, and a pause has no waypoint.
"""

from collections.abc import Sequence

import numpy as np

_MARKS, _SCENE = 64, 2048  # bytes of a frame
_IN_REACH, _LIKENESS, _RIVALS_LEAD = 32, 0.5, 0.2
_FLASH, _ELSEWHERE = 0.1, 0.18  # shares of a frame: changed for a moment, and unlike a waypoint's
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
    """The nearest to the `last` one whose marks the frame shows, or else that one. Those ahead come first.

    So a recording's short detour needn't be followed. The same spot of another room shows the marks too. The frame
    must therefore mostly be that one's, and where it differs from the likest nearby, it mustn't side with that rival.
    """
    seen, first = frame.ravel(), max(0, last - _IN_REACH)
    near = waypoints[first : last + 1 + _IN_REACH]
    missed = np.minimum(np.abs(seen[near["marks"]] - near["values"]), near["contrast"]).sum(axis=1)
    shown = first + np.flatnonzero(missed < (1 - _LIKENESS) * near["contrast"].sum(axis=1))
    for number in sorted(shown.tolist(), key=lambda number: (number <= last, abs(number - last))):
        if number == last:
            break
        scenes = waypoints["scene"][first : max(last, number) + 1]
        distances = (scenes != _scene(seen)).sum(axis=1, dtype=np.int16)
        apart = np.count_nonzero(scenes[distances.argmin()] != scenes[number - first])
        if distances[number - first] <= min(_ELSEWHERE * _SCENE, distances.min() + _RIVALS_LEAD * apart):
            return number
    return last


def _scene(seen: np.ndarray) -> np.ndarray:
    return seen[np.arange(_SCENE) * 7919 % len(seen)]  # a prime stride falls on no one column or colour
