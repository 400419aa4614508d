"""What a sub-agent is paid."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from forger.agent.snapshot import Snapshot
from forger.chains.chain import items_of
from forger.config.training import PlaySettings
from forger.worlds import world_kind


@dataclass(frozen=True)
class PseudoReward:
    """1 for each unit of `item` gained. If `net`, a unit lost costs 1; if not, only a unit above the most held pays.

    Either way nothing is earned by spending the item and gaining it again, which would keep a subtask from ending.
    Prices count `scale` times, so that a death weighs the same against any subtask, however many units it takes.
    One of `guarded` is paid back when it is regained, or a long search would cost more than dying at once.
    """

    item: str
    net: bool = False
    scale: float = 1.0
    guarded: Mapping[str, float] = field(default_factory=dict)
    health: str | None = None
    death_penalty: float = 0.0
    time_penalty: float = 0.0

    @classmethod
    def of(cls, item: str, snapshot: Snapshot, online: PlaySettings | None) -> Self | None:
        """With no `online` it is the paper's. Making an item is meant to use others up, so those are free to it.

        A flat agent has none, unless rewards are its inventory: it is then paid 1 for each, as sub-agents are.
        """
        if not (snapshot.chain or snapshot.world.counts_rewards):
            return None
        if online is None or not snapshot.chain:
            return cls(item)
        kind, rules = world_kind(snapshot.world), snapshot.rules
        spends = item in rules.make or not rules.known
        others = [name for name in items_of(snapshot.chain) if name != item and not spends]
        guarded = dict.fromkeys([*kind.vitals, *others], online.waste_penalty)
        guarded |= {kind.health: online.harm_penalty} if kind.health else {}
        scale = _units_in_a_subtask(item, snapshot)
        per_frame = online.time_penalty if kind.health else 0.0  # or a death that costs nothing would be a way out
        return cls(item, online.net_gains, scale, guarded, kind.health, online.death_penalty, per_frame)

    def pay(self, levels: Mapping[str, np.ndarray], most_held: int = 0) -> np.ndarray:
        """T rewards, from T + 1 levels of the item and of those that are guarded. `most_held` is from before them."""
        own = levels[self.item]
        gains = np.diff(own if self.net else np.maximum.accumulate(np.maximum(own, most_held)))
        kept = sum(price * np.diff(levels[name]) for name, price in self.guarded.items() if name in levels)
        alive = levels[self.health] > 0 if self.health and self.health in levels else np.ones(len(own), bool)
        costs = self.time_penalty + self.death_penalty * (alive[:-1] & ~alive[1:]) - kept
        return gains - self.scale * costs


def _units_in_a_subtask(item: str, snapshot: Snapshot) -> int:
    if need := snapshot.rules.needs.get(item):
        return max(1, need.until - need.at)
    if snapshot.world.counts_rewards:  # each is a feat of its own
        return 1
    return max([1, *(step.count for step in snapshot.chain if step.item == item)])
