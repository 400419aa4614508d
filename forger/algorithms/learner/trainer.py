"""An update, in pretraining and in forging: draw a batch, take a step, reprioritise."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from forger.agent.subagents import SubAgents
from forger.algorithms.learner.curves import Curves
from forger.algorithms.objectives.table import Loss
from forger.replay.sampler import Batch, BatchShare, Replay, Sample, Sequences


class Trainer:
    def __init__(self, subagents: SubAgents, replay: Replay, loss: Loss, seed: int) -> None:
        from forger.algorithms.learner.updates import Learner  # imports TensorFlow, so bad input is found first

        self.curves, self.subagents = Curves(), subagents
        self._groups, self._shared, self._replay = subagents.groups, subagents.shared, replay
        self._sampling, noise = np.random.default_rng(seed).spawn(2)
        self._learner = Learner(subagents, loss, noise)
        self._upcoming: tuple[Batch, Sample] | None = None

    def begin(self, items: Sequence[str], seed: int) -> None:
        """Make what follows the same, whatever was trained before. A shared network has nothing before it."""
        if not self._shared:
            sampling, noise = np.random.default_rng([seed, *"".join(items).encode()]).spawn(2)
            self._sampling, self._learner.rng, self._upcoming = sampling, noise, None
            self.curves.drop_pending()

    def update(self, batch_shares: Mapping[str, BatchShare], rate: float, another_follows: bool) -> None:
        """Train the items of `batch_shares`, which are of one group. Its other items keep their Q values.

        If another update with these batch_shares follows, its batch is drawn while this one runs.
        """
        group = next(group for group in self._groups if batch_shares.keys() <= set(group))

        def draw_next() -> None:
            self._upcoming = self._replay.sample(group, batch_shares, self._sampling) if another_follows else None

        batch, sample = self._upcoming or self._replay.sample(group, batch_shares, self._sampling)
        report = self._learner.update(group, batch, rate, set(group).difference(batch_shares), draw_next)
        self._replay.feed_back(sample, report.errors, report.memory)
        self.curves.add(group, batch, report.metrics)

    def state(self, items: Collection[str] | None = None) -> dict[str, Any]:
        """All but the agent buffers, or what the networks of `items` need. It may be taken between any two updates."""
        groups = [group for group in self._groups if items is None or set(group).intersection(items)]
        own = [item for group in groups for item in group]
        return {
            "learner": self._learner.state(groups),
            "curves": self.curves.state(own),
            "random": self._sampling.bit_generator.state,
            "upcoming": self._upcoming and [_by_name(part) for part in self._upcoming],
            "replay": self._replay.state(),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self._learner.restore(state["learner"])
        self.curves.restore(state["curves"])
        self._sampling.bit_generator.state = state["random"]
        if state["replay"]:
            self._replay.restore(state["replay"])
        self._upcoming = None
        if state["upcoming"]:
            batch, sample = state["upcoming"]
            sequences = Sequences(**batch["sequences"]) if batch["sequences"] else ()
            self._upcoming = Batch(**batch)._replace(sequences=sequences), Sample(**sample)


def _by_name(part: Any) -> Any:
    return {name: _by_name(value) for name, value in part._asdict().items()} if hasattr(part, "_asdict") else part
