"""What Gymnasium's spaces say of a world: its layout, and the values that its observations may have."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from forger.demos.layout import Layout, Part, array_part
from forger.demos.values import as_whole, warn_once
from forger.errors import ForgerError, unknown


class Bounds:
    """A value outside a discrete space is refused. Many a sound world strays outside its Box, so that is a warning."""

    def __init__(self, observations: Any, layout: Layout) -> None:
        from gymnasium import spaces

        self._limits: list[tuple[Part, slice, Any, Any, bool]] = []
        for part, span in layout.spans():
            space = space_of(observations, part)
            if is_box := isinstance(space, spaces.Box):
                low, high = space.low.astype(part.dtype), space.high.astype(part.dtype)
            elif isinstance(space, spaces.MultiBinary):
                low, high = np.array(0), np.array(1)
            else:
                low, high = space.start, space.start + getattr(space, "nvec", getattr(space, "n", 0)) - 1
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
    """The layout of two Gymnasium spaces. An action's name is its number. `observe` picks keys of a Dict."""
    from gymnasium import spaces

    if not isinstance(actions, spaces.Discrete):
        raise ForgerError(
            f"The actions are {actions}, and Q-learning needs a Discrete space. "
            "Wrap the environment so that it takes one of a few fixed actions."
        )
    if observe:
        known = observations.spaces if isinstance(observations, spaces.Dict) else {}
        for key in set(observe).difference(known):
            raise unknown("key", key, known, "world.observe")
        observations = spaces.Dict({key: known[key] for key in observe})
    names = tuple(map(str, range(actions.start, actions.start + actions.n)))
    return Layout(tuple(sorted(_parts(observations, ()))), names)


def _parts(space: Any, keys: tuple[str, ...]) -> Iterator[Part]:
    from gymnasium import spaces

    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, inner in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _parts(inner, (*keys, str(key)))
    elif isinstance(space, spaces.Discrete):
        yield Part(keys, "vector", ()) if space.start else Part(keys, "choice", (), int(space.n))
    elif isinstance(space, spaces.Box | spaces.MultiBinary | spaces.MultiDiscrete):
        yield array_part(keys, space.shape, space.dtype if isinstance(space, spaces.Box) else np.float32)
    else:
        fix = "Name the keys to keep, as in world.observe=[image]" if keys else "Wrap the environment to give arrays"
        what = f"The observation's {'.'.join(keys)}" if keys else "The observation"
        raise ForgerError(f"{what} is a {type(space).__name__}, which is neither an image nor numbers. {fix}.")
