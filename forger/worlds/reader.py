"""Read each part of an observation as what it is: a picture, a grid of codes, a choice, a vector or words."""

import math
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from forger.demos.layout import Layout, Part
from forger.networks.table import patch_side
from forger.worlds.protocol import Mirror
from forger.worlds.resizing import resized

LEAST_GRID, _LEAST_FLOAT_PICTURE, _LEAST_BLANK_PICTURE = 3, 16, 36  # along a side
_MOST_CODES, _SPARE_CODES, _MOST_CHOICES = 64, 16, 2000
_WORD_FEATURES = 256
_SWAMPED = 1000  # a standard deviation of this many usual distances is that of a few outliers


class Reading(NamedTuple):
    """How one part is read. Its numbers become (x - offset) * scale.

    A `picture`, `floats` or `codes` has its rows and its columns on the axes `rows` and `rows` + 1, and all others are
    channels. It is resized to `sides`, if it has any. A picture of `floats` has an offset and a scale for each channel.
    """

    kind: str
    offset: float | list[float] = 0.0
    scale: float | list[float] = 1.0
    choices: int = 0
    rows: int = 0
    sides: Sequence[int] = ()

    @classmethod
    def of(cls, part: Part, sample: np.ndarray, as_in_version_2: bool = False) -> "Reading":
        """`sample` has a row for each of many observations. Version 2 of the network has every picture as bytes."""
        if part.kind in ("choice", "text"):
            return cls(part.kind, choices=part.choices)
        low, high, shape = float(sample.min()), float(sample.max()), part.shape
        is_whole = part.kind == "image" or bool((sample == np.round(sample)).all())
        pairs = [(min(shape[axis : axis + 2]), shape[axis] == shape[axis + 1], -axis) for axis in range(len(shape) - 1)]
        side, _, rows = max(pairs, default=(0, False, 0))
        if (
            side >= LEAST_GRID
            and is_whole
            and low >= 0
            and high < _MOST_CODES
            and (high or side < _LEAST_BLANK_PICTURE)
        ):
            return cls("codes", choices=2 if high == 1 else max(int(high) + 1, _SPARE_CODES), rows=-rows)
        if side >= LEAST_GRID and part.kind == "image":
            return cls("picture", rows=-rows)
        if side >= _LEAST_FLOAT_PICTURE and as_in_version_2:
            return cls("picture", low, 255 / (high - low or 1), rows=-rows)
        if side >= _LEAST_FLOAT_PICTURE:
            pixels = np.moveaxis(sample, (1 - rows, 2 - rows), (1, 2))
            centres, distances = _median_and_distance(pixels.reshape(math.prod(pixels.shape[:3]), -1))
            return cls("floats", centres.tolist(), (1 / distances).tolist(), rows=-rows)
        most = min(_MOST_CODES, _MOST_CHOICES // math.prod(shape)) if shape else _MOST_CHOICES
        if is_whole and 0 < high - low < most:
            return cls("choice", low, choices=int(high - low) + 1)
        flat = sample.reshape(len(sample), -1).astype(float)
        mean, spread = flat.mean(axis=0), np.where(np.ptp(flat, axis=0) > 0, flat.std(axis=0), 1)
        centres, distances = _median_and_distance(flat)
        is_swamped = (spread > _SWAMPED * distances) & (not as_in_version_2)
        return cls(
            "vector",
            np.where(is_swamped, centres, mean).tolist(),
            (1 / np.where(is_swamped, distances, spread)).tolist(),
        )

    def fitted(self, observed: Part, size: int | None) -> "Reading":
        """A picture is shrunk until no side is longer than `size`, and stretched to whole patches."""
        if self.kind not in ("picture", "floats"):
            return self
        whole = self.sides_in(observed)
        factor = min(1, (size or math.inf) / max(whole))
        sides = [max(1, round(side * factor)) for side in whole]
        patch, to_whole = patch_side(sides), math.ceil if factor == 1 else round
        sides = [to_whole(side / patch) * patch for side in sides]
        return self if sides == list(whole) else self._replace(sides=sides)

    def sides_in(self, observed: Part) -> tuple[int, ...]:
        return observed.shape[self.rows : self.rows + 2]

    def part(self, observed: Part) -> Part:
        if self.kind == "raw":
            return observed
        if self.kind == "text":
            return Part(observed.keys, "vector", (_WORD_FEATURES,))
        if self.kind in ("choice", "vector"):
            return Part(observed.keys, self.kind, observed.shape, self.choices)
        channels = math.prod(observed.shape) // math.prod(self.sides_in(observed))
        kind = "floats" if self.kind == "floats" else "image"
        return Part(observed.keys, kind, (*(self.sides or self.sides_in(observed)), channels), self.choices)


@dataclass(frozen=True)
class Reader:
    """An encoder with no state. Its frame has the parts of `observed` as `readings` say, and the counts of `items`."""

    observed: Layout
    readings: Sequence[Reading]
    items: Sequence[str]
    cell_size: int = 0

    @cached_property
    def layout(self) -> Layout:
        parts = [reading.part(part) for reading, part in zip(self.readings, self.observed.parts, strict=True)]
        counts = [Part(("inventory",), "counts", (len(self.items),))] if self.items else []
        return Layout((*parts, *counts), self.observed.actions, self.cell_size)

    def __call__(self, frame: np.ndarray, inventory: Mapping[str, int], _last_action: int | None) -> np.ndarray:
        flat, pieces = frame.reshape(-1), []
        for part, span, reading, offset, scale in self._steps:
            x = flat[span].view(part.dtype)
            if reading.kind in ("choice", "vector"):
                x = ((x - offset) * scale).astype("<f4")
            elif reading.kind == "text":
                x = _bag_of_words(x.tobytes())
            elif reading.kind != "raw":
                x = x.reshape(part.shape)
                x = np.moveaxis(x, (reading.rows, reading.rows + 1), (0, 1)) if reading.rows else x
                x = x.reshape(*x.shape[:2], -1)
                if reading.kind == "floats":  # a logarithm keeps a far sky from flattening what is near
                    x = np.arcsinh((x - offset) * scale).astype("<f4")
                elif part.kind != "image":
                    x = np.clip(np.rint((x - offset) * scale), 0, 255).astype(np.uint8)
                x = (resized(x, *reading.sides) if reading.sides else x).reshape(-1)
            pieces.append(x.view(np.uint8))
        pieces.append(np.array([inventory.get(item, 0) for item in self.items], "<f4").view(np.uint8))
        return np.concatenate(pieces).reshape(self.layout.frame_shape)

    def mirrored(self, mirror: Mirror) -> Mirror | None:
        """A symmetry of the observation, as one of this reader's frames. None if it isn't along a grid's side."""
        for reading, observed, (part, span) in zip(
            self.readings, self.observed.parts, self.layout.spans(), strict=False
        ):
            if part.is_grid and mirror.part in (None, part.name) and mirror.axis - reading.rows in (0, 1):
                extents = zip((mirror.rows, mirror.columns), part.shape, reading.sides_in(observed), strict=False)
                rows, columns = (extent and round(extent * now / before) for extent, now, before in extents)
                axis, within = mirror.axis - reading.rows, (span, part.shape[:2])
                return replace(mirror, axis=axis, rows=rows, columns=columns, within=within)
        return None

    @cached_property
    def _steps(self) -> list[tuple[Part, slice, Reading, np.ndarray, np.ndarray]]:
        pairs = zip(self.observed.spans(), self.readings, strict=True)
        return [(*place, one, np.array(one.offset), np.array(one.scale)) for place, one in pairs]


@lru_cache(256)
def _bag_of_words(text: bytes) -> np.ndarray:
    """Counts of its words and of its pairs of words, hashed."""
    words = re.findall(r"\w+", text.decode(errors="replace").casefold())
    places = [zlib.crc32(term.encode()) % _WORD_FEATURES for term in (*words, *map(" ".join, pairwise(words)))]
    return np.bincount(np.array(places, int), minlength=_WORD_FEATURES).astype("<f4")


def _median_and_distance(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each column: the median, and the median distance from it of the values that differ. Outliers move neither."""
    centres = np.quantile(rows, 0.5, axis=0, method="lower").astype(float)
    distances = np.sort(np.abs(rows - centres), axis=0)
    middle = ((distances == 0).sum(axis=0) + len(rows) - 1) // 2
    usual = np.take_along_axis(distances, middle[None], 0)[0]
    return centres, np.where(usual > 0, usual, 1)
