"""A Gymnasium environment behind the World protocol."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from forger.config.sections import WorldSettings
from forger.demos.layout import Layout, Part, array_part
from forger.errors import ForgerError, missing_extra, unknown
from forger.step import TIME_LIMIT, Step
from forger.worlds.own.inventory import InventoryReader


class GymnasiumWorld:
    """`env` and its latest `observation` are for the user's demonstrator."""

    def __init__(self, settings: WorldSettings) -> None:
        with missing_extra("gymnasium"):
            import gymnasium
        if not settings.id:
            raise ForgerError("world=gymnasium needs an environment, such as world.id=CartPole-v1.")
        self._inventory = InventoryReader(settings.inventory)
        try:
            self.env = gymnasium.make(settings.id, **settings.arguments)
        except (gymnasium.error.Error, ImportError, TypeError) as error:
            raise ForgerError(
                f"Can't make {settings.id}: {str(error).rstrip('.')}. Check world.id= and world.arguments=. "
                "If another package registers it, write world.id=PACKAGE:ID."
            ) from error
        self.layout = layout_of(self.env.observation_space, self.env.action_space, settings.observe)
        self._max_steps, self._steps = settings.max_steps, 0

    def reset(self, seed: int) -> Step:
        self._steps = 0
        self.observation, info = self.env.reset(seed=seed)
        return Step(self.layout.pack(self.observation), self._inventory.begin(self.observation, info))

    def step(self, action: int) -> Step:
        self.observation, paid, terminated, truncated, info = self.env.step(action)
        self._steps += 1
        ending = "terminated" if terminated else TIME_LIMIT if truncated or self._steps >= self._max_steps else None
        reward = float(paid)
        return Step(self.layout.pack(self.observation), self._inventory(self.observation, reward, info), reward, ending)

    def close(self) -> None:
        self.env.close()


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
