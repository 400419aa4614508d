"""Prioritised transitions of all items: the demo buffer, or the agent buffer."""

from collections.abc import Sequence

import numpy as np

from forger.config.training import PlaySettings, UpdateSettings
from forger.replay.priorities import Priorities


class Buffer:
    """Rows in the order that they were played. Row r is a decision of the item `names[items[r]]`.

    A row that isn't `counted` has no priority: a network with memory goes through it, and learns nothing from it.
    Memory begins anew at `starts`, and `memory` has its state before each row, where that was kept. A demonstration's
    `labels` are the actions to imitate, or -1.
    """

    def __init__(
        self,
        transitions: np.ndarray,
        names: Sequence[str],
        exponent: float,
        settings: UpdateSettings | PlaySettings,
        state_size: int = 0,
    ) -> None:
        rows = len(transitions)
        self.transitions, self.names, self.importance = transitions, list(names), settings.importance_exponent
        self.priorities = Priorities(rows, len(names), exponent, settings.priority_floor)
        self.items, self.counted, self.starts = self.priorities.items, np.zeros(rows, bool), np.zeros(rows, bool)
        self.memory = np.zeros((rows, state_size), np.float16)
        self.labels = transitions["action"].astype(np.int32)
        self.sizes = dict.fromkeys(names, 0)

    def add(self, item: str, rows: np.ndarray, errors: np.ndarray | None = None) -> None:
        """Count these rows as the item's. With no `errors` to go by, they rank first."""
        self.counted[rows] = True
        self.sizes[item] += len(rows)
        self.priorities.add(self.names.index(item), rows)
        if errors is not None:
            self.priorities.update(rows, errors)

    def remove(self, item: str, rows: np.ndarray) -> None:
        self.counted[rows] = self.starts[rows] = False
        self.sizes[item] -= len(rows)
        self.priorities.remove(rows)

    def relative_priorities(self, rows: np.ndarray) -> np.ndarray:
        """Each row's over the mean of its item's. It is 0 where a row isn't counted."""
        means = self.priorities.totals / np.maximum(list(self.sizes.values()), 1)
        return self.priorities.values[rows] / np.where(means, means, 1)[self.items[rows]]
