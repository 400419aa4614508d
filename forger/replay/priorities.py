"""Proportional sampling for prioritised replay (Schaul et al., 2016)."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np


class Priorities:
    """Priorities of `capacity` rows, in blocks with a sum each: a sum tree two levels deep, which NumPy walks at once.

    A row's priority is (|error| + floor) ** exponent. Rows that were never added have none and are never drawn.
    """

    def __init__(self, capacity: int, exponent: float, floor: float) -> None:
        self._exponent, self._floor = exponent, floor
        self._width = max(1, math.isqrt(capacity) // 4)
        self._blocks = np.zeros((math.ceil(capacity / self._width), self._width))
        self._sums = np.zeros(len(self._blocks))
        self._least = np.full(len(self._blocks), np.inf)
        self._largest_error = 1.0

    def add(self, rows: np.ndarray) -> None:
        """New rows rank with the largest error so far, so each is soon seen."""
        self._set(rows, self._largest_error**self._exponent)

    def update(self, rows: np.ndarray, errors: np.ndarray) -> None:
        sizes = np.abs(errors)
        self._largest_error = max(self._largest_error, float(sizes.max(initial=0)))
        self._set(rows, (sizes + self._floor) ** self._exponent)

    def remove(self, rows: np.ndarray) -> None:
        self._set(rows, 0.0)

    @property
    def total(self) -> float:
        return float(self._sums.sum())

    def of(self, rows: np.ndarray) -> np.ndarray:
        return self._blocks.flat[rows]

    def sample(self, count: int, rng: np.random.Generator, importance: float) -> tuple[np.ndarray, np.ndarray]:
        """One row from each of `count` equal shares of the total, and their importance weights."""
        ends = np.cumsum(self._sums)
        # Points lie in (0, total], and go to the first sum that reaches them, so an empty row can't be hit.
        points = np.minimum((np.arange(1, count + 1) - rng.random(count)) / max(count, 1), 1) * ends[-1]
        blocks = np.searchsorted(ends, points)
        within = np.cumsum(self._blocks[blocks], axis=1)
        rest = np.clip(points - (ends - self._sums)[blocks], np.finfo(float).tiny, within[:, -1])
        rows = blocks * self._width + (within < rest[:, None]).sum(axis=1)
        return rows, (self._blocks.flat[rows] / self._least.min()) ** -importance

    def state(self) -> dict[str, Any]:
        return {"blocks": self._blocks, "largest_error": self._largest_error}

    def restore(self, state: Mapping[str, Any]) -> None:
        self._largest_error = state["largest_error"]
        self._set(np.arange(self._blocks.size), state["blocks"].ravel())

    def _set(self, rows: np.ndarray, priorities: np.ndarray | float) -> None:
        self._blocks.flat[rows] = priorities
        touched = np.unique(rows // self._width)
        blocks = self._blocks[touched]
        self._sums[touched] = blocks.sum(axis=1)
        self._least[touched] = blocks.min(axis=1, where=blocks > 0, initial=np.inf)
