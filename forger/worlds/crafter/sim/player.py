"""What the player's actions do in Crafter. Recipes and yields are read from the game's own table of rules."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from forger.worlds.crafter.artwork import DATA, ITEMS, MATERIALS
from forger.worlds.crafter.sim.creatures import WAYS, balance, close_ranks, hurt, move_creatures, walk
from forger.worlds.crafter.sim.state import (
    COW,
    DRINK,
    ENERGY,
    FACING_X,
    FACING_Y,
    FOOD,
    FURNACE,
    HEALTH,
    KIND,
    LAVA,
    LIFE,
    ME,
    PLANT,
    RIPE_AFTER,
    SKELETON,
    TABLE,
    TIMER,
    WATER,
    ZOMBIE,
    X,
    Y,
    add_creature,
    compiled,
    look,
    uniform,
)

_DO, _SLEEP, _FIRST_PLACE, _PLACE_PLANT, _FIRST_MAKE = 5, 6, 7, 10, 11
_FULL = 9
_SWORDS = tuple(ITEMS.index(f"{metal}_sword") for metal in ("wood", "stone", "iron"))
# `achieved` has a flag for each action, then for each material collected, then for each creature beaten or eaten.
_COLLECTED, _BEATEN = 20, 40


def _counts(items: Mapping[str, int]) -> list[int]:
    return [items.get(item, 0) for item in ITEMS]


def _by_material(key: str, default: Any) -> list[Any]:
    return [DATA["collect"].get(material, {}).get(key, default) for material in MATERIALS]


def _by_action(key: str, default: Any) -> list[Any]:
    rules = DATA["place"] | DATA["make"]
    return [rules.get(action.partition("_")[2], {}).get(key, default) for action in DATA["actions"]]


_NEEDS = np.array([_counts(items) for items in _by_material("require", {})])
_YIELDS = np.array([_counts(items) for items in _by_material("receive", {})])
_ODDS = np.array(_by_material("probability", 1.0))
_LEAVES = np.array([MATERIALS.index(name) for name in _by_material("leaves", "edge")])
_COSTS = np.array([_counts(items) for items in _by_action("uses", {})])
_PLACED_ON = np.array([[material in names for material in MATERIALS] for names in _by_action("where", ())])
_MADE_NEAR = np.array([[material in names for material in MATERIALS] for names in _by_action("nearby", ())])
_PRODUCT = np.array([MATERIALS.index(name) if name in MATERIALS else 0 for name in DATA["place"]])
_TOOL = np.array([ITEMS.index(name) for name in DATA["make"]])


@compiled
def advance(state: Any, action: int, daylight: float) -> float:
    """Play one step of the whole game, and return Crafter's reward."""
    health, achieved, last = state.inventory[HEALTH], state.achieved.sum(), state.last_creature
    state.steps += 1
    _act(state, action)
    _live(state)
    move_creatures(state, last)
    if state.steps % 10 == 0:
        balance(state, daylight)
    close_ranks(state)
    return (state.inventory[HEALTH] - health) / 10 + (state.achieved.sum() > achieved)


@compiled
def _act(state: Any, action: int) -> None:
    me, tired = state.creatures[ME], state.inventory[ENERGY] < _FULL
    if state.sleeping:
        if tired:
            return
        state.sleeping, state.achieved[_SLEEP] = False, True
    x, y = me[X] + me[FACING_X], me[Y] + me[FACING_Y]
    ground, other = look(state, x, y)
    if 0 < action < _DO:
        me[FACING_X], me[FACING_Y] = WAYS[action - 1]
        walk(state, np.int64(ME), WAYS[action - 1])
        if state.ground[me[X], me[Y]] == LAVA:
            state.inventory[HEALTH] = 0
    elif action == _DO and other:
        _strike(state, other)
    elif action == _DO:
        _collect(state, x, y, ground)
    elif action == _SLEEP:
        state.sleeping = tired
    elif action >= _FIRST_MAKE:
        if _beside_stations(state, action) and _pay(state, action):
            state.inventory[_TOOL[action - _FIRST_MAKE]] += 1
    elif action >= _FIRST_PLACE and not other and _PLACED_ON[action, ground] and _pay(state, action):
        if action == _PLACE_PLANT:
            add_creature(state, PLANT, x, y, 0, 0)
        else:
            state.ground[x, y] = _PRODUCT[action - _FIRST_PLACE]


@compiled
def _strike(state: Any, who: int) -> None:
    other, damage = state.creatures[who], 1
    for sword, sharpness in zip(_SWORDS, (2, 3, 5)):  # noqa: B905
        if state.inventory[sword]:
            damage = sharpness
    if other[KIND] == PLANT and other[TIMER] > RIPE_AFTER:
        other[TIMER], state.achieved[_BEATEN + PLANT] = 0, True
        state.inventory[FOOD] += 4
    elif other[KIND] in (COW, ZOMBIE, SKELETON):
        hurt(state, who, damage)
        if not other[LIFE]:
            state.achieved[_BEATEN + other[KIND]] = True
            if other[KIND] == COW:
                state.inventory[FOOD] += 6
                state.hunger = 0


@compiled
def _collect(state: Any, x: int, y: int, ground: int) -> None:
    if ground == WATER:
        state.thirst = 0
    if _LEAVES[ground] and _holds(state, _NEEDS[ground]):
        state.ground[x, y] = _LEAVES[ground]
        if uniform(state) <= _ODDS[ground]:
            state.achieved[_COLLECTED + ground] = True
            for item, count in enumerate(_YIELDS[ground]):
                state.inventory[item] += count


@compiled
def _beside_stations(state: Any, action: int) -> bool:
    x, y, near = state.creatures[ME, X], state.creatures[ME, Y], 0
    if x and y:  # along the top and left edges, stock Crafter finds nothing nearby
        for i, j in np.ndindex(3, 3):
            near |= 1 << look(state, x + i - 1, y + j - 1)[0]
    for station in (TABLE, FURNACE):  # noqa: SIM110
        if _MADE_NEAR[action, station] and not near >> station & 1:
            return False
    return True


@compiled
def _pay(state: Any, action: int) -> bool:
    if not _holds(state, _COSTS[action]):
        return False
    for item, count in enumerate(_COSTS[action]):
        state.inventory[item] -= count
    state.achieved[action] = True
    return True


@compiled
def _holds(state: Any, counts: np.ndarray) -> bool:
    for item, count in enumerate(counts):  # noqa: SIM110
        if state.inventory[item] < count:
            return False
    return True


@compiled
def _live(state: Any) -> None:
    """Hunger, thirst, tiredness and healing."""
    held, pace = state.inventory, 0.5 if state.sleeping else 1.0
    state.hunger += pace
    if state.hunger > 25:
        state.hunger, held[FOOD] = 0, held[FOOD] - 1
    state.thirst += pace
    if state.thirst > 20:
        state.thirst, held[DRINK] = 0, held[DRINK] - 1
    state.fatigue = min(state.fatigue - 1, 0) if state.sleeping else state.fatigue + 1
    if not -10 <= state.fatigue <= 30:
        state.fatigue, held[ENERGY] = 0, held[ENERGY] + (1 if state.fatigue < 0 else -1)
    well = held[FOOD] > 0 and held[DRINK] > 0 and (held[ENERGY] > 0 or state.sleeping)
    state.recovery += 1 / pace if well else -pace
    if not -15 <= state.recovery <= 25:
        state.recovery, held[HEALTH] = 0, held[HEALTH] + (1 if state.recovery > 0 else -1)
    for item in range(len(held)):
        held[item] = max(0, min(held[item], _FULL))
    if held[HEALTH] < state.health_felt:
        state.sleeping = False
    state.health_felt = held[HEALTH]
