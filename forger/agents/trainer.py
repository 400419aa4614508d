"""The loop that pretraining and forging share: draw a batch, update, reprioritise."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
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
        self._groups, self._replay = subagents.groups, replay
        self._sampling, noise = np.random.default_rng(seed).spawn(2)
        self._learner = Learner(subagents, replay.settings, noise, online)
        self._upcoming: tuple[Batch, list[Draw]] | None = None

    def train(self, portions: Mapping[str, Portion], rates: Sequence[float]) -> Iterator[None]:
        """An update at each learning rate, with a yield after each. The items must be of one group.

        The group's other items keep their Q values.
        """
        group = next(group for group in self._groups if portions.keys() <= set(group))
        frozen = set(group).difference(portions)
        with ThreadPoolExecutor(1) as thread:
            for update, rate in enumerate(rates, 1):
                batch, draws = self._upcoming or self._replay.sample(group, portions, self._sampling)
                running = thread.submit(self._learner.update, group, batch, rate, frozen)
                # The next batch is drawn while this update runs.
                self._upcoming = self._replay.sample(group, portions, self._sampling) if update < len(rates) else None
                report = running.result()
                self._replay.reprioritise(draws, report.errors)
                self.curves.add(group, batch, report)
                yield

    def state(self) -> dict[str, Any]:
        """All but the agent buffers. It may be taken in the middle of `train`."""
        batch, draws = self._upcoming or (None, [])
        return {
            "learner": self._learner.state(),
            "priorities": {item: buffer.priorities.state() for item, buffer in self._replay.demos.items()},
            "curves": self.curves.state(),
            "random": self._sampling.bit_generator.state,
            "batch": batch,
            "draws": draws,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self._learner.restore(state["learner"])
        for item, buffer in self._replay.demos.items():
            buffer.priorities.restore(state["priorities"][item])
        self.curves.restore(state["curves"])
        self._sampling.bit_generator.state = state["random"]
        self._upcoming = state["batch"] and (Batch(*state["batch"]), [Draw(*draw) for draw in state["draws"]])
