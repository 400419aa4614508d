"""An update as one XLA graph, compiled once for all items."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from forger.agent.subagents import Parameters, SubAgents
from forger.algorithms.learner.muon import muon_step, suits_muon
from forger.algorithms.learner.optimiser import BETA1, BETA2, EPSILON, Training, is_regularised
from forger.algorithms.objectives.protocol import Losses, Values
from forger.algorithms.objectives.table import Loss
from forger.networks.backend import tf
from forger.networks.compiled import Compiled
from forger.networks.layers import History
from forger.replay.sampler import Batch, Sequences
from forger.replay.sequences import sequence_length


class Report(NamedTuple):
    """The `errors` and the `metrics` of an update's `Losses`, and the `memory` that each sequence ends with."""

    errors: Any
    metrics: dict[str, Any]
    memory: Any = ()

    @classmethod
    def of(cls, losses: Losses, batch: Batch) -> "Report":
        """`loss` is what the update minimises, L2 apart. It is the whole batch's, for each item in it."""
        return cls(losses.errors, {"loss": tf.fill(tf.shape(batch.weights), losses.total), **losses.metrics})


def batch_signature(state_shape: tuple[int, ...], loss: Loss, state_size: int = 0) -> Batch:
    rows, numbers, td = tf.TensorSpec([None]), tf.TensorSpec([None], tf.int32), tf.TensorSpec([2, None])
    states, later = (tf.TensorSpec([*lead, *state_shape], tf.uint8) for lead in ([None], [None, None]))
    columns = dict.fromkeys(loss.online.columns, rows)
    batch = Batch(states, numbers, numbers, numbers, rows, rows, later, td, td, rows, rows, columns)
    if not state_size:
        return batch
    length = sequence_length(loss.settings)
    history = tf.TensorSpec([None, length, state_size]), tf.TensorSpec([None, length])
    sequences = Sequences(*history, tf.TensorSpec([2, None], tf.int32), td)
    return batch._replace(next_states=tf.TensorSpec([0], tf.uint8), sequences=sequences)


class GraphStep:
    def __init__(self, subagents: SubAgents, loss: Loss) -> None:
        self._subagents, self._loss, self._settings = subagents, loss, loss.settings
        self._thread = ThreadPoolExecutor(1)
        heads, seeds = tf.TensorSpec([len(subagents.groups[0])]), tf.TensorSpec([3, 2], tf.int32)
        signature = [
            *[subagents.specs] * 4,
            batch_signature(subagents.state_shape, loss, subagents.state_size),
            seeds,
            heads,
        ]
        key = subagents.key and (subagents.key, subagents.state_size and sequence_length(loss.settings))
        self.graph = Compiled(self._step, [*signature, tf.TensorSpec([3])], loss.graph_key(key))

    def __call__(
        self,
        parameters: Parameters,
        state: Training,
        batch: Batch,
        seeds: np.ndarray,
        trained: np.ndarray,
        rate: float,
        meanwhile: Callable[[], None],
    ) -> tuple[Parameters, Report, bool]:
        """The new parameters, the report, and whether all is finite. `trained` has a 1 or a 0 for each head."""
        schedule = np.array([rate, *state.corrections], np.float32)
        inputs = *parameters, *state.target, *state.mean, *state.variance, *tf.nest.flatten(batch)
        running = self._thread.submit(self.graph, *inputs, seeds, trained, schedule)
        meanwhile()
        updated, state.mean, state.variance, report, soundness = running.result()
        return updated, report, bool(np.isfinite(soundness.numpy()))

    def loss(self, parameters: Parameters, target: Parameters, batch: Batch, seeds: Any) -> tuple[Any, Report]:
        values = (self._of_sequences if batch.sequences else self._of_rows)(parameters, target, batch, seeds)
        losses = self._loss(values, batch)
        named = zip(self._subagents.names, parameters, strict=True)
        squares = tf.add_n([tf.reduce_sum(tensor**2) for name, tensor in named if is_regularised(name)])
        report = Report.of(losses, batch)._replace(memory=values.outputs.state if batch.sequences else ())
        return losses.total + self._settings.l2 * squares, report

    def _of_rows(self, parameters: Parameters, target: Parameters, batch: Batch, seeds: Any) -> Values:
        network, noise_on = self._subagents.apply, tf.constant(float(self._loss.online.uses_noise))
        # The 1-step and n-step states go through as one batch.
        horizons, td_rows = tf.shape(batch.next_states)[0], tf.shape(batch.rewards)[1]
        later = tf.reshape(batch.next_states, [-1, *self._subagents.state_shape])
        later_heads = tf.tile(batch.heads[:td_rows], [horizons])
        outputs = network(parameters, batch.states, batch.heads, seeds[2], noise_on)
        online_later, target_later = (
            tf.reshape(network(tensors, later, later_heads, seed, noise_on).q, [horizons, td_rows, outputs.q.shape[1]])
            for tensors, seed in ((parameters, seeds[0]), (target, seeds[1]))
        )
        return Values(outputs, online_later, target_later)

    def _of_sequences(self, parameters: Parameters, target: Parameters, batch: Batch, seeds: Any) -> Values:
        """The next states are rows of the batch, so only the target network takes a pass of its own."""
        network, noise_on = self._subagents.apply, tf.constant(float(self._loss.online.uses_noise))
        stored, restarts, later, _ = batch.sequences
        outputs = network(parameters, batch.states, batch.heads, seeds[2], noise_on, History(stored, restarts))
        rows = tf.shape(later)[1]
        history = History(stored[: rows // stored.shape[1]], restarts[: rows // stored.shape[1]])
        of_target = network(target, batch.states[:rows], batch.heads[:rows], seeds[1], noise_on, history)
        return Values(outputs, tf.gather(tf.stop_gradient(outputs.q), later), tf.gather(of_target.q, later))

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
        if self._settings.max_gradient_norm:
            gradients = tf.clip_by_global_norm(gradients, self._settings.max_gradient_norm)[0]
        rate, mean_correction, variance_correction = tf.unstack(schedule)
        means = [BETA1 * mean + (1 - BETA1) * g for mean, g in zip(means, gradients, strict=True)]
        variances = [BETA2 * variance + (1 - BETA2) * g**2 for variance, g in zip(variances, gradients, strict=True)]
        updated = []
        tensors = zip(parameters, gradients, means, variances, self._subagents.per_item, strict=True)
        for tensor, gradient, mean, variance, per_item in tensors:
            if self._settings.optimiser == "muon" and not per_item and suits_muon(tensor.shape):
                change = muon_step(BETA1 * mean + (1 - BETA1) * gradient)
            else:
                change = mean / mean_correction / (tf.sqrt(variance / variance_correction) + EPSILON)
            change += self._settings.weight_decay * tensor
            on = (
                tf.reshape(trained_heads, [-1] + [1] * (tensor.shape.rank - 1))
                if per_item
                else tf.reduce_min(trained_heads)
            )
            updated.append(tensor - rate * on * change)
        # A gradient that isn't finite reaches the first layer. The other two sums catch what only a forward pass has.
        soundness = tf.reduce_sum(updated[0]) + report.metrics["loss"][0] + tf.reduce_sum(report.metrics["q"])
        return updated, means, variances, report, soundness
