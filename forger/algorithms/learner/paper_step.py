"""An update of one of the paper's networks on a CPU. Only the objective and its gradient in Q run in TensorFlow."""

from collections.abc import Callable
from typing import Any

import numpy as np

from forger.agent.subagents import Parameters, SubAgents
from forger.algorithms.learner.graph_step import Report
from forger.algorithms.learner.loss_graph import LossGraph
from forger.algorithms.learner.optimiser import BETA1, BETA2, EPSILON, Training, is_regularised
from forger.algorithms.objectives.protocol import Values
from forger.algorithms.objectives.table import Loss
from forger.networks.cpu_kernels.adam import Adam
from forger.networks.cpu_kernels.paper import Network, Optimiser, Tape
from forger.networks.cpu_kernels.thread_pool import Task, ThreadPool
from forger.networks.layers import Outputs
from forger.replay.sampler import Batch

_ROWS_A_TASK = 16  # tasks don't depend on the number of threads, and so neither do the results


class PaperStep:
    def __init__(self, subagents: SubAgents, loss: Loss) -> None:
        self._subagents, self._settings = subagents, loss.settings
        self._pool, self._noise = ThreadPool(), float(loss.online.uses_noise)
        self._target: tuple[Parameters, Network] | None = None
        self._ahead: tuple[Batch | None, Network, list[Task]] | None = None
        self._loss = LossGraph(subagents, loss, Outputs(None, None, None, q=subagents.action_count))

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
        if not self._target or self._target[0] is not state.target:
            self._target = state.target, self._subagents.on_cpu(state.target, self._noise)
        target, submit = self._target[1], self._pool.submit
        # Threads take tasks in order, so a pass's dense layers never wait for convolutions that haven't begun.
        # The two that come last take about as long as each other.
        begun = self._ahead[2] if self._ahead and self._ahead[0] is batch and self._ahead[1] is target else None
        of_target = begun or [submit(target.convolve, part) for part in _parts(batch.next_states)]
        network = self._subagents.on_cpu(parameters, self._noise)
        of_own = [submit(network.convolve, part) for part in _parts(batch.states)]
        for_target = submit(_finish, target.q, of_target, seeds[1])
        of_choice = [submit(network.convolve, part) for part in _parts(batch.next_states)]
        own = submit(_finish, network.q, of_own, seeds[2])
        for_choice = submit(_finish, network.advantages, of_choice, seeds[0])
        # The target's convolutions of the next batch fill the gaps that this thread's own work would leave.
        upcoming = meanwhile()
        waiting = _parts(upcoming.next_states) if upcoming else []
        self._ahead = upcoming, target, [submit(target.convolve, part) for part in waiting[:1]]
        updated = [np.empty_like(tensor) for tensor in parameters]
        optimiser = self._optimiser(parameters, state, updated, rate)
        shape = (*batch.next_states.shape[:2], -1)
        later_q = [task.result()[0].reshape(shape) for task in (for_choice, for_target)]
        q, tape = own.result()
        gradients, report, is_finite = self._loss(Values(Outputs(None, None, None, q=q), *later_q), batch)
        if not is_finite:
            return parameters, report, False
        finish = network.learn(q, gradients["q"], tape, optimiser, submit)
        self._ahead[2].extend(submit(target.convolve, part) for part in waiting[1:])
        finish()
        return updated, report, bool(np.isfinite(updated[0]).all())  # any gradient that isn't finite gets this far

    def _optimiser(self, parameters: Parameters, state: Training, updated: Parameters, rate: float) -> Optimiser:
        names, settings = self._subagents.names, self._settings
        adam = Adam(float(rate), *state.corrections, BETA1, BETA2, EPSILON, float(settings.weight_decay), 0.0)
        return Optimiser(
            dict(zip(names, zip(parameters, state.mean, state.variance, updated, strict=True), strict=True)),
            {name: adam._replace(l2=float(settings.l2) * is_regularised(name)) for name in names},
        )


def _parts(states: np.ndarray) -> list[np.ndarray]:
    states = states.reshape(-1, *states.shape[-3:])
    return [states[start : start + _ROWS_A_TASK] for start in range(0, len(states), _ROWS_A_TASK)]


def _finish(dense_layers: Any, convolutions: list[Task], seed: np.ndarray) -> tuple[np.ndarray, Tape]:
    return dense_layers([task.result() for task in convolutions], seed)
