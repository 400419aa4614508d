"""A layer only declares its parameters. Each pass brings their values, so one network serves any weights at once."""

import contextlib
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np

_values: ContextVar[dict[int, Any]] = ContextVar("values")


@dataclass(eq=False)
class Parameter:
    """It starts as zeros, or with a `seed` as He et al. (2015) say. `gain` is its variance times its fan-in."""

    name: str
    shape: tuple[int, ...]
    seed: int | None = None
    gain: float = 2.0

    @property
    def value(self) -> Any:
        return _values.get()[id(self)]

    def numpy(self) -> np.ndarray:
        """Its first value, by the name that a Keras variable has for that."""
        if self.seed is None:
            return np.zeros(self.shape, np.float32)
        from forger.networks.backend import keras

        return keras.initializers.VarianceScaling(self.gain, seed=self.seed)(self.shape).numpy()


class Layer:
    """Its parameters are those of its attributes, in their order: its own, other layers' and Keras layers'."""

    name: str

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.call(*arguments, **keywords)  # type: ignore[attr-defined]

    @property
    def layers(self) -> list[Any]:
        return [member for member in _members([*vars(self).values()]) if hasattr(member, "trainable_variables")]

    @property
    def trainable_variables(self) -> list[Any]:
        own = [member for member in vars(self).values() if isinstance(member, Parameter)]
        return own + [variable for layer in self.layers for variable in layer.trainable_variables]

    @property
    def non_trainable_variables(self) -> list[Any]:
        return [variable for layer in self.layers for variable in layer.non_trainable_variables]


@contextlib.contextmanager
def holding(variables: Sequence[Any], values: Sequence[Any]) -> Iterator[None]:
    """In this block and this thread, each parameter or Keras variable has that value."""
    with contextlib.ExitStack() as stack:
        stack.callback(_values.reset, _values.set(dict(zip(map(id, variables), values, strict=True))))
        if of_keras := [pair for pair in zip(variables, values, strict=True) if not isinstance(pair[0], Parameter)]:
            from forger.networks.backend import keras

            stack.enter_context(keras.StatelessScope(of_keras))
        yield


def _members(value: Any) -> list[Any]:
    return [member for part in value for member in _members(part)] if isinstance(value, list) else [value]
