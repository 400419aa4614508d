"""Pictures from a user's world's own `render()`. That is slow, so only an episode that is shown is played again."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from forger.config.sections import WorldSettings
from forger.errors import ForgerError
from forger.worlds.guarded import GuardedWorld
from forger.worlds.protocol import WorldKind, WorldLostError

if TYPE_CHECKING:
    from PIL.Image import Image

_SIDE = 320


class DrawnWorld(GuardedWorld):
    def picture(self, side: int) -> "Image":
        from PIL import Image, ImageOps  # an export's player has none

        pixels = self.call(lambda: np.asarray(self.inner.env.render()))
        return ImageOps.pad(Image.fromarray(pixels).convert("RGB"), (side, side))


def start_drawn(start: Callable[[WorldSettings], Any], settings: WorldSettings) -> DrawnWorld | None:
    """None if the world draws nothing."""
    with contextlib.closing(GuardedWorld(lambda: start(settings), settings.timeout)) as plain:
        env = plain.started().env
    if settings.name != "gymnasium":
        return DrawnWorld(lambda: start(settings), settings.timeout) if hasattr(env, "render") else None
    asked = replace(settings, arguments=settings.arguments | {"render_mode": "rgb_array"})
    can_draw = "rgb_array" in env.metadata.get("render_modes", ())
    return DrawnWorld(lambda: start(asked), settings.timeout) if can_draw else None


def render(
    kind: WorldKind, seed: int, actions: Sequence[int], frames: Mapping[int, np.ndarray]
) -> dict[int, np.ndarray] | None:
    """None if the world draws nothing, or doesn't give the same `frames` again."""
    pictures, rng = {}, np.random.default_rng(seed)
    with contextlib.suppress(ForgerError, WorldLostError):
        if not (world := kind.start_drawn and kind.start_drawn()):
            return None
        with contextlib.closing(world):
            for number, action in enumerate([None, *actions]):
                step = world.reset(seed) if action is None else world.step(kind.encode(action, None, rng))
                if number in frames:
                    if not np.array_equal(step.observation, frames[number]):
                        return None
                    pictures[number] = np.asarray(world.picture(_SIDE))
    return pictures if len(pictures) == len(frames) else None
