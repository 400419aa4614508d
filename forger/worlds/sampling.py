"""A sample of any number of frames that still has all that decides how they are read."""

import itertools
from collections.abc import Iterator

import numpy as np

from forger.demos.layout import Layout
from forger.worlds.reader import Reading


def sample_of(frames: Iterator[np.ndarray], layout: Layout, room: int) -> dict[str, np.ndarray]:
    """Each part, in up to `room` evenly spread frames. If any were left out, three more rows stand for them."""
    kept, stride, seen = np.zeros((0, *layout.frame_shape), np.uint8), 1, 0
    extremes: dict[str, np.ndarray] = {}
    while chunk := list(itertools.islice(frames, room)):
        parts = layout.unpack(rows := np.array(chunk))
        if not seen and all(p.kind == "image" and Reading.of(p, parts[p.name]).kind == "picture" for p in layout.parts):
            return parts  # no further frame could change how these are read
        kept, seen = np.concatenate([kept, rows[-seen % stride :: stride]]), seen + len(rows)
        while len(kept) > room:
            kept, stride = kept[::2], 2 * stride
        extremes = {name: _extremes(np.concatenate([extremes.get(name, x[:0]), x])) for name, x in parts.items()}
    return {name: np.concatenate([x, extremes[name]]) if stride > 1 else x for name, x in layout.unpack(kept).items()}


def _extremes(rows: np.ndarray) -> np.ndarray:
    """Each number's least and greatest value, and one that isn't whole if it has any."""
    broken = np.take_along_axis(rows, np.expand_dims((rows != np.round(rows)).argmax(axis=0), 0), 0)[0]
    return np.stack([rows.min(axis=0), rows.max(axis=0), broken])
