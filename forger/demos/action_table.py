"""The discrete actions that stand for real controls: those that the demonstrations used, by k-means where they vary."""

import json
import warnings
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from forger.demos.controls import Controls
from forger.demos.layout import MAX_ACTIONS, Layout
from forger.errors import ForgerError

_MOST_CLUSTERED, _ROWS_AT_ONCE, _MOST_DIGITS = 20_000, 4096, 8


@dataclass(frozen=True, eq=False)
class ActionTable:
    """Continuous numbers are compared in units of their `spread` in the demonstrations."""

    controls: Controls
    rows: np.ndarray
    spread: np.ndarray

    @classmethod
    def fit(cls, controls: Controls, actions: np.ndarray, clusters: int) -> Self:
        """A row for each combination of the whole numbers, and `clusters` - 1 more where the others vary most."""
        whole, varying = controls.is_whole, actions[:, ~controls.is_whole].astype(float)
        spread = np.where(np.ptp(varying, axis=0) > 0, varying.std(axis=0), 1)
        _, combination, uses = np.unique(actions * whole, axis=0, return_inverse=True, return_counts=True)
        commonest = np.argsort(-uses, kind="stable")[: MAX_ACTIONS - clusters + 1]
        groups = [np.flatnonzero(combination.ravel() == number) for number in np.sort(commonest)]
        errors = np.sqrt([len(group) * (varying[group] / spread).var(axis=0).sum() for group in groups])
        further = np.diff(np.rint((clusters - 1) * np.cumsum([0, *errors]) / (errors.sum() or 1))).astype(int)
        # A median keeps what is often hit exactly, such as a throttle at 0 or at its stop.
        rows = [
            np.quantile(actions[group[cluster]], 0.5, axis=0, method="lower")
            for group, count in zip(groups, further.tolist(), strict=True)
            for cluster in _k_means(varying[group] / spread, 1 + count)
        ]
        if len(table := np.unique(rows, axis=0)) < 2:
            raise ForgerError(f"Every demonstrated action is {controls.name_of(table[0])}. Add play that takes others.")
        return cls(controls, table, spread)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """With as few digits as tell them apart."""
        for digits in range(2, _MOST_DIGITS):
            if len(set(names := [self.controls.name_of(row, digits) for row in self.rows.tolist()])) == len(names):
                return tuple(names)
        return tuple(f"{number}: {self.controls.name_of(row)}" for number, row in enumerate(self.rows.tolist()))

    def nearest(self, actions: np.ndarray) -> np.ndarray:
        """Each one's row: of those that agree on the most whole numbers, the closest in the others."""
        from scipy.spatial.distance import cdist

        whole, found = self.controls.is_whole, [np.zeros(0, int)]
        for some in np.split(actions, range(_ROWS_AT_ONCE, len(actions), _ROWS_AT_ONCE)):
            differing = cdist(some * whole, self.rows * whole, "hamming")
            distances = cdist(some[:, ~whole] / self.spread, self.rows[:, ~whole] / self.spread, "sqeuclidean")
            found.append(np.where(differing > differing.min(axis=1, keepdims=True), np.inf, distances).argmin(axis=1))
        return np.concatenate(found)

    def error_on(self, actions: np.ndarray) -> str:
        whole, errors, said = self.controls.is_whole, self.rows[self.nearest(actions)] - actions, []
        if whole.any():
            said.append(f"lacks the combination of {errors[:, whole].any(axis=1).mean():.1%} of the steps")
        if not whole.all():
            relative = np.mean((errors[:, ~whole] / self.spread) ** 2) ** 0.5
            said.append(f"has a root mean square error of {relative:.1%} of the controls' standard deviation")
        return f"The table of {len(self.rows)} actions {', and '.join(said)}."

    def to_json(self) -> str:
        return json.dumps({"rows": self.rows.tolist(), "spread": self.spread.tolist()})


@lru_cache(8)
def table_of(layout: str | None, table: str | None) -> ActionTable | None:
    """From `world.layout` and `world.action_table`."""
    if not (layout and table and (controls := Layout.from_json(layout).controls)):
        return None
    data = json.loads(table)
    rows = np.array(data["rows"], np.float32).reshape(len(data["rows"]), len(controls.is_whole))
    return ActionTable(controls, rows, np.array(data["spread"]).reshape(np.sum(~controls.is_whole)))


def _k_means(points: np.ndarray, count: int) -> list[np.ndarray]:
    """The members of each cluster."""
    from scipy.cluster.vq import kmeans2, vq

    sample = points[:: 1 + len(points) // _MOST_CLUSTERED]
    if count == 1 or (count := min(count, len(np.unique(sample, axis=0)))) == 1:
        return [np.arange(len(points))]
    with warnings.catch_warnings(action="ignore"):  # of a cluster that ends up empty
        centres, _ = kmeans2(sample, count, iter=20, minit="++", seed=0)
    labels, _ = vq(points, centres)
    return [np.flatnonzero(labels == label) for label in np.unique(labels)]
