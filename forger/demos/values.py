"""The checks on every value that comes from a user's world or arrays. None is stored as something else in silence."""

from decimal import Decimal
from functools import cache
from numbers import Real
from typing import Any

import numpy as np

from forger.errors import ForgerError
from forger.io import console

_LARGEST_FLOAT, _LARGEST_EXACT, _COUNTS = float(np.finfo(np.float32).max), 2**24, 2**31


def as_numbers(value: Any, what: str, shape: tuple[int, ...]) -> np.ndarray:
    """Finite numbers of that shape. Axes of length 1 may be added or left out, as batching libraries do."""
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise ForgerError(f"{what} must be an array of shape {shape}, and its rows differ in shape.") from error
    if array.dtype.kind == "O" and all(isinstance(one, Real | Decimal) for one in array.flat):
        array = array.astype(float)
    if array.dtype.kind not in "biuf":
        raise ForgerError(f"{what} must be {'numbers' if shape else 'a number'}, not {value!r:.80}.")
    if array.shape != shape:
        if [side for side in array.shape if side != 1] != [side for side in shape if side != 1]:
            raise ForgerError(f"{what} must have the shape {shape}, not {array.shape}.")
        array = array.reshape(shape)
    if array.dtype.kind == "f":
        _require(np.abs(array, dtype=float) <= _LARGEST_FLOAT, array, what, "finite, and fit in float32")
    return array


def as_whole(value: Any, what: str, shape: tuple[int, ...], low: Any, high: Any) -> np.ndarray:
    """Whole numbers from `low` to `high`, both included."""
    array = as_numbers(value, what, shape)
    fits = (array >= low) & (array <= high) & (array.dtype.kind != "f" or array % 1 == 0)
    _require(fits, array, what, f"whole and from {int(np.min(low))} to {int(np.max(high))}")
    return array.astype(np.int64)


def as_float32(value: Any, what: str, shape: tuple[int, ...]) -> np.ndarray:
    array = as_numbers(value, what, shape)
    if array.dtype.kind in "iu" and array.size and max(int(array.max()), -int(array.min())) > _LARGEST_EXACT:
        warn_once(f"{what} has whole numbers beyond {_LARGEST_EXACT:,}, which float32 rounds. Scale them down.")
    return array.astype("<f4", order="C")


def as_reward(value: Any) -> float:
    is_plain = isinstance(value, float | int) and abs(value) <= _LARGEST_FLOAT
    return float(value if is_plain else as_numbers(value, "the reward", ()))


def as_flag(value: Any, what: str) -> bool:
    return bool(value if isinstance(value, int | None) else as_whole(value, what, (), 0, _COUNTS))


def as_inventory(counts: Any, rows: tuple[int, ...] = ()) -> dict[str, Any]:
    """Each item's count, or with `rows` an array of them. A name loses the spaces around it, as in a chain."""
    if counts is None or (isinstance(counts, list | tuple) and not counts):
        return {}
    if not hasattr(counts, "items"):
        raise ForgerError(f"An inventory must map each item to one whole number, and {counts!r:.80} doesn't.")
    held = {}
    for item, count in counts.items():
        name = (item.decode(errors="backslashreplace") if isinstance(item, bytes) else str(item)).strip()
        if not name or name in held:
            raise ForgerError(f"The inventory's name {item!r} is blank, or is there twice. Give each item its own.")
        if rows or not (isinstance(count, int | np.integer) and -_COUNTS <= count < _COUNTS):
            what = f"the count of {name}, which is one whole number for each frame,"
            count = as_whole(count, what, rows, -_COUNTS, _COUNTS - 1)
        held[name] = count if rows else int(count)
    return held


@cache
def warn_once(text: str) -> None:
    print(console.printable(f"Warning: {text}"), flush=True)  # acting comes here too, and a player has no rich


def _require(fits: np.ndarray, array: np.ndarray, what: str, rule: str) -> None:
    if not fits.all():
        place = np.argwhere(~fits)[0].tolist() if array.ndim else []
        found = str(array[tuple(place)]).replace("nan", "NaN")
        raise ForgerError(f"{what} must be {rule}, and is {found}{f' at {place}' if place else ''}.")
