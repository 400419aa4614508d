"""Waypoints along a recording, which tell how far play has come where gains are far apart (Aytar et al., 2018).

No network learns them. A waypoint's marks are the pixels that the player's moves changed: those in which the recording
differs from the same game left alone. So clocks and creatures don't count, and a pause has no waypoint.
"""

from collections.abc import Sequence

import numpy as np

_MARKS, _SCENE = 64, 2048  # bytes of a frame
_NEAR, _IN_REACH = 8, 48  # waypoints
_LIKENESS, _RIVALS_LEAD = 0.5, 0.2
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
    """The nearest to the `last` one whose marks the frame shows, or else that one. Those ahead come first.

    The same spot of another room shows the marks too. The frame must therefore mostly be that one's, and where it
    differs from the likest in reach, it mustn't side with that rival. Some rooms differ only in their creatures. So
    play cuts a recording's detour only by coming into a room that is like none near the `last`.
    """
    seen, first = frame.ravel(), max(0, last - _IN_REACH)
    some, own = waypoints[first : last + 1 + _IN_REACH], last - first
    missed = np.minimum(np.abs(seen[some["marks"]] - some["values"]), some["contrast"]).sum(axis=1)
    shown = np.flatnonzero(missed < (1 - _LIKENESS) * some["contrast"].sum(axis=1)).tolist()
    if set(shown) <= {own}:
        return last
    distances = (some["scene"] != _scene(seen)).sum(axis=1, dtype=np.int16)
    least, likest = distances.min(), some["scene"][distances.argmin()]
    is_near = distances[max(0, own - _NEAR) : own + _NEAR + 1].min() <= least + _SPRITES * _SCENE
    for number in sorted(shown, key=lambda number: (number <= own, abs(number - own))):
        most = min(_ELSEWHERE * _SCENE, least + _RIVALS_LEAD * np.count_nonzero(likest != some["scene"][number]))
        if distances[number] <= most and (abs(number - own) <= _NEAR or not is_near):
            return first + number
    return last


def _scene(seen: np.ndarray) -> np.ndarray:
    return seen[np.arange(_SCENE) * 7919 % len(seen)]  # a prime stride falls on no one column or colour
