"""Any action space but a lone Discrete. An action of one is stored as a row of numbers."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from forger.demos.values import as_float32, as_numbers, as_whole
from forger.errors import ForgerError

# The number of a discrete action or of a table's row, or else the numbers that real controls are set to.
Move = int | tuple[float, ...]
MAX_NUMBERS, _FAR = 1024, 1e30


@dataclass(frozen=True)
class Controls:
    """A `dict` or a `tuple` of `inner` ones, or else an array: of `whole` numbers, as buttons are, or a `box`.

    Bounds and dtypes aren't compared, since recordings don't tell them.
    """

    kind: str
    key: str | int = ""
    inner: tuple["Controls", ...] = ()
    shape: tuple[int, ...] = ()
    dtype: str = field(default="float32", compare=False)
    low: tuple[float, ...] = field(default=(), compare=False)
    high: tuple[float, ...] = field(default=(), compare=False)

    @classmethod
    def array(cls, kind: str, key: str | int, shape: tuple[int, ...], dtype: Any, low: Any, high: Any) -> Self:
        low, high = (np.broadcast_to(np.clip(np.float64(end), -_FAR, _FAR), shape).flat for end in (low, high))
        return cls(
            kind, key, (), tuple(map(int, shape)), np.dtype(dtype).name, (*map(float, low),), (*map(float, high),)
        )

    @classmethod
    def like(cls, actions: list[Any], key: str | int = "") -> "Controls":
        """Those that these actions are of, one for each step."""
        if isinstance(first := actions[0], Mapping):
            inner = (cls.like([action[name] for action in actions], name) for name in sorted(first))
            return cls("dict", key, tuple(inner))
        array = as_numbers(actions, "actions", (len(actions), *np.shape(first)))
        if array.dtype.kind == "f":
            return cls.array("box", key, array.shape[1:], np.float32, -math.inf, math.inf)
        return cls.array("whole", key, array.shape[1:], int, min(0, array.min()), np.maximum(1, array.max(axis=0)))

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Controls":
        if data["kind"] in ("dict", "tuple"):
            return cls(data["kind"], data["key"], tuple(map(cls.from_data, data["inner"])))
        bounds = (np.reshape(data[end], data["shape"]) for end in ("low", "high"))
        return cls.array(data["kind"], data["key"], tuple(data["shape"]), data["dtype"], *bounds)

    def arrays(self, above: str = "") -> Iterator[tuple[str, "Controls"]]:
        """Each by its dotted key, in the order of a row's numbers."""
        name = ".".join(filter(None, (above, str(self.key))))
        yield from (array for inner in self.inner for array in inner.arrays(name)) if self.inner else [(name, self)]

    @cached_property
    def bounds(self) -> np.ndarray:
        return np.concatenate([[array.low, array.high] for _, array in self.arrays()], axis=1)

    @cached_property
    def is_whole(self) -> np.ndarray:
        return np.array([array.kind == "whole" for _, array in self.arrays() for _ in array.low], bool)

    @property
    def at_rest(self) -> np.ndarray:
        return np.clip(0.0, *self.bounds)

    @property
    def reach(self) -> np.ndarray:
        """The bounds, where a number that has none goes to 1 either side of its rest."""
        return np.where(np.abs(self.bounds) < _FAR, self.bounds, self.at_rest + np.array([[-1], [1]]))

    def pack(self, action: Any, rows: tuple[int, ...] = ()) -> np.ndarray:
        """One row, or an array of them if each part of `action` has the leading axes `rows`. A box is clipped."""
        if self.inner:
            try:
                return np.concatenate([inner.pack(action[inner.key], rows) for inner in self.inner], axis=-1)
            except (IndexError, KeyError, TypeError) as error:
                raise ForgerError(f"an action must have the parts {self}, and is {action!r:.80}.") from error
        what, shape = f"the action{f' at {self.key}' * (self.key != '')}", rows + self.shape
        low, high = self.bounds.reshape(2, *self.shape)
        numbers = as_whole(action, what, shape, low, high) if self.kind == "whole" else as_float32(action, what, shape)
        return np.clip(numbers, low, high).astype(np.float32).reshape(*rows, len(self.low))

    def unpack(self, row: Any) -> Any:
        """The action, as its environment takes it."""
        if self.inner:
            rows = np.split(np.asarray(row), np.cumsum([len(inner.is_whole) for inner in self.inner]))
            parts = {inner.key: inner.unpack(own) for inner, own in zip(self.inner, rows, strict=False)}
            return parts if self.kind == "dict" else tuple(parts.values())
        numbers = np.clip(row if np.dtype(self.dtype).kind == "f" else np.rint(row), *self.bounds)
        action = numbers.astype(self.dtype).reshape(self.shape)
        return action.item() if self.kind == "whole" and not self.shape else action

    def random_move(self, rng: np.random.Generator) -> Move:
        low, high = self.reach
        numbers = rng.uniform(low, high + self.is_whole)
        return tuple(np.where(self.is_whole, np.floor(numbers), numbers).tolist())

    def name_of(self, row: Any, digits: int = 2) -> str:
        """Such as `jump camera=(0,-5)`, or `0+3` for two of its buttons. What is at 0 is left out."""
        words, numbers = [], iter(row)
        for name, array in self.arrays():
            own, are_buttons = [next(numbers) for _ in array.low], array.kind == "whole" and max(array.high) == 1
            if not any(own):
                continue
            if are_buttons and min(array.low) == 0:
                value = "+".join(map(str, np.flatnonzero(own))) if array.shape or not name else ""
            else:
                rounded = own if array.kind == "whole" else [float(f"{number:.{digits}g}") for number in own]
                value = ",".join(f"{number:.9g}" for number in rounded[: 2 * digits])
                value = f"({value}{',...' * (len(own) > 2 * digits)})" if len(own) > 1 else value
            words.append("=".join(filter(None, (name, value))))
        return " ".join(words) or "noop"

    def __str__(self) -> str:
        return ", ".join(
            f"{name or 'action'} ({array.kind} of {'x'.join(map(str, array.shape)) or 1})"
            for name, array in self.arrays()
        )
