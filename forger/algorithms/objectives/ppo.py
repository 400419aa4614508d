"""Proximal policy optimisation (Schulman et al., 2017). The policy is softmax(Q / temperature), and the value max Q."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from forger.agent.snapshot import Snapshot
from forger.algorithms.objectives.protocol import Losses, OnlineObjective, Values
from forger.config.keys import key
from forger.config.needs import setting
from forger.errors import ForgerError
from forger.replay.agent_buffers import Experience
from forger.replay.sampler import Batch
from forger.rollout.collect import OptionRollout

_SETTLING = 0.15  # of the budget, in which returns come to rely on values that pretraining left wrong for play
# Of the budget. A cold policy makes fewer slips, and must learn to leave the places that only luck got it out of.
_COOLING = (1 / 3, 2 / 3)
_LEAST_SPREAD = 0.03  # keeps the noise in a task that always works from being blown up to the size of a real signal
_key = partial(key, low=0, needs=[setting("online.loss", "ppo")])


@dataclass
class PPOSettings:
    trace: float = _key(0.6, "ppo: GAE lambda; a value's is halfway to 1", high=1)
    clip: float = _key(0.3, "ppo: how far an action's probability may move, as a share of itself")
    value_weight: float = _key(0.75, "ppo: weight of the value loss")
    final_temperature: float | None = _key(
        None, "ppo: what temperature falls to in the budget's middle third", low=1e-6
    )


def lambda_returns(rewards: np.ndarray, values: np.ndarray, gamma: float, gae_lambda: float) -> np.ndarray:
    """T returns from T rewards and T + 1 values, of which the last is 0 at a terminal state."""
    returns, later = np.empty(len(rewards)), values[-1]
    for t in reversed(range(len(rewards))):
        returns[t] = later = rewards[t] + gamma * ((1 - gae_lambda) * values[t + 1] + gae_lambda * later)
    return returns


class PPO(OnlineObjective):
    """The behaviour probability is 0 for a move that the Q values had no say in, which then has no policy loss.

    The ratio needs that probability to be the network's own. So there is no layer noise, repeat penalty or mirroring.
    The value's squared error is divided by `value_unit`, so that the balance of the losses holds for any reward.
    """

    Settings = PPOSettings
    columns = ("behaviour_probability", "return", "advantage", "value_unit", "temperature")
    keep_exact = "behaviour_probability"
    uses_noise = False

    def require_sense(self) -> None:
        if not self.online.temperature:
            raise ForgerError("PPO learns from sampled actions. Give online.temperature above 0.")

    def at(self, progress: float) -> Self:
        gae_lambda = 1 - min(1.0, progress / _SETTLING) * (1 - self.online.trace)
        first, final = self.online.temperature, self.online.final_temperature
        temperature = float(np.interp(progress, _COOLING, (first, final or first)))
        return replace(self, online=replace(self.online, trace=gae_lambda, temperature=temperature))

    def for_actors(self, snapshot: Snapshot) -> Snapshot:
        return snapshot.playing_at(snapshot.control.temperature, repeat_penalty=0.0)

    def annotate(self, experience: Experience, rollout: OptionRollout, rewards: np.ndarray) -> None:
        from scipy.special import softmax

        moves, q, is_random = map(np.array, zip(*(choice[:3] for choice in rollout.choices), strict=True))
        values = np.append(q.max(axis=1), 0.0 if rollout.last_q is None else rollout.last_q.max())
        returns, rows = partial(lambda_returns, rewards, values, self.learner.gamma), experience.transitions
        # Values look further ahead, since a run has few rounds in which to pass them back.
        rows["return"] = returns((1 + self.online.trace) / 2)
        rows["advantage"] = (returns(self.online.trace) - values[:-1]) * ~is_random / experience.scale
        policy, rows["temperature"] = softmax(q / self.online.temperature, axis=1), self.online.temperature
        rows["behaviour_probability"] = policy[np.arange(len(moves)), moves] * ~is_random

    def rank(self, round_: Sequence[Experience]) -> list[np.ndarray]:
        """Advantages are taken from their item's mean, in units of their spread over all items."""
        advantages = {
            item: np.concatenate([one.transitions["advantage"] for one in round_ if one.item == item])
            for item in dict.fromkeys(one.item for one in round_)
        }
        means = {item: values.mean() for item, values in advantages.items()}
        spread = max(np.concatenate([values - means[item] for item, values in advantages.items()]).std(), _LEAST_SPREAD)
        for item, _, rows, scale, _ in round_:
            rows["value_unit"] = spread * scale**2
            rows["advantage"] -= means[item]
            rows["advantage"] *= (rows["behaviour_probability"] > 0) / spread
        # The size of a row's gradient is known already.
        return [rows["advantage"] * (1 - rows["behaviour_probability"]) for _, _, rows, *_ in round_]

    def add_to(self, losses: Losses, values: Values, batch: Batch) -> None:
        from forger.algorithms.losses import clipped_surrogate, padded, pick, tf

        online, q = self.online, values.outputs.q
        behaviour, returns, advantages, value_units, temperatures = (batch.columns[name] for name in self.columns)
        policy = tf.nn.softmax(q / tf.where(temperatures > 0, temperatures, online.temperature)[:, None])
        probability = pick(policy, batch.actions)
        policy_loss = clipped_surrogate(probability, behaviour, advantages, online.clip)
        value_loss = tf.math.divide_no_nan((tf.reduce_max(q, axis=1) - returns) ** 2, 2 * value_units)
        losses.total += tf.reduce_mean(
            batch.weights * batch.from_agent * (policy_loss + online.value_weight * value_loss)
        )
        own = batch.from_agent > 0
        losses.errors = tf.where(own, advantages * (1 - probability), padded(losses.errors, q))

        sampled, log_ratio = own & (behaviour > 0), tf.math.log(tf.maximum(probability, 1e-30) / behaviour)
        losses.log("policy_loss", policy_loss, sampled)
        losses.log("value_loss", value_loss, own)
        losses.log("entropy", -tf.reduce_sum(tf.math.xlogy(policy, policy), axis=1), own)
        losses.log("kl", tf.math.expm1(log_ratio) - log_ratio, sampled)  # estimates KL(behaviour, policy)
        losses.log("clip_fraction", tf.abs(log_ratio) > np.log1p(online.clip), sampled)


OBJECTIVE = PPO
