"""A scripted Crafter player.

It decides from its inventory and from the sketch that an agent's encoder would give, and never looks into the world.
So whatever it does, a learner can see why.
"""

from functools import cache

import numpy as np

from forger.chains.rules import load_rules
from forger.step import Step
from forger.worlds.crafter.actions import ACTIONS
from forger.worlds.crafter.encoder.map_encoder import MapEncoder
from forger.worlds.crafter.encoder.sketch import AHEAD
from forger.worlds.crafter.expert.surroundings import GROUND, Surroundings

_PICKAXES = ("wood_pickaxe", "stone_pickaxe", "iron_pickaxe")
_ENOUGH = {"wood": 9, "stone": 6}  # three tables and pickaxes; a pickaxe, a sword and a furnace
_SOURCES = {"wood": "tree", "food": "cow", "drink": "water"}  # of what is found in the open; an ore is its own
_NIGHT = 140, 265
_KEEP_HEADING = np.array([1.3, 1, 0.7, 1])
_OTHER_FRONTIER = 1 / 64
_rules = cache(lambda: load_rules("crafter"))


class Demonstrator:
    """Plays one episode towards a diamond."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rules, self._rng, self._encode = _rules(), rng, MapEncoder()
        self._stocked: set[str] = set()
        self._pressing = dict.fromkeys(self._rules.needs, False)

    def __call__(self, step: Step, last_action: int | None) -> int:
        held = step.inventory
        here = Surroundings(self._encode(step.observation, held, last_action), held)
        self._stocked |= {item for item, enough in _ENOUGH.items() if held[item] >= enough}
        for name, need in self._rules.needs.items():
            self._pressing[name] = held[name] < (need.until if self._pressing[name] else need.at + 1)
        return ACTIONS.index(
            "sleep" if here.asleep else _fight(here) or _rest(here) or _refresh(here) or self._work(here)
        )

    def _work(self, here: Surroundings) -> str:
        held = here.inventory
        if pressing := [name for name, is_pressing in self._pressing.items() if is_pressing]:
            return _gather(here, pressing[0])
        tool = next((name for name in _PICKAXES if not held[name]), None)
        if tool is None:
            return _gather(here, "diamond")
        short_for_a_sword = tool == "stone_pickaxe" and held["wood"] < 7 and "stone" not in self._stocked
        if short_for_a_sword and (chop := here.hit_nearest("tree", within=6)):
            return chop
        recipe = self._rules.make[tool]
        missing = [station for station in recipe.near if not here.reaches(station)]
        costs = [recipe.uses, *(self._rules.place[station] for station in missing)]
        for item in _ENOUGH:
            cost = sum(part.get(item, 0) for part in costs)
            if cost and (item not in self._stocked or held[item] < cost):
                return _gather(here, item)
        if ores := [item for item in recipe.uses if not held[item]]:
            return _gather(here, ores[0])
        if missing:
            return self._place(here, missing[0])
        if tool == "stone_pickaxe" and not held["stone_sword"] and min(held["wood"], held["stone"]) > 1:
            return "make_stone_sword"
        return f"make_{tool}"

    def _place(self, here: Surroundings, station: str) -> str:
        soft = ("tree", "stone", "coal") if here.inventory["wood_pickaxe"] else ("tree",)
        if here.beside[AHEAD] in GROUND:
            return f"place_{station}"

        def room(way: int) -> float:
            """Best is to dig a niche. A step must keep the table within reach."""
            if here.beside[way] in soft:
                return 4 - way / 10
            if here.beside[way] not in GROUND:
                return -np.inf
            leaves_table = here.reaches("table") and not here.reaches("table", way, 1)
            return (
                (0 if leaves_table else 1 + (here.kind_at(way, 2) in GROUND))
                - here.visits(way) / 3
                + self._rng.random()
            )

        return here.advance(max(range(4), key=room))


def _gather(here: Surroundings, item: str) -> str:
    """From a source in sight, or else one remembered, or else by searching."""
    source = _SOURCES.get(item, item)
    if action := here.hit_nearest(source):
        return action
    if (remembered := here.pull(source)).any():
        return here.follow(remembered)
    likely, other = (
        here.pull(f"{ground} frontier") for ground in (("open", "rocky") if item in _SOURCES else ("rocky", "open"))
    )
    return here.follow((likely + _OTHER_FRONTIER * other) * _KEEP_HEADING)


def _fight(here: Surroundings) -> str | None:
    for way, kind in enumerate(here.beside):
        if kind in ("zombie", "skeleton"):
            return here.advance(way)
    line = [here.kind_at(AHEAD, distance) for distance in (1, 2, 3)]
    if here.inventory["stone"] and next((kind for kind in line if kind not in GROUND), "") == "arrow coming" != line[0]:
        return "place_stone"
    return here.hit_nearest("skeleton", within=3)


def _rest(here: Surroundings) -> str | None:
    """Sleep behind stone when worn out or hurt. A hungry or thirsty player doesn't heal."""
    held = here.inventory
    if not held["stone_pickaxe"]:
        return None
    heals, at_night = held["food"] and held["drink"], _NIGHT[0] <= here.hour < _NIGHT[1]
    must = held["energy"] <= 1 or (heals and held["health"] <= (5 if at_night else 3))
    if (must or (heals and held["health"] < 7)) and here.walled_in:
        return "sleep"
    return here.dig_in() if must else None


def _refresh(here: Surroundings) -> str | None:
    """Drink and eat in passing, which saves a search later."""
    held = here.inventory
    if held["drink"] < 9 and here.beside[AHEAD] == "water":
        return "do"
    meal = here.hit_nearest("cow", within=6 if held["stone_sword"] else 3) if held["food"] <= 5 else None
    return meal or (here.hit_nearest("water", within=4) if held["drink"] <= 6 else None)
