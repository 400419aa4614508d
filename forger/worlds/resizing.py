"""Resize a picture with any number of channels, of bytes or of floats. Pillow would take a call for each channel."""

from functools import cache
from typing import NamedTuple

import numpy as np


class _Cover(NamedTuple):
    """Along one side: each new pixel covers `counts` old ones from its `first`.

    `further` has, for the second of them and each later one, the new pixels that have it and where it is.
    """

    first: np.ndarray
    counts: np.ndarray
    further: list[tuple[slice | np.ndarray, np.ndarray]]


def resized(pixels: np.ndarray, height: int, width: int) -> np.ndarray:
    """Each pixel is the mean of those that it covers, so that a thin line fades and doesn't vanish."""
    (rows, columns, channels), is_bytes = pixels.shape, pixels.dtype == np.uint8
    areas, most = _areas(rows, columns, height, width)
    by_row = _sums(pixels.reshape(rows, -1), height, np.min_scalar_type(255 * most) if is_bytes else pixels.dtype)
    means = _sums(by_row.T.reshape(columns, -1), width, by_row.dtype).reshape(width, channels, height) / areas
    return (np.rint(means, out=means) if is_bytes else means).astype(pixels.dtype).transpose(2, 0, 1)


def _sums(rows: np.ndarray, count: int, dtype: np.dtype) -> np.ndarray:
    """NumPy is quick only at adding whole rows, so columns are turned into rows."""
    cover = _cover(len(rows), count)
    sums = rows.take(cover.first, 0).astype(dtype, copy=False)
    for targets, sources in cover.further:
        sums[targets] += rows.take(sources, 0)
    return sums


@cache
def _areas(rows: int, columns: int, height: int, width: int) -> tuple[np.ndarray, int]:
    """[width, 1, height], and the largest."""
    areas = np.outer(_cover(columns, width).counts, _cover(rows, height).counts)
    return areas[:, None].astype(np.float32), int(areas.max())


@cache
def _cover(before: int, after: int) -> _Cover:
    """The old pixels whose centres lie in a new one, or else the one that its own centre lies in."""
    edges = (2 * np.arange(after + 1) * before + after) // (2 * after)
    first = np.where(np.diff(edges), edges[:-1], (2 * np.arange(after) + 1) * before // (2 * after))
    counts = np.diff(edges).clip(1)
    reaching = [np.flatnonzero(counts > place) for place in range(1, counts.max())]
    further = [(slice(None) if len(own) == after else own, first[own] + n) for n, own in enumerate(reaching, 1)]
    return _Cover(first, counts, further)
