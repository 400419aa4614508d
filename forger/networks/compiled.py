"""A function that is traced once and compiled by XLA."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from forger.networks.backend import tf

_MOST_KEPT = 32
_kept: dict[str | None, Any] = {}


class Compiled:
    """Takes the tensors or arrays of `signature` as flat arguments, and returns what `function` returns.

    Functions with the same `key` are the same computation, so a later stage or job of this process reuses the graph.
    """

    def __init__(self, function: Callable[..., Any], signature: Sequence[Any], key: str | None) -> None:
        self._graph: Any = _kept.get(key)
        if self._graph is None:

            def of_flat(*flat: Any) -> Any:  # a call would take longer to match nested arguments than to run
                return function(*tf.nest.pack_sequence_as(signature, flat))

            of_flat.__name__, specs = function.__name__, tf.nest.flatten(signature)
            self._graph = tf.function(of_flat, specs, autograph=False, jit_compile=True).get_concrete_function()
            if key is not None and len(_kept) < _MOST_KEPT:
                _kept[key] = self._graph

    @cached_property
    def reads(self) -> list[bool]:
        """For each flat argument, whether the results depend on it."""
        graph = self._graph.graph
        needed, waiting = set(), [output.op for output in graph.outputs]
        while waiting:
            if (op := waiting.pop()) not in needed:
                needed.add(op)
                waiting += [*(tensor.op for tensor in op.inputs), *op.control_inputs]
        return [tensor.op in needed for tensor in graph.inputs[: len(graph.inputs) - len(graph.captures)]]

    def __call__(self, *flat: Any) -> Any:
        return self._graph(*(value if isinstance(value, tf.Tensor) else tf.constant(value) for value in flat))
