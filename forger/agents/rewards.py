"""What a sub-agent is paid."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from forger.agents.weights import Weights
from forger.chains.chain import items_of
from forger.settings import OnlineSettings
from forger.worlds import world_kind


@dataclass(frozen=True)
class PseudoReward:
    """1 for each unit of `item` gained. If `net`, a unit lost costs 1. One of `guarded` lost costs `harm_penalty`.

    That is paid back when it is regained, or a long search would cost more than dying at once.
    Gains alone can be farmed: a wood agent learns to place tables, so that its turn never ends and wood keeps coming.
    """

    item: str
    net: bool = False
    guarded: tuple[str, ...] = ()
    harm_penalty: float = 0.0

    @classmethod
    def of(cls, item: str, weights: Weights, online: OnlineSettings | None) -> Self:
        """With no `online` it is the paper's. Making an item is meant to use others up, and so may cost only health."""
        if online is None:
            return cls(item)
        spends = item in weights.rules.make or not weights.rules.known
        guarded = (world_kind(weights.world).health, *(() if spends else items_of(weights.chain)))
        return cls(
            item, online.net_gains, tuple(name for name in guarded if name and name != item), online.harm_penalty
        )

    def pay(self, levels: Mapping[str, np.ndarray]) -> np.ndarray:
        """T rewards, from T + 1 levels of each item."""
        change = np.diff(levels[self.item])
        kept = sum(np.diff(levels[name]) for name in self.guarded if name in levels)
        return (change if self.net else np.maximum(change, 0)) + self.harm_penalty * kept
