"""Crafter behind the World protocol: compiled and repeatable, with the stock game's rules, worlds and pixels."""

from functools import cache
from typing import Any

import numpy as np

from forger.step import TIME_LIMIT, Step
from forger.worlds.crafter.player import advance
from forger.worlds.crafter.screen import COLUMNS, ROWS, draw
from forger.worlds.crafter.state import CREATURES, FACING_X, ITEMS, KIND, LAVA, MATERIALS, ME, X, Y, compiled, look
from forger.worlds.crafter.terrain import new_world

_OFFSETS = [(x - COLUMNS // 2, y - ROWS // 2) for x in range(COLUMNS) for y in range(ROWS)]
_NAMES = (*MATERIALS, *CREATURES[1:])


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

    @property
    def facing(self) -> tuple[int, int]:
        return tuple(self._state["creatures"][ME, FACING_X:].tolist())

    def tiles_in_view(self) -> dict[tuple[int, int], str]:
        """What the screen shows on each tile, by offset from the player. Creatures hide the ground."""
        return {offset: _NAMES[code] for offset, code in zip(_OFFSETS, _codes_in_view(self._state), strict=True)}

    def _cause_of_death(self, inventory: dict[str, int]) -> str:
        """For the report only: no agent sees it."""
        if self._state["ground"][tuple(self._state["creatures"][ME, [X, Y]])] == LAVA:
            return "lava"
        tiles = self.tiles_in_view()
        if any(tiles[way] == "zombie" for way in ((0, 1), (0, -1), (1, 0), (-1, 0))):
            return "zombie"
        wants = {"drink": "thirst", "food": "hunger", "energy": "exhaustion"}
        return next((want for need, want in wants.items() if not inventory[need]), "wounds")


@cache
def _daylight(steps: int) -> float:
    return float(1 - np.abs(np.cos(np.pi * (steps / 300 % 1 + 0.3))) ** 3)


@compiled
def _codes_in_view(state: Any) -> list[int]:
    codes = []
    for x, y in np.ndindex(COLUMNS, ROWS):
        ground, who = look(state, state.creatures[ME, X] + x - COLUMNS // 2, state.creatures[ME, Y] + y - ROWS // 2)
        codes.append(len(MATERIALS) - 1 + state.creatures[who, KIND] if who else ground)
    return codes
