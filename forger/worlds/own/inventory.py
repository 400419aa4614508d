"""Read the inventory from where the user says it is."""

from collections.abc import Mapping
from typing import Any

from forger.demos.values import as_inventory
from forger.errors import ForgerError, unknown
from forger.io.plugins import names_code, resolve


class InventoryReader:
    """`where` is `observation.KEY`, `info.KEY`, a function's name, or None for no inventory. Call it on each frame."""

    def __init__(self, where: str | None) -> None:
        self._where = where
        self._function = resolve("world.inventory", where) if names_code(where) else None
        self._held: dict[str, int] = {}
        if where and not self._function and not where.startswith(("observation.", "info.")):
            raise ForgerError(
                f"Write world.inventory as observation.KEY, info.KEY or FILE.py:FUNCTION, not as {where}."
            )

    def begin(self, observation: Any, info: Mapping[str, Any]) -> dict[str, int]:
        self._held = {}
        return self(observation, 0.0, info, first=True)

    def __call__(self, observation: Any, reward: float, info: Mapping[str, Any], first: bool = False) -> dict[str, int]:
        if self._function:
            self._held = as_inventory(self._function(observation, reward, info, dict(self._held)))
        elif self._where:
            value: Any = {"observation": observation, "info": info}
            for key in self._where.split("."):
                if not isinstance(value, Mapping) or key not in value:
                    if first and self._where.startswith("info."):
                        return {}  # many a world has nothing to tell at a reset
                    raise unknown("key", key, value if isinstance(value, Mapping) else (), "world.inventory")
                value = value[key]
            self._held = as_inventory(value if isinstance(value, Mapping) else {key: value})
        return self._held
