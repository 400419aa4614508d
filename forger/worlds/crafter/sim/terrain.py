"""Crafter's world generation. It makes the same draws in the same order, and so the same world."""

from typing import Any

import numpy as np

from forger.io.compiling import uncached_imports
from forger.worlds.crafter.sim.state import (
    COAL,
    COW,
    DIAMOND,
    GONE,
    GRASS,
    IRON,
    LAVA,
    PATH,
    PLAYER,
    SAND,
    SIDE,
    SKELETON,
    STONE,
    TREE,
    WATER,
    ZOMBIE,
    add_creature,
    below,
    blank_state,
    compiled,
    uniform,
)

with uncached_imports():
    from opensimplex import internals as simplex

_HOME = SIDE // 2


def new_world(seed: int) -> Any:
    state = blank_state(seed)
    _fill(state, simplex._init(below(state, 2**31 - 1)))
    return state


@compiled
def _fill(state: Any, tables: Any) -> None:
    add_creature(state, PLAYER, _HOME, _HOME, 0, 1)
    tunnels = np.zeros((SIDE, SIDE), np.bool_)
    for x, y in np.ndindex(SIDE, SIDE):
        state.ground[x, y], tunnels[x, y] = _tile(state, x, y, tables)
    for x, y in np.ndindex(SIDE, SIDE):
        ground, kind = state.ground[x, y], GONE
        if ground not in (GRASS, SAND, PATH):
            continue
        if _from_home(x, y) > 3 and ground == GRASS and uniform(state) > 0.985:
            kind = COW
        elif _from_home(x, y) > 10 and uniform(state) > 0.993:
            kind = ZOMBIE
        elif tunnels[x, y] and uniform(state) > 0.95:
            kind = SKELETON
        if kind:
            add_creature(state, kind, x, y, 0, 0)


@compiled
def _tile(state: Any, x: int, y: int, tables: Any) -> tuple[int, bool]:
    """A tile's material, and whether it is part of a tunnel."""

    def noise(layer: float, size: float, stretched_x: float, stretched_y: float) -> float:
        return simplex._noise3(stretched_x / size, stretched_y / size, float(layer), tables[0], tables[1])

    clearing = 1 / (1 + np.exp(-(4 - _from_home(x, y) + 2 * noise(8, 3, x, y))))
    if clearing > 0.5:
        return GRASS, False
    wetness = noise(3, 15, x, y) + 0.15 * noise(3, 5, x, y) + 0.1 - 2 * clearing
    height = (noise(0, 15, x, y) + 0.3 * noise(0, 5, x, y)) / 1.3 - (4 * clearing + 0.3 * wetness)
    if height <= 0.15:
        if 0.25 < wetness <= 0.35 and noise(4, 9, x, y) > -0.2:
            return SAND, False
        if wetness > 0.3:
            return WATER, False
        return TREE if noise(5, 7, x, y) > 0 and uniform(state) > 0.8 else GRASS, False
    if height > 0.3 and noise(6, 7, x, y) > 0.15:
        return PATH, False
    if noise(7, 3, 2 * x, y / 5) > 0.4 or noise(7, 3, x / 5, 2 * y) > 0.4:
        return PATH, True
    if noise(1, 8, x, y) > 0 and uniform(state) > 0.85:
        return COAL, False
    if noise(2, 6, x, y) > 0.4 and uniform(state) > 0.75:
        return IRON, False
    if height > 0.18 and uniform(state) > 0.994:
        return DIAMOND, False
    return LAVA if height > 0.3 and noise(6, 5, x, y) > 0.35 else STONE, False


@compiled
def _from_home(x: int, y: int) -> float:
    return np.sqrt((x - _HOME) ** 2 + (y - _HOME) ** 2)
