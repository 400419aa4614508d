"""A scripted Crafter player.

It decides from the tiles now on screen, the way it faces and its inventory. It keeps no map: a learner that
sees one frame could not imitate a walk to something remembered.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from forger.chains.rules import Rules, load_rules
from forger.worlds.crafter.view import GROUND, MOVES, Offset, View

if TYPE_CHECKING:
    from forger.worlds.crafter.world import CrafterWorld

_PICKAXES = ("wood_pickaxe", "stone_pickaxe", "iron_pickaxe")
_WOOD_FOR_ALL, _STONE_FOR_ALL = 9, 5  # three tables and pickaxes; a pickaxe and a furnace
_MOUNTAIN = {"stone": 1.0, "coal": 1.0, "iron": 1.0, "path": 0.5}
# For each item: the tile that gives it, and how much other tiles hint that one is near.
_SOURCES = {
    "wood": ("tree", {"grass": 1.0}),
    "food": ("cow", {"grass": 1.0}),
    "drink": ("water", {"sand": 1.0, "stone": -1.0}),
    **{ore: (ore, _MOUNTAIN) for ore in ("stone", "coal", "iron", "diamond")},
}
_DEAD_ENDS = {"edge": -1.0, "water": -1.0, "lava": -1.0}
_rules = cache(lambda: load_rules("crafter"))


def demonstrate(world: "CrafterWorld", actions: Sequence[str], rng: np.random.Generator) -> Callable[[], int]:
    """A function that returns the next action of the episode that `world` has just begun."""
    player = Demonstrator(_rules(), rng)
    return lambda: actions.index(player.act(world.tiles_in_view(), world.facing, world.inventory))


class Demonstrator:
    """Plays one episode towards a diamond."""

    def __init__(self, rules: Rules, rng: np.random.Generator) -> None:
        self._rules, self._rng = rules, rng
        self._stocked: set[str] = set()
        self._pressing = dict.fromkeys(rules.needs, False)

    def act(self, tiles: Mapping[Offset, str], facing: Offset, inventory: Mapping[str, int]) -> str:
        """The name of the next action."""
        view = View(tiles, facing, inventory)
        for item, enough in (("wood", _WOOD_FOR_ALL), ("stone", _STONE_FOR_ALL)):
            if inventory[item] >= enough:
                self._stocked.add(item)
        for name, need in self._rules.needs.items():
            self._pressing[name] = inventory[name] < (need.until if self._pressing[name] else need.at + 1)
        return _fight(view) or _refresh(view, inventory) or self._work(view, inventory)

    def _work(self, view: View, inventory: Mapping[str, int]) -> str:
        if pressing := [name for name, is_pressing in self._pressing.items() if is_pressing]:
            return self._gather(view, pressing[:1])
        tool = next((name for name in _PICKAXES if not inventory[name]), None)
        if tool is None:
            return self._gather(view, ["diamond"])
        recipe = self._rules.make[tool]
        missing = [station for station in recipe.near if not view.beside(station)]
        costs = [recipe.uses, *(self._rules.place[station] for station in missing)]
        for item in ("wood", "stone"):
            cost = sum(part.get(item, 0) for part in costs)
            if cost and (item not in self._stocked or inventory[item] < cost):
                return self._gather(view, [item])
        if ores := [item for item in recipe.uses if not inventory[item]]:
            return self._gather(view, ores)
        return self._place(view, missing[0]) if missing else f"make_{tool}"

    def _gather(self, view: View, items: Sequence[str]) -> str:
        wanted = {_SOURCES[item][0] for item in items}
        return view.step_towards(wanted) or self._search(view, _DEAD_ENDS | _SOURCES[items[0]][1])

    def _search(self, view: View, hints: Mapping[str, float]) -> str:
        """Keep going straight, and turn towards open ground and promising terrain."""
        behind = -view.facing[0], -view.facing[1]

        def promise(way: Offset) -> float:
            run, rim = view.run_length(way), view.rim(way)
            terrain = sum(hints.get(tile, 0.0) for tile in rim) / len(rim)
            heading = 1.5 if way == view.facing else -3.0 if way == behind else 0.0
            return 0.7 * run + 1.5 * terrain + heading + 0.1 * self._rng.gumbel() if run else -np.inf

        return view.advance(max(MOVES, key=promise))

    def _place(self, view: View, station: str) -> str:
        ahead = view.tiles[view.facing]
        if ahead in GROUND:
            return f"place_{station}"
        if ahead in view.diggable or ahead == "tree":
            return "do"

        def room(way: Offset) -> float:
            """Best is to turn to a wall and dig a niche. A step must keep the table within reach."""
            if view.tiles[way] in view.diggable:
                return 4 + self._rng.random()
            if view.tiles[way] not in GROUND:
                return -np.inf
            leaves_table = view.beside("table") and not view.beside("table", way)
            return (0 if leaves_table else min(view.run_length(way), 2)) + self._rng.random()

        return view.advance(max(MOVES, key=room))


def _fight(view: View) -> str | None:
    for way in sorted(MOVES, key=lambda way: way != view.facing):
        if view.tiles[way] in ("zombie", "skeleton"):
            return view.advance(way)
    return None


def _refresh(view: View, inventory: Mapping[str, int]) -> str | None:
    """Drink and eat in passing, which saves a search later."""
    if inventory["drink"] < 9 and view.tiles[view.facing] == "water":
        return "do"
    wanted: Collection[str] = {_SOURCES[item][0] for item, low in (("drink", 5), ("food", 3)) if inventory[item] <= low}
    return view.step_towards(wanted, within=3)
