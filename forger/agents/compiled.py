"""A function that is traced once and compiled by XLA."""

from collections.abc import Callable, Sequence
from typing import Any

from forger.agents.backend import tf


class Compiled:
    """Takes the tensors or arrays of `signature` as flat arguments, and returns what `function` returns."""

    def __init__(self, function: Callable[..., Any], signature: Sequence[Any]) -> None:
        self._function = tf.function(function, signature, autograph=False, jit_compile=True)
        self._graph = self._function.get_concrete_function()

    @property
    def traces(self) -> int:
        return self._function.experimental_get_tracing_count()

    def __call__(self, *flat: Any) -> Any:
        tensors = [value if isinstance(value, tf.Tensor) else tf.constant(value) for value in flat]
        # The public call matches every argument against the signature, which takes longer than the network.
        return self._graph._call_flat(tensors, self._graph.captured_inputs)
