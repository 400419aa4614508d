"""Deep Q-learning from demonstrations (Hester et al., 2018): 1-step and n-step TD, and a large-margin loss.

One wasted step changes a value by less than the network's error, so plain TD erases the cloned ranking of the actions.
In play a target therefore keeps most of its action's shortfall from the best, which widens the gaps by 1 / (1 - that
share): advantage learning (Baird, 1999). It also imitates the agent's own moves by their advantage, as AWAC does (Nair
et al., 2020).
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from forger.algorithms.objectives.protocol import Losses, OnlineObjective, Values
from forger.config.keys import key
from forger.config.needs import DEMOS, setting
from forger.replay.sampler import Batch

_UPDATES_BY_ROOT, _MOST_UPDATES_PER_STEP = 3.5, 0.1
_key = partial(key, needs=[setting("online.loss", "dqfd")])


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


@dataclass
class DQfDInPlay:
    self_imitation: float = _key(1.0, "dqfd: weight of cloning the agent's own moves by their advantage", low=0)
    action_gap: float = _key(
        0.8, "dqfd: share of an action's shortfall from the best that its target keeps", low=0, high=1
    )
    double_q: bool = _key(False, "dqfd: the online network chooses the next action, and not the target")
    scale_errors: bool = _key(True, "dqfd: count errors in whole subtasks, and not in units of the item")


@dataclass(frozen=True)
class DQfD(OnlineObjective):
    """Its TD losses are part of every update, since they give the values their scale.

    Beside another online objective they are for `demos_only`, and weigh by their share of the batch.
    """

    demos_only: bool = False
    Settings = DQfDInPlay
    uses_td: ClassVar[bool] = True
    preset: ClassVar[dict[str, Any]] = {
        "batch_size": 512,
        "td_share": 1.0,
        "td_weight": 3.0,
        "huber_delta": 1.0,
        "n_step": 5,
        "target_every": 100,
        "optimiser": "adam",
        "learning_rate": 1.5e-3,
        "weight_decay": 0.3,
        "importance_exponent": 0.6,
        "demo_share": 0.25,
        "temperature": 0.1,
    }

    @property
    def columns(self) -> tuple[str, ...]:  # type: ignore[override]
        """`scale` is what the whole subtask pays. Pretraining has none."""
        return ("scale",) if self.online else ()

    def updates_per_step(self, decisions: float) -> float:
        """The fewer steps there are, the more is made of each."""
        return min(_MOST_UPDATES_PER_STEP, _UPDATES_BY_ROOT / max(decisions, 1) ** 0.5)

    def add_to(self, losses: Losses, values: Values, batch: Batch) -> None:
        from forger.algorithms.losses import double_q_target, hinge_margin, huber, padded, pick, tf

        settings, q, td_rows = self.learner, values.outputs.q, tf.shape(batch.rewards)[1]
        q_taken, in_play = pick(q, batch.actions), None if self.demos_only else self.online
        choosing = values.target_later if in_play and not in_play.double_q else values.online_later
        targets = double_q_target(batch.rewards, batch.discounts, choosing, values.target_later)
        counted = batch.sequences.has_later if batch.sequences else tf.ones_like(targets)
        unit = tf.maximum(batch.columns["scale"][:td_rows], 1) if in_play and in_play.scale_errors else 1.0
        gaps = tf.stop_gradient(q_taken - tf.reduce_max(q, axis=1)) * (in_play.action_gap if in_play else 0.0)
        errors = ((q_taken - gaps)[:td_rows] - targets) * counted / unit
        td, weights = tf.reduce_sum(huber(errors, settings.huber_delta), axis=0), batch.weights[:td_rows]
        if self.demos_only:
            weights *= (1 - batch.from_agent[:td_rows]) * tf.cast(td_rows / tf.shape(q)[0], tf.float32)
        losses.total += settings.td_weight * tf.reduce_mean(weights * td)
        losses.errors = tf.abs(errors[0])
        if settings.margin_loss == "hinge":
            margin = hinge_margin(q, batch.labels, settings.margin)
            losses.add_demonstration_loss(margin, batch, settings.margin_priority)
        if in_play and in_play.self_imitation:
            surprises = (targets - tf.reduce_max(q[:td_rows], axis=1)) * counted / unit
            advantages = tf.math.divide_no_nan(tf.reduce_sum(surprises, axis=0), tf.reduce_sum(counted, axis=0))
            self._imitate_itself(losses, q, batch, padded(advantages, q), padded(tf.reduce_max(counted, axis=0), q))
        losses.log("td_loss", padded(td, q), padded(weights, q) > 0)
        losses.log("agreement", tf.argmax(q, axis=1, output_type=tf.int32) == batch.labels, batch.expert > 0)
        losses.log("q", q_taken)

    def _imitate_itself(self, losses: Losses, q: Any, batch: Batch, advantages: Any, known: Any) -> None:
        from forger.algorithms.losses import in_own_units, self_imitation_loss, tf

        weights = batch.weights * batch.from_agent * known
        # At any other temperature than the actors', average moves alone would sharpen or blur the policy each round.
        temperature = self.online.temperature or self.learner.temperature
        loss = self_imitation_loss(q, batch.actions, in_own_units(advantages, weights), temperature)
        losses.total += self.online.self_imitation * tf.reduce_mean(weights * loss)
        losses.log("self_imitation_loss", loss, weights > 0)


OBJECTIVE = DQfD
