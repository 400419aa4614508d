"""World seeds. Each purpose has its own, so no run trains on a world that any run is scored on."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from forger.config.sections import WorldSettings
from forger.worlds import OWN

MAX_SEED, MAX_EPISODES = 2**32 - 1, 10**6
Purpose = Literal["evaluation", "validation", "demonstration", "forging"]
_RANGES = {"evaluation": 0, "validation": 10**16, "demonstration": 2 * 10**16, "forging": 3 * 10**16}
# In 32 bits, each purpose has its own part of every million. The first million is left to users.
_PARTS = {"evaluation": (0, 5), "validation": (5, 6), "demonstration": (6, 7), "forging": (7, 10)}
_MILLIONS = 2**31 // MAX_EPISODES - 1  # so that a signed integer will do too


def world_seeds(
    purpose: Purpose, seed: int, episodes: int, world: WorldSettings | None = None, skip: int = 0
) -> Sequence[int]:
    """Less the first `skip`. A user's `world` gets seeds of 32 bits, since many a generator takes no others."""
    first = _RANGES[purpose] + (seed + 1) * MAX_EPISODES
    if not world or world.name not in OWN:
        return range(first + skip, first + episodes)
    start, end = (tenths * MAX_EPISODES // 10 for tenths in _PARTS[purpose])
    numbers = np.arange(skip, episodes)
    million, place = np.divmod(seed * MAX_EPISODES + numbers, end - start)
    folded = (million % _MILLIONS + 1) * MAX_EPISODES + start + place
    return np.where((first + numbers <= MAX_SEED) & (numbers < end), first + numbers, folded).tolist()
