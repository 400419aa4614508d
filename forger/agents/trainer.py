"""The loop that pretraining and forging share: draw a batch, update, reprioritise."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from forger.agents.curves import Curves
from forger.agents.learner import Learner
from forger.agents.replay import Portion, Replay
from forger.agents.subagents import SubAgents
from forger.settings import OnlineSettings


class Trainer:
    def __init__(self, subagents: SubAgents, replay: Replay, seed: int, online: OnlineSettings | None = None) -> None:
        self.curves = Curves()
        self._groups, self._replay = subagents.groups, replay
        self._sampling, noise = np.random.default_rng(seed).spawn(2)
        self._learner = Learner(subagents, replay.settings, noise, online)

    def train(self, portions: Mapping[str, Portion], rates: Sequence[float]) -> Iterator[int]:
        """An update at each learning rate, yielding the count so far. The items must be of one group.

        The group's other items keep their Q values.
        """
        group = next(group for group in self._groups if portions.keys() <= set(group))
        frozen = set(group).difference(portions)
        upcoming = self._replay.sample(group, portions, self._sampling)
        with ThreadPoolExecutor(1) as thread:
            for update, rate in enumerate(rates, 1):
                batch, draws = upcoming
                running = thread.submit(self._learner.update, group, batch, rate, frozen)
                if update < len(rates):
                    upcoming = self._replay.sample(group, portions, self._sampling)  # drawn while the update runs
                report = running.result()
                self._replay.reprioritise(draws, report.errors)
                self.curves.add(group, batch, report)
                yield update
