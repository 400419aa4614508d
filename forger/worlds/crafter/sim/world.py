"""Crafter behind the World protocol: compiled and repeatable, with the stock game's rules, worlds and pixels."""

from functools import cache
from typing import Any

import numpy as np

from forger.step import TIME_LIMIT, Step
from forger.worlds.crafter.artwork import ITEMS
from forger.worlds.crafter.sim.creatures import WAYS
from forger.worlds.crafter.sim.player import advance
from forger.worlds.crafter.sim.screen import draw
from forger.worlds.crafter.sim.state import KIND, LAVA, ME, ZOMBIE, X, Y, look
from forger.worlds.crafter.sim.terrain import new_world


class CrafterWorld:
    def __init__(self, max_steps: int) -> None:
        self._max_steps = max_steps
        self._state: Any = None

    def reset(self, seed: int) -> Step:
        """Begin the episode that a new `crafter.Env(seed=seed)` begins with."""
        self._state = new_world(seed)
        return Step(draw(self._state, _daylight(0)), self.inventory)

    def step(self, action: int) -> Step:
        steps = int(self._state["steps"]) + 1
        reward = advance(self._state, int(action), _daylight(steps))
        inventory, ending = self.inventory, None
        if not inventory["health"]:
            ending = f"died ({self._cause_of_death(inventory)})"
        elif steps >= self._max_steps:
            ending = TIME_LIMIT
        return Step(draw(self._state, _daylight(steps)), inventory, reward, ending)

    def save(self) -> Any:
        return self._state.copy()

    def restore(self, saved: Any) -> None:
        self._state = saved.copy()

    def close(self) -> None:
        """Crafter holds nothing open."""

    @property
    def inventory(self) -> dict[str, int]:
        return dict(zip(ITEMS, self._state["inventory"].tolist(), strict=True))

    def _cause_of_death(self, inventory: dict[str, int]) -> str:
        """For the report only: no agent sees it."""
        state = self._state
        x, y = state["creatures"][ME, [X, Y]].tolist()
        if state["ground"][x, y] == LAVA:
            return "lava"
        if any(state["creatures"][look(state, x + dx, y + dy)[1], KIND] == ZOMBIE for dx, dy in WAYS):
            return "zombie"
        wants = {"drink": "thirst", "food": "hunger", "energy": "exhaustion"}
        return next((want for need, want in wants.items() if not inventory[need]), "wounds")


@cache
def _daylight(steps: int) -> float:
    return float(1 - np.abs(np.cos(np.pi * (steps / 300 % 1 + 0.3))) ** 3)
