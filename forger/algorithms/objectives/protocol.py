"""What an objective is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from forger.agent.snapshot import Snapshot
from forger.replay.agent_buffers import Experience
from forger.replay.sampler import Batch
from forger.rollout.collect import OptionRollout


class Values(NamedTuple):
    """The network's `outputs` for a batch's states, and its and the target network's Q for the next states."""

    outputs: Any
    online_later: Any
    target_later: Any


@dataclass
class Losses:
    """What the objectives add up. `errors` set the priorities of the batch's first rows, or of all."""

    total: Any = 0.0
    errors: Any = None
    metrics: dict[str, Any] = field(default_factory=dict)

    def log(self, name: str, values: Any, counted: Any = True) -> None:
        """A value for each row. Each item's curve has the mean over its rows that are `counted`."""
        from forger.networks.backend import tf

        self.metrics[name] = tf.where(counted, tf.cast(values, tf.float32), np.nan)

    def add_demonstration_loss(self, loss: Any, batch: Batch, prioritised: bool) -> None:
        """It counts on an item's own demonstrations alone. Curves have it as `margin_loss`, whichever it is."""
        from forger.algorithms.losses import padded, tf

        self.total += tf.reduce_mean(batch.weights * batch.expert * loss)
        if prioritised:
            self.errors = padded(self.errors, batch.actions) + batch.expert * loss
        self.log("margin_loss", loss, batch.expert > 0)


@dataclass(frozen=True)
class Objective:
    """A part of the loss. `learner` and `online` are those sections of the settings; pretraining has no `online`."""

    learner: Any
    online: Any = None

    def add_to(self, losses: Losses, values: Values, batch: Batch) -> None:
        raise NotImplementedError


@dataclass
class NoSettings:
    pass


class OnlineObjective(Objective):
    """One that learns from the agent's own rows. `online=NAME` chooses the `OBJECTIVE` of the file NAME.py.

    Attributes:
        Settings: a dataclass of its keys, which join the section `online`.
        preset: the other keys of `online` that choosing it sets.
        columns: its own fields of a transition, which `annotate` fills and a batch has in `columns`.
        keep_exact: the column whose rows must not be augmented, if there is one.
        uses_td: whether the agent's rows get DQfD's TD losses, which can learn from play of any age.
        uses_noise: whether noisy layers are on, in the actors and in the learner.
    """

    Settings: ClassVar[type] = NoSettings
    preset: ClassVar[Mapping[str, Any]] = {}
    columns: ClassVar[tuple[str, ...]] = ()
    keep_exact: ClassVar[str | None] = None
    uses_td: ClassVar[bool] = False
    uses_noise: ClassVar[bool] = True

    def require_sense(self) -> None:
        """Refuse settings that it can't work with."""

    def updates_per_step(self, decisions: float) -> float:
        """The default, for a budget of that many decisions."""
        return 0.002

    def at(self, progress: float) -> Self:
        """This objective when that share of the budget is spent."""
        return self

    def for_actors(self, snapshot: Snapshot) -> Snapshot:
        return snapshot

    def annotate(self, experience: Experience, rollout: OptionRollout, rewards: np.ndarray) -> None:
        """Fill `columns` in, on the worker that played. `rewards` has one for each transition."""

    def rank(self, round_: Sequence[Experience]) -> Sequence[np.ndarray | None]:
        """Finish `columns` with a whole round in view, and give the errors that priorities start from."""
        return [None] * len(round_)
