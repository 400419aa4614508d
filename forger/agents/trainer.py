"""The loop that pretraining and forging share: draw a batch, update, reprioritise."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from forger.agents.curves import Curves
from forger.agents.learner import Learner
from forger.agents.replay import Batch, Draw, Portion, Replay
from forger.agents.subagents import SubAgents
from forger.settings import OnlineSettings


class Trainer:
    def __init__(self, subagents: SubAgents, replay: Replay, seed: int, online: OnlineSettings | None = None) -> None:
        self.curves = Curves()
        self._groups, self._shared, self._replay = subagents.groups, subagents.shared, replay
        self._sampling, noise = np.random.default_rng(seed).spawn(2)
        self._learner = Learner(subagents, replay.settings, noise, online)
        self._upcoming: tuple[Batch, list[Draw]] | None = None

    def begin(self, items: Sequence[str], seed: int) -> None:
        """Make what follows the same, whatever was trained before. A shared network has nothing before it."""
        if not self._shared:
            sampling, noise = np.random.default_rng([seed, *"".join(items).encode()]).spawn(2)
            self._sampling, self._learner.rng, self._upcoming = sampling, noise, None
            self.curves.drop_pending()

    def train(self, portions: Mapping[str, Portion], rates: Sequence[float]) -> Iterator[None]:
        """An update at each learning rate, with a yield after each. The items must be of one group.

        The group's other items keep their Q values.
        """
        group = next(group for group in self._groups if portions.keys() <= set(group))
        frozen = set(group).difference(portions)

        def draw_next(wanted: bool) -> Batch | None:
            self._upcoming = self._replay.sample(group, portions, self._sampling) if wanted else None
            return self._upcoming[0] if self._upcoming else None

        for update, rate in enumerate(rates, 1):
            batch, draws = self._upcoming or self._replay.sample(group, portions, self._sampling)
            report = self._learner.update(group, batch, rate, frozen, partial(draw_next, update < len(rates)))
            self._replay.reprioritise(draws, report.errors)
            self.curves.add(group, batch, report)
            yield

    def state(self, items: Collection[str] | None = None) -> dict[str, Any]:
        """All but the agent buffers, or what the networks of `items` need. It may be taken in the middle of `train`."""
        groups = [group for group in self._groups if items is None or set(group).intersection(items)]
        own = [item for group in groups for item in group]
        batch, draws = self._upcoming or (None, [])
        demos = self._replay.demos
        return {
            "learner": self._learner.state(groups),
            "priorities": {item: demos[item].priorities.state() for item in own if item in demos},
            "curves": self.curves.state(own),
            "random": self._sampling.bit_generator.state,
            "batch": batch,
            "draws": draws,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self._learner.restore(state["learner"])
        for item, priorities in state["priorities"].items():
            self._replay.demos[item].priorities.restore(priorities)
        self.curves.restore(state["curves"])
        self._sampling.bit_generator.state = state["random"]
        self._upcoming = state["batch"] and (Batch(*state["batch"]), [Draw(*draw) for draw in state["draws"]])
