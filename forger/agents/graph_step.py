"""An update as one XLA graph, compiled once for all items."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from forger.agents.backend import tf
from forger.agents.compiled import Compiled
from forger.agents.objective import Report, batch_signature, objective, objective_keys
from forger.agents.optimiser import BETA1, BETA2, EPSILON, Training, is_regularised
from forger.agents.replay import Batch
from forger.agents.subagents import Parameters, SubAgents
from forger.settings import LearnerSettings, OnlineSettings


class GraphStep:
    def __init__(self, subagents: SubAgents, settings: LearnerSettings, online: OnlineSettings | None) -> None:
        self._subagents, self._settings, self._online = subagents, settings, online
        self._thread = ThreadPoolExecutor(1)
        heads, seeds = tf.TensorSpec([len(subagents.groups[0])]), tf.TensorSpec([3, 2], tf.int32)
        batch = batch_signature(subagents.state_shape)
        self.graph = Compiled(
            self._step,
            [*[subagents.specs] * 4, batch, seeds, heads, tf.TensorSpec([3])],
            subagents.key and repr((subagents.key, *objective_keys(settings, online))),
        )

    def __call__(
        self,
        parameters: Parameters,
        state: Training,
        batch: Batch,
        seeds: np.ndarray,
        trained: np.ndarray,
        rate: float,
        meanwhile: Callable[[], Batch | None],
    ) -> tuple[Parameters, Report, bool]:
        """The new parameters, the report, and whether all is finite. `trained` has a 1 or a 0 for each head."""
        schedule = np.array([rate, *state.corrections], np.float32)
        inputs = *parameters, *state.target, *state.mean, *state.variance, *batch, seeds, trained, schedule
        running = self._thread.submit(self.graph, *inputs)
        meanwhile()
        updated, state.mean, state.variance, report, soundness = running.result()
        return updated, report, bool(np.isfinite(soundness.numpy()))

    def loss(self, parameters: Parameters, target: Parameters, batch: Batch, seeds: Any) -> tuple[Any, Report]:
        network, noise_on = self._subagents.apply, tf.ones(())
        # The 1-step and n-step states go through as one batch.
        horizons, td_rows = tf.shape(batch.next_states)[0], tf.shape(batch.rewards)[1]
        later = tf.reshape(batch.next_states, [-1, *self._subagents.state_shape])
        later_heads = tf.tile(batch.heads[:td_rows], [horizons])
        q = network(parameters, batch.states, batch.heads, seeds[2], noise_on)
        online_later, target_later = (
            tf.reshape(network(judge, later, later_heads, seed, noise_on), [horizons, td_rows, q.shape[1]])
            for judge, seed in ((parameters, seeds[0]), (target, seeds[1]))
        )
        total, report = objective(q, online_later, target_later, batch, self._settings, self._online)
        named = zip(self._subagents.names, parameters, strict=True)
        squares = tf.add_n([tf.reduce_sum(tensor**2) for name, tensor in named if is_regularised(name)])
        return total + self._settings.l2 * squares, report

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
    ) -> tuple[Parameters, Parameters, Parameters, Report, Any]:
        with tf.GradientTape() as tape:
            tape.watch(parameters)
            total, report = self.loss(parameters, target, batch, seeds)
        gradients = tape.gradient(total, parameters)
        rate, mean_correction, variance_correction = tf.unstack(schedule)
        means = [BETA1 * mean + (1 - BETA1) * g for mean, g in zip(means, gradients, strict=True)]
        variances = [BETA2 * variance + (1 - BETA2) * g**2 for variance, g in zip(variances, gradients, strict=True)]
        updated = []
        for tensor, mean, variance, per_item in zip(
            parameters, means, variances, self._subagents.per_item, strict=True
        ):
            change = mean / mean_correction / (tf.sqrt(variance / variance_correction) + EPSILON)
            change += self._settings.weight_decay * tensor
            on = (
                tf.reshape(trained_heads, [-1] + [1] * (tensor.shape.rank - 1))
                if per_item
                else tf.reduce_min(trained_heads)
            )
            updated.append(tensor - rate * on * change)
        # A gradient that isn't finite reaches the first layer. The other two sums catch what only a forward pass has.
        soundness = tf.reduce_sum(updated[0]) + tf.reduce_sum(report.td_loss) + tf.reduce_sum(report.q)
        return updated, means, variances, report, soundness
