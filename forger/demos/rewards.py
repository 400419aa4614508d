"""`world.inventory=rewards`: each size of positive reward is an item, which is counted and never spent."""

from collections.abc import Mapping

import numpy as np

from forger.demos.trajectory import MAX_ITEMS
from forger.errors import ForgerError

PREFIX = "reward_"


def item_for(reward: float) -> str:
    """Stores keep float32, so a reward has one name in play and in a store."""
    return f"{PREFIX}{float(np.float32(reward)):g}"


def with_reward(held: Mapping[str, int], reward: float) -> Mapping[str, int]:
    return {**held, item_for(reward): held.get(item_for(reward), 0) + 1} if reward > 0 else held


def count_rewards(rewards: np.ndarray) -> dict[str, np.ndarray]:
    """T + 1 counts of each item, from T rewards."""
    items = np.array([item_for(reward) if reward > 0 else "" for reward in rewards.tolist()])
    if len(names := sorted(set(items.tolist()) - {""})) > MAX_ITEMS:
        raise ForgerError(f"An episode has over {MAX_ITEMS:,} sizes of reward. Leave world.inventory=rewards out.")
    return {name: np.cumsum(np.r_[False, items == name]) for name in names}
