"""Resize a picture with any number of channels, of bytes or of floats. Pillow would take a call for each channel."""

from pathlib import Path

import numpy as np

from forger.io.compiling import compiler

_compiled = compiler([Path(__file__)], nogil=True)


@_compiled
def resized(pixels: np.ndarray, height: int, width: int) -> np.ndarray:
    """Each pixel is the mean of those that it covers, so that a thin line fades and doesn't vanish."""
    rows, columns, channels = pixels.shape
    flat, sums = pixels.reshape(rows, -1), np.empty(columns * channels, np.float32)
    spans = [_covered(x, columns, width) for x in range(width)]
    out = np.empty((height, width, channels), np.float32)
    for y in range(height):
        top, bottom = _covered(y, rows, height)
        sums[:] = 0
        for row in range(top, bottom):
            for i in range(len(sums)):
                sums[i] += flat[row, i]
        for x, (left, right) in enumerate(spans):
            for channel in range(channels):
                total = np.float32(0)
                for column in range(left, right):
                    total += sums[column * channels + channel]
                out[y, x, channel] = total / ((bottom - top) * (right - left))
    return out


@_compiled
def _covered(place: int, before: int, after: int) -> tuple[int, int]:
    """The old pixels whose centres lie in a new one, or else the one that its own centre lies in."""
    start, end = (2 * place * before + after) // (2 * after), (2 * (place + 1) * before + after) // (2 * after)
    centre = (2 * place + 1) * before // (2 * after)
    return (start, end) if end > start else (centre, centre + 1)
