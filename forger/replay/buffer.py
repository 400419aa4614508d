"""One item's prioritised transitions: its demo buffer, or its agent buffer."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from forger.config.training import UpdateSettings
from forger.replay.priorities import Priorities


@dataclass
class Buffer:
    """An item's transitions: the `size` rows of `transitions` that have a priority."""

    transitions: np.ndarray
    priorities: Priorities
    importance: float
    size: int = 0

    @classmethod
    def of_demonstrations(cls, transitions: np.ndarray, settings: UpdateSettings) -> Self:
        priorities = Priorities(len(transitions), settings.priority_exponent, settings.priority_floor)
        priorities.add(np.arange(len(transitions)))
        return cls(transitions, priorities, settings.importance_exponent, len(transitions))

    def __len__(self) -> int:
        return self.size
