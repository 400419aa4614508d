"""World seeds. Each purpose has a range of its own, so no run trains on a world that any run is scored on."""

from typing import Literal

MAX_SEED, MAX_EPISODES = 2**32 - 1, 10**6
Purpose = Literal["evaluation", "validation", "demonstration", "forging"]
_RANGES = {"evaluation": 0, "validation": 10**16, "demonstration": 2 * 10**16, "forging": 3 * 10**16}


def world_seeds(purpose: Purpose, seed: int, episodes: int) -> range:
    first = _RANGES[purpose] + (seed + 1) * MAX_EPISODES
    return range(first, first + episodes)
