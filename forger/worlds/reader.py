"""Read each part of an observation as what it is: a picture, a grid of codes, a choice or a vector."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from forger.demos.layout import Layout, Part
from forger.worlds.protocol import Mirror

LEAST_GRID, _LEAST_FLOAT_PICTURE, _LEAST_BLANK_PICTURE = 3, 16, 36  # along a side
_MOST_CODES, _SPARE_CODES, _MOST_CHOICES = 64, 16, 2000


class Reading(NamedTuple):
    """How one part is read. Its numbers become (x - offset) * scale.

    A `picture` or `codes` has its rows and its columns on the axes `rows` and `rows` + 1, and all others are channels.
    """

    kind: str
    offset: float | list[float] = 0.0
    scale: float | list[float] = 1.0
    choices: int = 0
    rows: int = 0

    @classmethod
    def of(cls, part: Part, sample: np.ndarray) -> "Reading":
        """`sample` has a row for each of many observations."""
        if part.kind == "choice":
            return cls("choice", choices=part.choices)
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
        if side >= _LEAST_FLOAT_PICTURE:
            return cls("picture", low, 255 / (high - low or 1), rows=-rows)
        most = min(_MOST_CODES, _MOST_CHOICES // math.prod(shape)) if shape else _MOST_CHOICES
        if is_whole and 0 < high - low < most:
            return cls("choice", low, choices=int(high - low) + 1)
        flat = sample.reshape(len(sample), -1).astype(float)
        spread = flat.std(axis=0)
        return cls("vector", flat.mean(axis=0).tolist(), (1 / np.where(spread > 1e-6, spread, 1)).tolist())

    def part(self, observed: Part) -> Part:
        if self.kind == "raw":
            return observed
        if self.kind in ("choice", "vector"):
            return Part(observed.keys, self.kind, observed.shape, self.choices)
        sides = observed.shape[self.rows : self.rows + 2]
        return Part(observed.keys, "image", (*sides, math.prod(observed.shape) // math.prod(sides)), self.choices)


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
            elif reading.kind != "raw":
                if part.kind != "image":
                    x = np.clip(np.rint((x - offset) * scale), 0, 255).astype(np.uint8)
                if reading.rows:
                    x = np.moveaxis(x.reshape(part.shape), (reading.rows, reading.rows + 1), (0, 1)).reshape(-1)
            pieces.append(x.view(np.uint8))
        pieces.append(np.array([inventory.get(item, 0) for item in self.items], "<f4").view(np.uint8))
        return np.concatenate(pieces).reshape(self.layout.frame_shape)

    def mirrored(self, mirror: Mirror) -> Mirror | None:
        """A symmetry of the observation, as one of this reader's frames. None if it isn't along a grid's side."""
        for reading, (part, span) in zip(self.readings, self.layout.spans(), strict=False):
            if part.kind == "image" and mirror.part in (None, part.name) and mirror.axis - reading.rows in (0, 1):
                return replace(mirror, axis=mirror.axis - reading.rows, within=(span, part.shape[:2]))
        return None

    @cached_property
    def _steps(self) -> list[tuple[Part, slice, Reading, np.ndarray, np.ndarray]]:
        pairs = zip(self.observed.spans(), self.readings, strict=True)
        return [(*place, one, np.array(one.offset), np.array(one.scale)) for place, one in pairs]
