"""Proportional sampling for prioritised replay (Schaul et al., 2016)."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np


class Priorities:
    """Priorities of `capacity` rows, in blocks with a sum for each item: a sum tree two levels deep.

    A row's priority is (|error| + floor) ** exponent. Rows that were never added have none and are never drawn.
    """

    def __init__(self, capacity: int, item_count: int, exponent: float, floor: float) -> None:
        self._exponent, self._floor = exponent, floor
        self._width = max(1, math.isqrt(capacity) // 4)
        shape = math.ceil(capacity / self._width), self._width
        self._blocks, self._owners = np.zeros(shape), np.zeros(shape, np.int32)
        self._sums, self._least = np.zeros((item_count, shape[0])), np.full((item_count, shape[0]), np.inf)
        self._largest_errors = np.ones(item_count)
        self.values, self.items = self._blocks.ravel()[:capacity], self._owners.ravel()[:capacity]

    def add(self, item: int, rows: np.ndarray) -> None:
        """New rows rank with the item's largest error so far, so each is soon seen."""
        self.items[rows] = item
        self._set(rows, self._largest_errors[item] ** self._exponent)

    def update(self, rows: np.ndarray, errors: np.ndarray) -> None:
        sizes = np.abs(errors, dtype=float)
        np.maximum.at(self._largest_errors, self.items[rows], sizes)
        self._set(rows, (sizes + self._floor) ** self._exponent)

    def remove(self, rows: np.ndarray) -> None:
        self._set(rows, 0.0)

    @property
    def totals(self) -> np.ndarray:
        return self._sums.sum(axis=1)

    def sample(self, item: int, count: int, rng: np.random.Generator, importance: float) -> tuple[np.ndarray, ...]:
        """One row from each of `count` equal shares of the item's total, and their importance weights."""
        ends = np.cumsum(self._sums[item])
        # Points lie in (0, total], and go to the first sum that reaches them, so an empty row can't be hit.
        points = np.minimum((np.arange(1, count + 1) - rng.random(count)) / max(count, 1), 1) * ends[-1]
        blocks = np.searchsorted(ends, points)
        within = np.cumsum(self._blocks[blocks] * (self._owners[blocks] == item), axis=1)
        rest = np.clip(points - (ends - self._sums[item])[blocks], np.finfo(float).tiny, within[:, -1])
        rows = blocks * self._width + (within < rest[:, None]).sum(axis=1)
        return rows, (self.values[rows] / self._least[item].min()) ** -importance

    def state(self) -> dict[str, Any]:
        return {"values": self.values, "largest_errors": self._largest_errors}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Once the rows have their items."""
        self._largest_errors[:] = state["largest_errors"]
        self._set(np.arange(len(self.values)), state["values"][: len(self.values)])

    def _set(self, rows: np.ndarray, priorities: np.ndarray | float) -> None:
        self.values[rows] = priorities
        touched = np.unique(self.items[rows] * np.int64(len(self._blocks)) + rows // self._width)
        items, blocks = np.divmod(touched, len(self._blocks))
        own = self._blocks[blocks] * (self._owners[blocks] == items[:, None])
        self._sums[items, blocks] = own.sum(axis=1)
        self._least[items, blocks] = own.min(axis=1, where=own > 0, initial=np.inf)
