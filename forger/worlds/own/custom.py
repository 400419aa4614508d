"""A user's own class behind the World protocol."""

import re
from enum import Enum
from numbers import Integral
from typing import Any

from forger.config.sections import WorldSettings
from forger.demos.layout import Layout
from forger.demos.values import as_flag, as_inventory
from forger.errors import ForgerError
from forger.io.plugins import resolve
from forger.step import TIME_LIMIT, Step
from forger.worlds.own.checked import CheckedWorld
from forger.worlds.own.spaces import actions_of

_OUT_OF_TIME = re.compile(
    "time(limit|d?out|i?s?up|over|expired|exceeded)|outof(time|steps)|truncat|cutoff|horizon"
    "|(step|turn|frame)s?limit|(max(imum)?|toomany)(episode)?(step|turn|frame|length|time)"
)


class CustomWorld(CheckedWorld):
    def __init__(self, settings: WorldSettings) -> None:
        super().__init__(settings)
        make = resolve("world.id", settings.id)
        try:
            self.env = self.game = make(**settings.arguments)
        except TypeError as error:
            raise ForgerError(f"Can't make {settings.id}: {error}. Check world.arguments=.") from error
        if lacking := [name for name in ("actions", "reset", "step") if not hasattr(self.env, name)]:
            raise ForgerError(f"{settings.id} has no {' or '.join(lacking)}. See docs/your-own-world.md.")
        actions = actions_of(self.env.actions) if hasattr(self.env.actions, "sample") else {"actions": self.env.actions}
        self.layout = Layout.like(self._require_step(self.env.reset(0)).observation, **actions)

    @property
    def lives(self) -> int:
        lives = getattr(self.env, "lives", 0)
        return int(lives) if isinstance(lives, Integral) else 0

    def _reset(self, seed: int) -> Any:
        return self.env.reset(seed)

    def _read_step(self, returned: Any) -> Step:
        observation, inventory, reward, ending = self._require_step(returned)
        is_over = ending if isinstance(ending, str | Enum) else as_flag(ending, "an ending that isn't text")
        words = f"{ending} {getattr(ending, 'value', '')}"  # an enum has a name and a value
        ending = TIME_LIMIT if _OUT_OF_TIME.search(re.sub("[^a-z]", "", words.lower())) else str(ending)
        return Step(observation, as_inventory(inventory), reward, ending if is_over else None)

    def _require_step(self, returned: Any) -> Step:
        if not isinstance(returned, Step):
            raise ForgerError(f"{self._id}: reset and step must return a forger.Step, not a {type(returned).__name__}.")
        return returned
