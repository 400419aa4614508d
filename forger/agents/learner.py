"""The DQfD update, compiled once for all items."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from forger.agents import losses
from forger.agents.backend import tf
from forger.agents.compiled import Compiled
from forger.agents.replay import Batch
from forger.agents.subagents import Group, Parameters, SubAgents
from forger.errors import ForgerError
from forger.settings import LearnerSettings, OnlineSettings

_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-7
_WARM_UP = 0.02


class Report(NamedTuple):
    """Per-row results of an update. `errors` set the priorities; `td_loss` covers the batch's TD rows."""

    errors: np.ndarray
    td_loss: np.ndarray
    margin_loss: np.ndarray
    q: np.ndarray
    agrees: np.ndarray


@dataclass
class _Training:
    """What a group carries from one update to the next, beside its parameters."""

    target: Parameters
    mean: Parameters
    variance: Parameters
    updates: int = 0


def learning_rate(settings: LearnerSettings, progress: float) -> float:
    """The step size when a share `progress` of the training is done."""
    if not settings.cosine_decay:
        return settings.learning_rate
    return settings.learning_rate * min(progress / _WARM_UP, (1 + math.cos(math.pi * progress)) / 2)


class Learner:
    def __init__(
        self,
        subagents: SubAgents,
        settings: LearnerSettings,
        rng: np.random.Generator,
        online: OnlineSettings | None = None,
    ) -> None:
        self._subagents, self._settings, self._rng, self._online = subagents, settings, rng, online
        self._training: dict[Group, _Training] = {}
        shape, tensors = subagents.state_shape, subagents.specs
        rows, numbers, td = tf.TensorSpec([None]), tf.TensorSpec([None], tf.int32), tf.TensorSpec([2, None])
        batch = Batch(
            states=tf.TensorSpec([None, *shape], tf.uint8),
            heads=numbers,
            actions=numbers,
            expert=rows,
            weights=rows,
            next_states=tf.TensorSpec([2, None, *shape], tf.uint8),
            rewards=td,
            discounts=td,
            played=rows,
            chances=rows,
            returns=rows,
            advantages=rows,
            spreads=rows,
        )
        heads, seeds = tf.TensorSpec([len(subagents.groups[0])]), tf.TensorSpec([3, 2], tf.int32)
        signature = [*[tensors] * 4, batch, seeds, heads, tf.TensorSpec([3])]
        self.step = Compiled(self._step, signature)

    def update(self, group: Group, batch: Batch, rate: float, frozen: Collection[str] = ()) -> Report:
        """One step on a group's parameters. `frozen` items keep their Q values, so with any the trunk stays too."""
        parameters = self._subagents.parameters[group]
        if group not in self._training:
            zeros = [tf.zeros_like(tensor) for tensor in parameters]
            self._training[group] = _Training(parameters, zeros, zeros)
        state = self._training[group]
        if state.updates % self._settings.target_every == 0:
            state.target = parameters
        state.updates += 1
        parameters, state.mean, state.variance, tensors = self.step(
            *parameters,
            *state.target,
            *state.mean,
            *state.variance,
            *batch,
            self._rng.integers(2**31, size=(3, 2), dtype=np.int32),
            np.array([item not in frozen for item in group], np.float32),
            np.array([rate, 1 - _BETA1**state.updates, 1 - _BETA2**state.updates], np.float32),
        )
        report = Report(*(tensor.numpy() for tensor in tensors))
        if not (np.isfinite(report.td_loss).all() and np.isfinite(report.q).all()):
            raise ForgerError(f"The loss stopped being finite at update {state.updates}. Lower learner.learning_rate.")
        self._subagents.parameters[group] = parameters
        return report

    def state(self) -> dict[str, Any]:
        """Tensors go by their group's first item."""
        return {
            "parameters": {group[0]: parameters for group, parameters in self._subagents.parameters.items()},
            "training": {group[0]: vars(training) for group, training in self._training.items()},
            "random": self._rng.bit_generator.state,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self._rng.bit_generator.state = state["random"]
        for group in self._subagents.groups:
            self._subagents.parameters[group] = [tf.constant(array) for array in state["parameters"][group[0]]]
            if saved := state["training"].get(group[0]):
                target, mean, variance = ([*map(tf.constant, saved[key])] for key in ("target", "mean", "variance"))
                self._training[group] = _Training(target, mean, variance, saved["updates"])

    def loss(self, parameters: Parameters, target: Parameters, batch: Batch, seeds: Any) -> tuple[Any, Report]:
        settings, network = self._settings, self._subagents.apply
        td_rows, noise_on = tf.shape(batch.rewards)[1], tf.ones(())
        # The 1-step and n-step states go through as one batch.
        later = tf.reshape(batch.next_states, [-1, *self._subagents.state_shape])
        later_heads = tf.tile(batch.heads[:td_rows], [2])
        targets = losses.double_q_target(
            tf.reshape(batch.rewards, [-1]),
            tf.reshape(batch.discounts, [-1]),
            network(parameters, later, later_heads, seeds[0], noise_on),
            network(target, later, later_heads, seeds[1], noise_on),
        )
        q = network(parameters, batch.states, batch.heads, seeds[2], noise_on)
        q_taken = losses.pick(q, batch.actions)
        errors = q_taken[:td_rows] - tf.reshape(targets, [2, -1])
        td = tf.reduce_sum(losses.huber(errors, settings.huber_delta), axis=0)
        if settings.margin_loss == "hinge":
            margin = losses.hinge_margin(q, batch.actions, settings.margin)
        else:
            margin = losses.soft_margin(q, batch.actions, settings.temperature)
        regularised = [
            tensor
            for name, tensor in zip(self._subagents.names, parameters, strict=True)
            if not (name.startswith("conv") and name.endswith("bias"))
        ]
        total = (
            settings.td_weight * tf.reduce_mean(batch.weights[:td_rows] * td)
            + tf.reduce_mean(batch.weights * batch.expert * margin)
            + settings.l2 * tf.add_n([tf.reduce_sum(tensor**2) for tensor in regularised])
        )
        agrees = tf.argmax(q, axis=1, output_type=tf.int32) == batch.actions
        surprise = tf.abs(errors[0])
        for_every_row = tf.pad(surprise, [[0, tf.shape(q)[0] - td_rows]])
        if settings.margin_priority:
            surprise = for_every_row = for_every_row + batch.expert * margin
        if (online := self._online) and online.loss == "advantage":
            chances = losses.pick(tf.nn.softmax(q / online.temperature), batch.actions)
            policy = losses.clipped_advantage(chances, batch.chances, batch.advantages, online.clip)
            # Divided by the spread, an item that counts to nine pulls on a shared trunk no harder than any other.
            value = tf.math.divide_no_nan((tf.reduce_max(q, axis=1) - batch.returns) ** 2, 2 * batch.spreads)
            total += tf.reduce_mean(batch.weights * batch.played * (policy + online.value_weight * value))
            surprise = tf.where(batch.played > 0, batch.advantages * (1 - chances), for_every_row)
        return total, Report(surprise, td, margin, q_taken, agrees)

    def _step(
        self,
        parameters: Parameters,
        target: Parameters,
        means: Parameters,
        variances: Parameters,
        batch: Batch,
        seeds: Any,
        trained_heads: Any,
        schedule: Any,
    ) -> tuple[Parameters, Parameters, Parameters, Report]:
        """AdamW on the loss. Keras's optimisers keep variables, which would tie the graph to one network."""
        with tf.GradientTape() as tape:
            tape.watch(parameters)
            total, report = self.loss(parameters, target, batch, seeds)
        gradients = tape.gradient(total, parameters)
        rate, mean_correction, variance_correction = tf.unstack(schedule)
        means = [_BETA1 * mean + (1 - _BETA1) * g for mean, g in zip(means, gradients, strict=True)]
        variances = [_BETA2 * variance + (1 - _BETA2) * g**2 for variance, g in zip(variances, gradients, strict=True)]
        updated = []
        for tensor, mean, variance, per_item in zip(
            parameters, means, variances, self._subagents.per_item, strict=True
        ):
            change = mean / mean_correction / (tf.sqrt(variance / variance_correction) + _EPSILON)
            change += self._settings.weight_decay * tensor
            on = (
                tf.reshape(trained_heads, [-1] + [1] * (tensor.shape.rank - 1))
                if per_item
                else tf.reduce_min(trained_heads)
            )
            updated.append(tensor - rate * on * change)
        return updated, means, variances, report
