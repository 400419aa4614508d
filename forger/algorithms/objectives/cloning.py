"""Behavioural cloning: the cross-entropy of the demonstrated action under softmax(Q / temperature)."""

from dataclasses import dataclass

from forger.algorithms.objectives.protocol import Losses, Objective, Values
from forger.config.keys import key
from forger.config.needs import CHAIN, DEMOS, setting
from forger.replay.sampler import Batch


@dataclass
class CloningSettings:
    temperature: float = key(
        0.1, "cloning: the scale of Q differences", low=1e-6, needs=[DEMOS, setting("learner.margin_loss", "soft")]
    )
    obedience: float = key(
        0.1,
        "cloning: weight of avoiding the moves that gain other sub-agents' items",
        low=0,
        needs=[DEMOS, CHAIN, setting("learner.margin_loss", "soft")],
    )


class Cloning(Objective):
    """It takes the place of DQfD's margin loss.

    What is held and seen tells what a demonstrator did next, so a clone can ignore its item. On borrowed rows it can't:
    the move that gained the lender's item is wrong for the borrower.
    """

    def add_to(self, losses: Losses, values: Values, batch: Batch) -> None:
        from forger.algorithms.losses import avoidance_loss, cloning_loss, tf

        loss = cloning_loss(values.outputs.q, batch.labels, self.learner.temperature)
        losses.add_demonstration_loss(loss, batch, self.learner.margin_priority)
        losses.log("cloning_loss", loss, batch.expert > 0)
        if self.learner.obedience:
            loss = avoidance_loss(values.outputs.q, batch.actions, self.learner.temperature)
            losses.total += self.learner.obedience * tf.reduce_mean(batch.weights * batch.disobedient * loss)
