"""Read the inventory from where the user says it is."""

import inspect
from collections.abc import Mapping
from typing import Any

from forger.config.sections import REWARDS
from forger.demos.values import as_inventory
from forger.errors import ForgerError, unknown
from forger.io.plugins import blaming, names_code, resolve


class InventoryReader:
    """`where` is `observation.KEY`, `info.KEY`, a function's name, or None for no inventory. Call it on each frame."""

    def __init__(self, where: str | None) -> None:
        self._where = where = None if where == REWARDS else where  # those are counted in the same way in every world
        self._function = resolve("world.inventory", where) if names_code(where) else None
        self.held: dict[str, int] = {}
        try:
            if self._function:
                inspect.signature(self._function).bind(*range(4))
        except TypeError as error:
            raise ForgerError(
                f"world.inventory={where} must be a function of (observation, reward, info, held): {error}."
            ) from error
        if where and not self._function and not where.startswith(("observation.", "info.")):
            raise ForgerError(
                f"Write world.inventory as rewards, observation.KEY, info.KEY or FILE.py:FUNCTION, not as {where}."
            )

    def begin(self, observation: Any, info: Mapping[str, Any]) -> dict[str, int]:
        self.held = {}
        return self(observation, 0.0, info, first=True)

    def __call__(self, observation: Any, reward: float, info: Mapping[str, Any], first: bool = False) -> dict[str, int]:
        if self._function:
            with blaming("world.inventory", self._where):
                counts = self._function(observation, reward, info, dict(self.held))
            self.held = as_inventory(counts)
        elif self._where:
            value: Any = {"observation": observation, "info": info}
            for key in self._where.split("."):
                if not isinstance(value, Mapping) or key not in value:
                    if first and self._where.startswith("info."):
                        return {}  # many a world has nothing to tell at a reset
                    raise unknown("key", key, value if isinstance(value, Mapping) else (), "world.inventory")
                value = value[key]
            self.held = as_inventory(value if isinstance(value, Mapping) else {key: value})
        return self.held
