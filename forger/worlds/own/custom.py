"""A user's own class behind the World protocol."""

from typing import Any

from forger.config.sections import WorldSettings
from forger.demos.layout import Layout
from forger.errors import ForgerError
from forger.io.plugins import resolve
from forger.step import TIME_LIMIT, Step
from forger.worlds.own.inventory import as_inventory


class CustomWorld:
    """`env` is the user's object. It and its latest `observation` are for the user's demonstrator."""

    def __init__(self, settings: WorldSettings) -> None:
        make, self._id = resolve("world.id", settings.id), settings.id
        try:
            self.env = make(**settings.arguments)
        except TypeError as error:
            raise ForgerError(f"Can't make {settings.id}: {error}. Check world.arguments=.") from error
        if lacking := [name for name in ("actions", "reset", "step") if not hasattr(self.env, name)]:
            raise ForgerError(f"{settings.id} has no {' or '.join(lacking)}. See docs/your-own-world.md.")
        first = self._checked(self.env.reset(0)).image
        self.layout = Layout.like(first, self.env.actions)
        self._max_steps, self._steps = settings.max_steps, 0

    def reset(self, seed: int) -> Step:
        self._steps = 0
        return self._packed(self.env.reset(seed))

    def step(self, action: int) -> Step:
        self._steps += 1
        return self._packed(self.env.step(action))

    def close(self) -> None:
        if hasattr(self.env, "close"):
            self.env.close()

    def _packed(self, step: Any) -> Step:
        self.observation, inventory, reward, ending = self._checked(step)
        ending = str(ending) if ending else TIME_LIMIT if self._steps >= self._max_steps else None
        return Step(self.layout.pack(self.observation), as_inventory(inventory or {}), float(reward), ending)

    def _checked(self, step: Any) -> Step:
        if not isinstance(step, Step):
            raise ForgerError(f"{self._id}: reset and step must return a forger.Step, not a {type(step).__name__}.")
        return step
