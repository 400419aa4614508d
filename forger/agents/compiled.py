"""A function that is traced once and compiled by XLA."""

from collections.abc import Callable, Sequence
from typing import Any

from forger.agents.backend import tf

_MOST_KEPT = 32
_kept: dict[str, tuple[Any, int]] = {}


class Compiled:
    """Takes the tensors or arrays of `signature` as flat arguments, and returns what `function` returns.

    Functions with the same `key` are the same computation, so a later stage or job of this process reuses the graph.
    """

    def __init__(self, function: Callable[..., Any], signature: Sequence[Any], key: str | None) -> None:
        if key not in _kept:
            traced = tf.function(function, signature, autograph=False, jit_compile=True)
            self._graph, self.traces = traced.get_concrete_function(), traced.experimental_get_tracing_count()
            if key is not None and len(_kept) < _MOST_KEPT:
                _kept[key] = self._graph, self.traces
        else:
            self._graph, self.traces = _kept[key]

    def __call__(self, *flat: Any) -> Any:
        tensors = [value if isinstance(value, tf.Tensor) else tf.constant(value) for value in flat]
        # The public call matches every argument against the signature, which takes longer than the network.
        return self._graph._call_flat(tensors, self._graph.captured_inputs)
