"""Training metrics per item, averaged into the points of a curve."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from forger.replay.sampler import Batch

Point = dict[str, float]


class Curves:
    """`points[item]` is a list of {"update": n, metric: mean since the point before}."""

    def __init__(self) -> None:
        self.points: dict[str, list[Point]] = defaultdict(list)
        self._pending: dict[str, dict[str, list[np.ndarray]]] = defaultdict(lambda: defaultdict(list))

    def add(self, group: Sequence[str], batch: Batch, metrics: Mapping[str, np.ndarray]) -> None:
        """`metrics` have a value for each row, or NaN where the row doesn't count."""
        metrics = {**metrics, "demo_share": 1 - batch.from_agent}
        for head in np.unique(batch.heads):
            own, pending = batch.heads == head, self._pending[group[head]]
            for metric, values in metrics.items():
                pending[metric].append(values[own])

    def note(self, item: str, metric: str, value: float) -> None:
        self._pending[item][metric].append(np.array([value]))

    def close_point(self, update: int) -> dict[str, Point]:
        for item, pending in self._pending.items():
            values = {metric: np.concatenate(parts) for metric, parts in pending.items()}
            counted = {metric: rows[~np.isnan(rows)] for metric, rows in values.items()}
            means = {metric: round(float(rows.mean()), 5) for metric, rows in counted.items() if rows.size}
            self.points[item].append({"update": update, **means})
        closed = {item: self.points[item][-1] for item in self._pending}
        self._pending.clear()
        return closed

    def drop_pending(self) -> None:
        self._pending.clear()

    def state(self, items: Sequence[str]) -> dict[str, Any]:
        pending = {item: {k: np.concatenate(v) for k, v in metrics.items()} for item, metrics in self._pending.items()}
        return {"points": {item: points for item, points in self.points.items() if item in items}, "pending": pending}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.points.update({item: list(points) for item, points in state["points"].items()})
        self._pending.clear()
        for item, metrics in state["pending"].items():
            self._pending[item].update({metric: [values] for metric, values in metrics.items()})

    def latest(self, metric: str, items: Sequence[str]) -> float:
        """The mean over `items` of their last points."""
        values = [self.points[item][-1][metric] for item in items if metric in (self.points.get(item) or [{}])[-1]]
        return float(np.mean(values)) if values else float("nan")
