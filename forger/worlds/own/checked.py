"""What the adapters of users' worlds share: the one place where what such a world returns is checked."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from forger.config.sections import WorldSettings
from forger.demos.layout import Layout
from forger.demos.values import as_reward
from forger.errors import ForgerError
from forger.step import TIME_LIMIT, Step
from forger.worlds.protocol import WorldKind


class CheckedWorld:
    """`env` and its latest `observation` are for the user's demonstrator. `game` is what saves and restores."""

    env: Any
    game: Any
    layout: Layout

    def __init__(self, settings: WorldSettings) -> None:
        self._id, self._max_steps = settings.id, settings.max_steps
        self._seed = self._steps = 0

    @staticmethod
    def refined(kind: WorldKind) -> WorldKind:
        """With what this adapter knows of all its worlds."""
        return kind

    def reset(self, seed: int) -> Step:
        self._seed, self._steps = seed, 0
        return self._checked(self._read_reset, self._reset(seed))

    def step(self, action: Any) -> Step:
        self._steps += 1
        return self._checked(self._read_step, self.env.step(action))

    def save(self) -> Any:
        return self.game.save(), self._steps

    def restore(self, saved: Any) -> None:
        self.game.restore(saved[0])
        self._steps = saved[1]

    def close(self) -> None:
        if hasattr(self.env, "close"):
            self.env.close()

    def _reset(self, seed: int) -> Any:
        raise NotImplementedError

    def _read_reset(self, returned: Any) -> Step:
        return self._read_step(returned)

    def _read_step(self, returned: Any) -> Step:
        """With the inventory and the ending checked, and the rest as it came."""
        raise NotImplementedError

    def _pack(self, observation: Any) -> np.ndarray:
        return self.layout.pack(observation)

    def _checked(self, read: Callable[[Any], Step], returned: Any) -> Step:
        inventory: Mapping[str, int]
        try:
            self.observation, inventory, reward, ending = read(returned)
            if ending and not self._steps:
                raise ForgerError(f"The episode has the ending {ending!r} before its first action.")
            ending = ending or (TIME_LIMIT if self._steps >= self._max_steps else None)
            return Step(self._pack(self.observation), inventory, as_reward(reward), ending)
        except ForgerError as error:
            when = f"step {self._steps}" if self._steps else "the reset"
            raise ForgerError(
                f"{self._id}, at {when} of seed {self._seed}: {error} Mend the world, or wrap it."
            ) from error
