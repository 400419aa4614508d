"""Behavioural cloning: the cross-entropy of the demonstrated action under softmax(Q / temperature)."""

from dataclasses import dataclass

from forger.algorithms.objectives.protocol import Losses, Objective, Values
from forger.config.keys import key
from forger.config.needs import DEMOS, setting
from forger.replay.sampler import Batch


@dataclass
class CloningSettings:
    temperature: float = key(
        0.1, "cloning: the scale of Q differences", low=1e-6, needs=[DEMOS, setting("learner.margin_loss", "soft")]
    )


class Cloning(Objective):
    """It takes the place of DQfD's margin loss."""

    def add_to(self, losses: Losses, values: Values, batch: Batch) -> None:
        from forger.algorithms.losses import cloning_loss

        loss = cloning_loss(values.outputs.q, batch.actions, self.learner.temperature)
        losses.add_demonstration_loss(loss, batch, self.learner.margin_priority)
        losses.log("cloning_loss", loss, batch.expert > 0)
