"""An update of a portable network on the CPU's kernels. It computes what `GraphStep` does, and is tested against it."""

import math
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from forger.agent.subagents import Parameters, SubAgents
from forger.algorithms.learner.graph_step import Report
from forger.algorithms.learner.loss_graph import LossGraph
from forger.algorithms.learner.muon import ADAMS_SIZE, BLOCK, ITERATIONS, POLYNOMIAL, suits_muon
from forger.algorithms.learner.optimiser import BETA1, BETA2, EPSILON, Training, is_regularised
from forger.algorithms.objectives.protocol import Values
from forger.algorithms.objectives.table import Loss
from forger.networks.cpu_kernels import adam, muon, sums
from forger.networks.cpu_kernels.rows import scaled
from forger.networks.cpu_kernels.subnormals import flushed
from forger.networks.cpu_kernels.tape import Traced, Watched, plain, rewind
from forger.networks.cpu_kernels.thread_pool import Task, ThreadPool
from forger.networks.layers import History, Outputs
from forger.networks.ops import CPU
from forger.replay.sampler import Batch

_FEWEST_ROWS, _MOST_ROWS = 32, 256  # of a pass: Python's share grows below, and the cache is outgrown above
_MUON = muon.Muon(BLOCK, POLYNOMIAL, ITERATIONS, ADAMS_SIZE)


class _Part(NamedTuple):
    """Whole sequences of a batch, for one thread."""

    rows: slice
    states: np.ndarray
    heads: np.ndarray
    history: History | None


class _Pass(NamedTuple):
    rows: slice
    parameters: list[Watched]
    outputs: Outputs


class CpuStep:
    """Threads share the rows out for the passes, and the layers for the rest. Their number changes no result."""

    def __init__(self, subagents: SubAgents, loss: Loss) -> None:
        self._subagents, self._settings, self._pool = subagents, loss.settings, ThreadPool()
        state, head = np.zeros((1, *subagents.state_shape), np.uint8), np.zeros(1, np.int32)
        history = subagents.state_size and History(*(np.ones((1, 1, *n), "f4") for n in ([subagents.state_size], [])))
        outputs = subagents.streams(CPU, subagents.parameters[subagents.groups[0]], state, head, None, history)
        self._loss = LossGraph(subagents, loss, Outputs(*(None if x is None else x.shape[1] for x in outputs)))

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
        networks = [state.target, *[parameters] * (self._loss.needs_online_later and not batch.sequences)]
        later_passes = [
            [self._submit(self._q, network, part) for part in self._later_parts(batch)] for network in networks
        ]
        forward = [self._submit(self._forward, parameters, part) for part in self._parts(batch, len(batch.heads))]
        # These two fill the time that a thread would wait for the loss.
        drawing, of_l2 = self._pool.submit(meanwhile), self._submit(self._l2_gradients, parameters)
        passes: list[_Pass] = _results(forward)
        later_q = [np.concatenate(_results(tasks)) for tasks in later_passes]
        outputs = Outputs(*map(_joined, zip(*(one.outputs for one in passes), strict=True)))
        if batch.sequences:
            later = [q[batch.sequences.later] for q in (self._subagents.with_q(outputs, CPU).q, later_q[0])]
        else:
            later = [q.reshape(*batch.next_states.shape[:2], -1) for q in (later_q[-1], later_q[0])]
        of_outputs, report, is_finite = self._loss(Values(outputs, *later), batch)
        backward = [self._submit(_backward, one, of_outputs, len(batch.heads)) for one in passes if is_finite]
        _, gradients, *_ = _results([drawing, of_l2, *backward])
        if not is_finite:
            return parameters, report, False
        parameters, is_finite = self._step(parameters, state, gradients, passes, trained, rate)
        return parameters, report._replace(memory=outputs.state if batch.sequences else ()), is_finite

    def _step(
        self,
        parameters: Parameters,
        state: Training,
        gradients: Parameters,
        passes: list[_Pass],
        trained: np.ndarray,
        rate: float,
    ) -> tuple[Parameters, bool]:
        """A layer's kernel and bias are neighbours. The largest go first, so that the threads end together."""
        layers = sorted(range(0, len(parameters), 2), key=lambda first: -parameters[first].size)
        squares = self._each(lambda first: _add_passes(first, gradients, passes), layers)
        length, most = sum(squares) ** 0.5, self._settings.max_gradient_norm
        if not np.isfinite(length):
            return parameters, False
        scale = most / length if most and length > most else 1.0
        rule = adam.Adam(
            float(rate), *state.corrections, BETA1, BETA2, EPSILON, float(self._settings.weight_decay), 0.0
        )
        updated, any_frozen = [np.empty_like(tensor) for tensor in parameters], not trained.all()

        def step(first: int) -> None:
            for number in (first, first + 1):
                tensors = parameters[number], state.mean[number], state.variance[number], updated[number]
                self._move(number, gradients[number], scale, tensors, rule)
                if any_frozen:
                    frozen = trained == 0 if self._subagents.per_item[number] else ...
                    updated[number][frozen] = parameters[number][frozen]

        self._each(step, layers)
        return updated, bool(np.isfinite(updated[0]).all())

    def _l2_gradients(self, parameters: Parameters) -> Parameters:
        pairs = zip(self._subagents.names, parameters, strict=True)
        return [scaled(x.ravel(), 2.0 * self._settings.l2 * is_regularised(name)).reshape(x.shape) for name, x in pairs]

    def _move(self, number: int, gradient: np.ndarray, scale: float, tensors: tuple[Any, ...], rule: adam.Adam) -> None:
        if self._settings.optimiser == "muon" and not self._subagents.per_item[number] and suits_muon(gradient.shape):
            muon.step(gradient, scale, (*tensors[:2], tensors[3]), rule, _MUON)
        else:
            adam.step((gradient if scale == 1 else gradient * scale).ravel(), tuple(t.ravel() for t in tensors), rule)

    def _forward(self, parameters: Parameters, part: _Part) -> _Pass:
        tape: list[Traced] = []
        watched = [Watched(tensor, tape) for tensor in parameters]
        return _Pass(
            part.rows, watched, self._subagents.streams(CPU, watched, part.states, part.heads, None, part.history)
        )

    def _q(self, parameters: Parameters, part: _Part) -> np.ndarray:
        return self._subagents.on_kernels(parameters, part.states, part.heads, part.history).q

    def _later_parts(self, batch: Batch) -> list[_Part]:
        """In sequences the next states are among the first rows. Otherwise both horizons go through as one batch."""
        if batch.sequences:
            return self._parts(batch, batch.sequences.later.shape[1])
        horizons, rows, *shape = batch.next_states.shape
        later = batch._replace(
            states=batch.next_states.reshape(-1, *shape), heads=np.tile(batch.heads[:rows], horizons)
        )
        return self._parts(later, horizons * rows)

    def _parts(self, batch: Batch, rows: int) -> list[_Part]:
        length, threads = batch.sequences.restarts.shape[1] if batch.sequences else 1, self._pool.size
        unit, parts = math.lcm(length, sums.ROWS), []
        count = max(1, min(-(-rows // (_MOST_ROWS * threads)) * threads, rows // max(unit, _FEWEST_ROWS)))
        for start, end in pairwise([*(rows // unit * number // count * unit for number in range(count)), rows]):
            own, sequences = slice(start, end), slice(start // length, end // length)
            history = History(*(array[sequences] for array in batch.sequences[:2])) if batch.sequences else None
            parts.append(_Part(own, batch.states[own], batch.heads[own], history))
        return parts

    def _each(self, work: Callable[[int], Any], layers: list[int]) -> list[Any]:
        """Each thread takes layer after layer. Most are so small that a task for each would cost more than they do."""
        left, results = iter(layers), {}

        def take() -> None:
            for layer in left:
                results[layer] = work(layer)

        _results([self._submit(take) for _ in range(self._pool.size)])
        return [results[layer] for layer in layers]

    def _submit(self, work: Callable[..., Any], *arguments: Any) -> Task:
        def run() -> Any:
            with flushed(), np.errstate(all="ignore"):  # what isn't finite is found in the loss or the gradient
                return work(*arguments)

        return self._pool.submit(run)


def _backward(one: _Pass, gradients: dict[str, np.ndarray], rows: int) -> None:
    """A state has a row for each sequence."""
    spans = {
        name: slice(*(end * len(g) // rows for end in (one.rows.start, one.rows.stop))) for name, g in gradients.items()
    }
    rewind(one.parameters[0].tape, [(getattr(one.outputs, name), g[spans[name]]) for name, g in gradients.items()])


def _add_passes(first: int, gradients: Parameters, passes: list[_Pass]) -> float:
    """To the gradients of one layer. Returns their squared length."""
    pair = gradients[first : first + 2]
    for one in passes:
        for add in one.parameters[first].adders:
            add(*pair)
        one.parameters[first].adders.clear()
    return sum(adam.squared_length(gradient.ravel()) for gradient in pair)


def _joined(parts: Iterable[Any]) -> np.ndarray | None:
    arrays = [plain(part) for part in parts]
    return None if arrays[0] is None else np.concatenate(arrays)


def _results(tasks: list[Task]) -> list[Any]:
    return [task.result() for task in reversed(tasks)][::-1]
