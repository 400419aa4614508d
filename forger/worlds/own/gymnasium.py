"""A Gymnasium environment behind the World protocol."""

import importlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from forger.config.sections import WorldSettings
from forger.demos.values import as_flag, as_reward
from forger.errors import ForgerError, missing_extra
from forger.step import TIME_LIMIT, Step
from forger.worlds.own.checked import CheckedWorld
from forger.worlds.own.inventory import InventoryReader
from forger.worlds.own.spaces import Bounds, layout_of


class GymnasiumWorld(CheckedWorld):
    def __init__(self, settings: WorldSettings) -> None:
        super().__init__(settings)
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
        self.game, self.bounds = self.env.unwrapped, Bounds(self.env.observation_space, self.layout)

    def save(self) -> Any:
        return *super().save(), self._inventory.held

    def restore(self, saved: Any) -> None:
        super().restore(saved)
        self._inventory.held = saved[2]
        self.env.set_wrapper_attr("_elapsed_steps", self._steps, force=False)  # Gymnasium's own time limit

    def _reset(self, seed: int) -> Any:
        return self.env.reset(seed=seed)

    def _read_reset(self, returned: Any) -> Step:
        observation, info = _unpacked(returned, "reset", ("observation", "info"))
        self.is_success: bool | None = None
        return Step(observation, self._inventory.begin(observation, info))

    def _read_step(self, returned: Any) -> Step:
        names = "observation", "reward", "terminated", "truncated", "info"
        observation, paid, terminated, truncated, info = _unpacked(returned, "step", names)
        ended, cut_off, reward = as_flag(terminated, "terminated"), as_flag(truncated, "truncated"), as_reward(paid)
        if isinstance(info, Mapping) and "is_success" in info:
            self.is_success = as_flag(info["is_success"], "is_success")
        ending = "terminated" if ended else TIME_LIMIT if cut_off else None
        return Step(observation, self._inventory(observation, reward, info), reward, ending)

    def _pack(self, observation: Any) -> np.ndarray:
        return self.bounds.checked(super()._pack(observation))


def reward_threshold(settings: WorldSettings) -> float | None:
    """As it was registered. An environment that is registered under no such name has none."""
    if settings.name != "gymnasium":
        return None
    import gymnasium

    module, _, name = str(settings.id).rpartition(":")
    if module:
        importlib.import_module(module)
    return getattr(gymnasium.registry.get(name), "reward_threshold", None)


def _unpacked(returned: Any, method: str, names: tuple[str, ...]) -> Sequence[Any]:
    if not isinstance(returned, tuple | list) or len(returned) != len(names):
        raise ForgerError(f"{method} must return ({', '.join(names)}), as Gymnasium's does.")
    return returned
