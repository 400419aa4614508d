"""What Gymnasium's spaces say of a world: its layout, and the values that its observations may have."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from forger.demos.controls import Controls
from forger.demos.layout import Layout, Part, array_part
from forger.demos.values import as_whole, warn_once
from forger.errors import ForgerError, unknown


class Bounds:
    """A value outside a discrete space is refused. Many a sound world strays outside its Box, so that is a warning."""

    def __init__(self, observations: Any, layout: Layout) -> None:
        from gymnasium import spaces

        self._limits: list[tuple[Part, slice, Any, Any, bool]] = []
        for part, span in (one for one in layout.spans() if one[0].kind != "text"):
            space = space_of(observations, part)
            (low, high), is_box = _ends(space), isinstance(space, spaces.Box)
            low, high = (low.astype(part.dtype), high.astype(part.dtype)) if is_box else (low, high)
            if not (part.choices or (part.kind == "image" and not np.any(low) and np.all(high == 255))):
                self._limits.append((part, span, low, high, is_box))

    def checked(self, frames: np.ndarray) -> np.ndarray:
        rows = frames.shape[:-3]
        for part, span, low, high, is_box in self._limits:
            values = frames.reshape(*rows, -1)[..., span].copy().view(part.dtype).reshape((*rows, *part.shape))
            if not is_box:
                as_whole(values, str(part), values.shape, low, high)
            elif ((values < low) | (values > high)).any():
                warn_once(f"{part} has values outside its declared space. Check that it is scaled as it is in play.")
        return frames


def space_of(space: Any, part: Part) -> Any:
    for key in part.keys:
        space = {str(name): inner for name, inner in space.items()}[key] if hasattr(space, "items") else space[int(key)]
    return space


def layout_of(observations: Any, actions: Any, observe: Sequence[str]) -> Layout:
    """The layout of two Gymnasium spaces. A discrete action's name is its number."""
    return Layout(parts_of(observations, observe), **actions_of(actions))


def parts_of(observations: Any, observe: Sequence[str]) -> tuple[Part, ...]:
    """`observe` picks keys of a Dict."""
    from gymnasium import spaces

    if observe:
        known = observations.spaces if isinstance(observations, spaces.Dict) else {}
        for key in set(observe).difference(known):
            raise unknown("key", key, known, "world.observe")
        observations = spaces.Dict({key: known[key] for key in observe})
    return tuple(sorted(_parts(observations, ())))


def actions_of(space: Any) -> dict[str, Any]:
    """A layout's fields for that action space."""
    from gymnasium import spaces

    if isinstance(space, spaces.Discrete):
        return {"actions": tuple(map(str, range(space.start, space.start + space.n)))}
    return {"actions": (), "controls": _controls(space, "")}


def _controls(space: Any, key: str | int) -> Controls:
    from gymnasium import spaces

    if isinstance(space, spaces.Dict) and space.spaces:
        return Controls("dict", key, tuple(_controls(space[name], name) for name in sorted(space.spaces, key=str)))
    if isinstance(space, spaces.Tuple) and space.spaces:
        return Controls("tuple", key, tuple(_controls(inner, place) for place, inner in enumerate(space)))
    if not isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiBinary | spaces.MultiDiscrete):
        raise ForgerError(f"Actions of {space!r:.80} can't be learned. Wrap the environment so that it takes numbers.")
    kind = "box" if isinstance(space, spaces.Box) else "whole"
    return Controls.array(kind, key, space.shape or (), space.dtype, *_ends(space))


def _ends(space: Any) -> tuple[Any, Any]:
    """Its least and its greatest values."""
    from gymnasium import spaces

    if isinstance(space, spaces.Box):
        return space.low, space.high
    if isinstance(space, spaces.MultiBinary):
        return np.array(0), np.array(1)
    return space.start, space.start + getattr(space, "nvec", getattr(space, "n", 0)) - 1


def _parts(space: Any, keys: tuple[str, ...]) -> Iterator[Part]:
    from gymnasium import spaces

    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, inner in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _parts(inner, (*keys, str(key)))
    elif isinstance(space, spaces.Discrete):
        yield Part(keys, "vector", ()) if space.start else Part(keys, "choice", (), int(space.n))
    elif isinstance(space, spaces.Box | spaces.MultiBinary | spaces.MultiDiscrete):
        yield array_part(keys, space.shape, space.dtype if isinstance(space, spaces.Box) else np.float32)
    elif space.dtype is not None and space.dtype.kind == "U":  # Text, or MiniGrid's missions
        yield array_part(keys, (), space.dtype)
    else:
        fix = "Name the keys to keep, as in world.observe=[image]" if keys else "Wrap the environment to give arrays"
        what = f"The observation's {'.'.join(keys)}" if keys else "The observation"
        raise ForgerError(f"{what} is a {type(space).__name__}, which is no image, numbers or text. {fix}.")
