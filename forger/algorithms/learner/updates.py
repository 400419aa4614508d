"""Updates of the sub-agents, with each network's target copy and optimiser."""

from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import Any

import numpy as np

from forger.agent.subagents import Group, Parameters, SubAgents
from forger.algorithms.learner.graph_step import GraphStep, Report
from forger.algorithms.learner.optimiser import Training
from forger.algorithms.objectives.table import Loss
from forger.errors import DivergedError
from forger.io import console
from forger.networks.backend import tf
from forger.replay.sampler import Batch

_say_once = cache(console.say)


class Learner:
    def __init__(self, subagents: SubAgents, loss: Loss, rng: np.random.Generator) -> None:
        self._subagents, self._settings, self.rng = subagents, loss.settings, rng
        self._training: dict[Group, Training] = {}
        self._last_good: dict[Group, Parameters] = {}
        self.step = _step_for(subagents, loss)

    def update(
        self,
        group: Group,
        batch: Batch,
        rate: float,
        frozen: Collection[str] = (),
        meanwhile: Callable[[], None] = lambda: None,
    ) -> Report:
        """One step on a group's parameters. `frozen` items keep their Q values, so with any the trunk stays too.

        `meanwhile` draws the next batch, if there is one, while other threads do the arithmetic.
        """
        parameters = self._subagents.parameters[group]
        if group not in self._training:
            zeros = [np.zeros(tensor.shape, np.float32) for tensor in parameters]
            self._training[group] = Training(parameters, self._subagents.held(zeros), self._subagents.held(zeros))
        state = self._training[group]
        if state.updates % self._settings.target_every == 0:
            state.target = parameters
        state.updates += 1
        seeds = self.rng.integers(2**31, size=(3, 2), dtype=np.int32)
        trained = np.array([item not in frozen for item in group], np.float32)
        updated, report, is_finite = self.step(parameters, state, batch, seeds, trained, rate, meanwhile)
        if not is_finite:
            self._subagents.parameters[group] = self._last_good.get(group, parameters)
            raise DivergedError(f"The loss stopped being finite at update {state.updates}.")
        self._subagents.parameters[group], self._last_good[group] = updated, parameters
        metrics = {name: values.numpy() for name, values in report.metrics.items()}
        return Report(report.errors.numpy(), metrics, np.asarray(report.memory))

    def state(self, groups: Collection[Group]) -> dict[str, Any]:
        """Tensors go by their group's first item."""
        return {
            "parameters": {group[0]: self._subagents.parameters[group] for group in groups},
            "training": {group[0]: dict(vars(self._training[group])) for group in groups if group in self._training},
            "random": self.rng.bit_generator.state,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self.rng.bit_generator.state, held = state["random"], self._subagents.held
        for group in self._subagents.groups:
            if arrays := state["parameters"].get(group[0]):
                self._subagents.parameters[group] = held(arrays)
            if saved := state["training"].get(group[0]):
                target, mean, variance = (held(saved[key]) for key in ("target", "mean", "variance"))
                self._training[group] = Training(target, mean, variance, saved["updates"])


def _step_for(subagents: SubAgents, loss: Loss) -> Any:
    gpus = tf.config.get_visible_devices("GPU")
    _say_once(f"Learning on the {'GPU' if gpus else 'CPU'}.")
    if gpus or not subagents.is_portable:
        return GraphStep(subagents, loss)
    from forger.algorithms.learner.cpu_step import CpuStep  # imports numba, which takes a second

    return CpuStep(subagents, loss)
