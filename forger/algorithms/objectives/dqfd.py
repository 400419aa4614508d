"""Deep Q-learning from demonstrations (Hester et al., 2018): 1-step and n-step TD, and a large-margin loss."""

from dataclasses import dataclass
from typing import Any, ClassVar

from forger.algorithms.objectives.protocol import Losses, OnlineObjective, Values
from forger.config.keys import key
from forger.config.needs import DEMOS, setting
from forger.replay.sampler import Batch


@dataclass
class DQfDSettings:
    td_weight: float = key(1.0, "weight of the TD losses", low=0)
    huber_delta: float = key(0.4, "where the TD losses turn from square to linear", low=1e-6)
    margin: float = key(
        0.4,
        "the lead that the demonstrated action must have",
        low=0,
        needs=[DEMOS, setting("learner.margin_loss", "hinge")],
    )


@dataclass(frozen=True)
class DQfD(OnlineObjective):
    """Its TD losses are part of every update, since they give the values their scale.

    Beside another online objective they are for `demos_only`, and weigh by their share of the batch.
    """

    demos_only: bool = False
    uses_td: ClassVar[bool] = True
    preset: ClassVar[dict[str, Any]] = {
        "td_share": 1.0,
        "batch_size": 128,
        "updates_per_step": 0.03,
        "capacity": 200_000,
        "schedule": "constant",
        "demo_share": 0.25,
        "learning_rate": 2e-4,
        "temperature": 0.03,
    }

    def add_to(self, losses: Losses, values: Values, batch: Batch) -> None:
        from forger.algorithms.losses import double_q_target, hinge_margin, huber, padded, pick, tf

        settings, q, td_rows = self.learner, values.outputs.q, tf.shape(batch.rewards)[1]
        q_taken = pick(q, batch.actions)
        targets = double_q_target(batch.rewards, batch.discounts, values.online_later, values.target_later)
        errors = q_taken[:td_rows] - targets
        if batch.sequences:
            errors *= batch.sequences.has_later
        td, weights = tf.reduce_sum(huber(errors, settings.huber_delta), axis=0), batch.weights[:td_rows]
        if self.demos_only:
            weights *= (1 - batch.from_agent[:td_rows]) * tf.cast(td_rows / tf.shape(q)[0], tf.float32)
        losses.total += settings.td_weight * tf.reduce_mean(weights * td)
        losses.errors = tf.abs(errors[0])
        if settings.margin_loss == "hinge":
            margin = hinge_margin(q, batch.actions, settings.margin)
            losses.add_demonstration_loss(margin, batch, settings.margin_priority)
        losses.log("td_loss", padded(td, q), padded(weights, q) > 0)
        losses.log("agreement", tf.argmax(q, axis=1, output_type=tf.int32) == batch.actions, batch.expert > 0)
        losses.log("q", q_taken)


OBJECTIVE = DQfD
