"""Mirror pictures in place, several times as fast as NumPy's copies of one pixel at a time."""

from pathlib import Path

import numpy as np

from forger.io.compiling import compiler


@compiler([Path(__file__)], nogil=True)
def flip(
    data: np.ndarray, starts: np.ndarray, stride: int, sides: tuple[int, int], axis: int, channels: tuple[int, ...]
) -> None:
    """The pictures at `starts` of flat `data`, whose rows are `stride` bytes apart.

    A pixel's size is the length of `channels`, which the compiler knows. Nothing is checked.
    """
    (height, width), size = sides, len(channels)
    before = np.empty((height, width * size), data.dtype)
    for start in starts:
        for y in range(height):
            first = np.uint64(start + y * stride)  # a signed index is checked for counting from the end
            for i in range(np.uint64(width * size)):
                before[y, i] = data[first + i]
        for y in range(height):
            first = np.uint64(start + y * stride)
            if axis:
                for x in range(width):
                    for channel in range(size):
                        data[first + np.uint64(x * size + channel)] = before[
                            y, np.uint64((width - 1 - x) * size + channel)
                        ]
            else:
                for i in range(np.uint64(width * size)):
                    data[first + i] = before[height - 1 - y, i]
