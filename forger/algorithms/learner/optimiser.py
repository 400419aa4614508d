"""AdamW's state and constants. Keras's optimisers keep variables, which would tie a graph to one network."""

import math
from dataclasses import dataclass
from typing import Any

from forger.config.training import UpdateSettings

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-7
_WARM_UP = 0.02


@dataclass
class Training:
    """What a network carries from one update to the next, beside its parameters."""

    target: list[Any]
    mean: list[Any]
    variance: list[Any]
    updates: int = 0

    @property
    def corrections(self) -> tuple[float, float]:
        """For the running mean's and variance's start from zero."""
        return 1 - BETA1**self.updates, 1 - BETA2**self.updates


def is_regularised(name: str) -> bool:
    return not (name.startswith("conv") and name.endswith("bias"))


def learning_rate(settings: UpdateSettings, progress: float) -> float:
    """The step size when a share `progress` of the training is done."""
    if not settings.cosine_decay:
        return settings.learning_rate
    return settings.learning_rate * min(progress / _WARM_UP, (1 + math.cos(math.pi * progress)) / 2)
