"""What an update minimises, as a function of Q values: DQfD's losses, and those of play."""

from dataclasses import replace
from typing import Any, NamedTuple

from forger.agents import losses
from forger.agents.backend import tf
from forger.agents.replay import Batch
from forger.settings import LearnerSettings, OnlineSettings


class Report(NamedTuple):
    """Per-row results of an update. `errors` set the priorities; `td_loss` covers the batch's TD rows."""

    errors: Any
    td_loss: Any
    margin_loss: Any
    q: Any
    agrees: Any


def batch_signature(state_shape: tuple[int, ...]) -> Batch:
    rows, numbers, td = tf.TensorSpec([None]), tf.TensorSpec([None], tf.int32), tf.TensorSpec([2, None])
    return Batch(*[rows] * len(Batch._fields))._replace(
        states=tf.TensorSpec([None, *state_shape], tf.uint8),
        next_states=tf.TensorSpec([None, None, *state_shape], tf.uint8),
        heads=numbers,
        actions=numbers,
        rewards=td,
        discounts=td,
    )


def objective_keys(settings: LearnerSettings, online: OnlineSettings | None) -> tuple[Any, ...]:
    """Settings for a graph's key, without those that are known to reach it only as inputs."""
    inputs: dict[str, Any] = {"batch_size": 0, "learning_rate": 0}
    pace: dict[str, Any] = {"round": 0, "start": 0, "capacity": 0, "updates_per_step": 0}
    return replace(settings, **inputs), online and replace(online, **inputs, **pace)


def objective(
    q: Any, online_later: Any, target_later: Any, batch: Batch, settings: LearnerSettings, online: OnlineSettings | None
) -> tuple[Any, Report]:
    """`q` is for the batch's states, and the other two are for its next states."""
    td_rows = tf.shape(batch.rewards)[1]
    q_taken = losses.pick(q, batch.actions)
    errors = q_taken[:td_rows] - losses.double_q_target(batch.rewards, batch.discounts, online_later, target_later)
    td = tf.reduce_sum(losses.huber(errors, settings.huber_delta), axis=0)
    if settings.margin_loss == "hinge":
        margin = losses.hinge_margin(q, batch.actions, settings.margin)
    else:
        margin = losses.soft_margin(q, batch.actions, settings.temperature)
    by_advantage = online is not None and online.loss == "advantage"
    td_weights = batch.weights[:td_rows]
    if by_advantage:  # on a row from play, TD would flatten the gaps between the actions, which are the policy
        td_weights *= (1 - batch.played[:td_rows]) * tf.cast(td_rows / tf.shape(q)[0], tf.float32)
    total = settings.td_weight * tf.reduce_mean(td_weights * td)
    total += tf.reduce_mean(batch.weights * batch.expert * margin)
    agrees = tf.argmax(q, axis=1, output_type=tf.int32) == batch.actions
    surprise = tf.abs(errors[0])
    for_every_row = tf.pad(surprise, [[0, tf.shape(q)[0] - td_rows]])
    if settings.margin_priority:
        surprise = for_every_row = for_every_row + batch.expert * margin
    if online and by_advantage:
        chances = losses.pick(tf.nn.softmax(q / online.temperature), batch.actions)
        policy = losses.clipped_advantage(chances, batch.chances, batch.advantages, online.clip)
        value = tf.math.divide_no_nan((tf.reduce_max(q, axis=1) - batch.returns) ** 2, 2 * batch.value_units)
        total += tf.reduce_mean(batch.weights * batch.played * (policy + online.value_weight * value))
        surprise = tf.where(batch.played > 0, batch.advantages * (1 - chances), for_every_row)
    return total, Report(surprise, td, margin, q_taken, agrees)
