"""Pictures from a user's world's own `render()`. That is slow, so only an episode that is shown is played again."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from forger.config.sections import WorldSettings
from forger.errors import ForgerError
from forger.worlds.guarded import GuardedWorld
from forger.worlds.protocol import WorldLostError

_SIDE = 320


def render(
    start: Callable[[WorldSettings], Any],
    settings: WorldSettings,
    actions_of_the_world: Sequence[int],
    seed: int,
    actions: Sequence[int],
    frames: Mapping[int, np.ndarray],
) -> dict[int, np.ndarray] | None:
    """None if the world draws nothing, or doesn't give the same `frames` again."""
    plain, pictures = GuardedWorld(lambda: start(settings), settings.timeout), {}
    with contextlib.suppress(ForgerError, WorldLostError), contextlib.closing(plain):
        env, asked = plain.started().env, replace(settings, arguments=settings.arguments | {"render_mode": "rgb_array"})
        if not (
            "rgb_array" in env.metadata.get("render_modes", ())
            if settings.name == "gymnasium"
            else hasattr(env, "render")
        ):
            return None
        world = GuardedWorld(lambda: start(asked), settings.timeout) if settings.name == "gymnasium" else plain
        with contextlib.closing(world):
            for number, action in enumerate([None, *actions]):
                step = world.reset(seed) if action is None else world.step(actions_of_the_world[action])
                if number in frames:
                    if not np.array_equal(step.observation, frames[number]):
                        return None
                    pictures[number] = world.call(_picture, world.inner.env)
    return pictures if len(pictures) == len(frames) else None


def _picture(env: Any) -> np.ndarray:
    return np.asarray(ImageOps.pad(Image.fromarray(np.asarray(env.render())).convert("RGB"), (_SIDE, _SIDE)))
