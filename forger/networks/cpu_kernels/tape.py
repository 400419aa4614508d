"""Reverse-mode differentiation of NumPy arrays, for as much arithmetic as the networks use."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Backward = Callable[[np.ndarray], Sequence[Any]]


@dataclass
class Watched:
    """A parameter in one pass. Its layer leaves `adders`, each of which adds to its kernel's and its bias's gradient.

    They are called later, pass after pass, so a gradient has the same bits however a batch was split into passes.
    """

    value: np.ndarray
    tape: list["Traced"]
    adders: list[Callable[[np.ndarray, np.ndarray], None]] = field(default_factory=list)


class Traced:
    """An array that depends on a watched parameter. `backward` takes its gradient to those of its `inputs`."""

    __slots__ = ("backward", "gradient", "inputs", "owns_gradient", "shape", "tape", "value")
    __array_ufunc__ = None  # so that NumPy leaves `array * traced` to this class

    def __init__(self, value: np.ndarray, inputs: Sequence[Any], backward: Backward, tape: list["Traced"]) -> None:
        self.value, self.shape, self.inputs, self.backward, self.tape = value, value.shape, inputs, backward, tape
        self.gradient: np.ndarray | None = None
        self.owns_gradient = False  # or else others may hold the same array
        tape.append(self)

    def add_gradient(self, gradient: np.ndarray) -> None:
        if self.gradient is None:
            self.gradient = gradient
        elif self.owns_gradient:
            self.gradient += gradient
        else:
            self.gradient, self.owns_gradient = self.gradient + gradient, True

    def __add__(self, other: Any) -> Any:
        return _pairwise(self.value + plain(other), (self, lambda g: g), (other, lambda g: g))

    def __sub__(self, other: Any) -> Any:
        return _pairwise(self.value - plain(other), (self, lambda g: g), (other, np.negative))

    def __rsub__(self, other: Any) -> Any:
        return _pairwise(other - self.value, (self, np.negative))

    def __mul__(self, other: Any) -> Any:
        own, theirs = self.value, plain(other)
        return _pairwise(own * theirs, (self, lambda g: g * theirs), (other, lambda g: g * own))

    __radd__, __rmul__ = __add__, __mul__

    def __getitem__(self, where: Any) -> Any:
        def backward(upstream: np.ndarray) -> list[np.ndarray]:
            """It adds to its own part, which saves a whole array of zeros for each slice."""
            if self.gradient is None:
                self.gradient = np.zeros(self.shape, np.float32)
            elif not self.owns_gradient:
                self.gradient = self.gradient.copy()
            self.gradient[where] += upstream
            self.owns_gradient = True
            return []

        return recorded(self.value[where], [self], backward)


def plain(x: Any) -> Any:
    return x.value if isinstance(x, (Traced, Watched)) else x


def recorded(value: np.ndarray, inputs: Sequence[Any], backward: Backward) -> Any:
    """`value` itself if none of `inputs` is on a tape, so that acting pays for none of this."""
    for x in inputs:
        if isinstance(x, (Traced, Watched)):
            return Traced(value, inputs, backward, x.tape)
    return value


def rewind(tape: list[Traced], seeds: Iterable[tuple[Any, np.ndarray]]) -> None:
    """Take the gradients of some results back to the parameters. It empties the tape, and frees arrays as it goes."""
    _hand_on(seeds)
    while tape:
        node = tape.pop()
        if node.gradient is not None:
            _hand_on(zip(node.inputs, node.backward(node.gradient), strict=False))
        del node.gradient, node.backward, node.inputs


def _hand_on(gradients: Iterable[tuple[Any, np.ndarray]]) -> None:
    for x, gradient in gradients:
        if isinstance(x, Traced):
            x.add_gradient(gradient)


def _pairwise(value: np.ndarray, *sides: tuple[Any, Callable[[np.ndarray], np.ndarray]]) -> Any:
    traced = [(x, rule) for x, rule in sides if isinstance(x, Traced)]
    return recorded(value, [x for x, _ in traced], lambda g: [_summed_to(rule(g), x.shape) for x, rule in traced])


def _summed_to(gradient: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Over the axes along which an array of as many axes was broadcast."""
    if gradient.shape == shape:
        return gradient
    return gradient.sum(axis=tuple(axis for axis, size in enumerate(shape) if size == 1), keepdims=True)
