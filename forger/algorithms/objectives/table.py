"""Which objectives there are, and which of them an update minimises."""

import importlib
import pkgutil
from dataclasses import replace
from typing import Any

from forger.algorithms import objectives
from forger.algorithms.objectives.cloning import Cloning
from forger.algorithms.objectives.dqfd import DQfD
from forger.algorithms.objectives.extra import ExtraLoss
from forger.algorithms.objectives.protocol import Losses, OnlineObjective, Values
from forger.replay.sampler import Batch

ONLINE: dict[str, type[OnlineObjective]] = {
    file.name: module.OBJECTIVE
    for file in pkgutil.iter_modules(objectives.__path__)
    if hasattr(module := importlib.import_module(f"{objectives.__name__}.{file.name}"), "OBJECTIVE")
}


class Loss:
    """The whole loss, but for L2: TD, the demonstration loss, forging's objective and a user's term."""

    def __init__(self, learner: Any, online: Any = None) -> None:
        self.settings = learner
        self.online = ONLINE[online.loss](learner, online) if online else DQfD(learner)
        self._parts = [
            DQfD(learner, online, demos_only=not self.online.uses_td),
            *[Cloning(learner)] * (learner.margin_loss == "soft"),
            *[self.online] * (type(self.online) is not DQfD),
            *[ExtraLoss(learner)] * bool(learner.extra_loss),
        ]

    def __call__(self, values: Values, batch: Batch) -> Losses:
        losses = Losses()
        for part in self._parts:
            part.add_to(losses, values, batch)
        return losses

    def graph_key(self, shaping: object) -> str | None:
        """Settings that reach a graph only as inputs are left out. A user's code may change under the same name."""
        inputs: dict[str, Any] = {"batch_size": 0, "learning_rate": 0}
        online = self.online.online and replace(self.online.online, **inputs, round=0, start=0, capacity=0)
        return (
            repr((shaping, replace(self.settings, **inputs), online))
            if shaping and not self.settings.extra_loss
            else None
        )
