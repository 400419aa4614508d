"""Path-finding within a sketch, for the scripted demonstrator. No agent uses it."""

import heapq
from pathlib import Path
from typing import Any

import numpy as np

from forger.io.compiling import compiler
from forger.worlds.crafter.encoder.legend import KINDS, SIDE, WAYS

MIDDLE = SIDE // 2
_TURN_FIRST = 0.01  # so that ties go to the way that the player faces
_TOLL_OF_A_VISIT, _VISITS_COUNTED = 0.4, 12
_ZOMBIE, _SKELETON = KINDS.index("zombie"), KINDS.index("skeleton")
compiled = compiler([Path(__file__), Path(__file__).parents[1] / "encoder" / "legend.py"])


@compiled
def find_tolls(tiles: Any, trail: Any, by_kind: Any) -> np.ndarray:
    """The steps that getting onto each tile counts for: more where the player has been, and where there is danger."""
    tolls = np.empty((SIDE, SIDE))
    for at in np.ndindex(SIDE, SIDE):
        tolls[at] = by_kind[tiles[at]] + _TOLL_OF_A_VISIT * min(trail[at], _VISITS_COUNTED)
    for row, column in np.ndindex(SIDE, SIDE):
        if tiles[row, column] == _ZOMBIE:
            for at in np.ndindex(SIDE, SIDE):
                tolls[at] += max(0, 4 - abs(at[0] - row) - abs(at[1] - column))
    for row, column in np.ndindex(SIDE, SIDE):
        if tiles[row, column] == _SKELETON:
            for other in range(SIDE):  # its lines of fire
                tolls[row, other] += 1
                tolls[other, column] += 1
    return tolls


@compiled
def find_routes(tolls: Any, solid: Any) -> tuple[np.ndarray, np.ndarray]:
    """For each [row, column, way]: the steps until the player can act on that tile going that way, and its first way.

    `tolls` are the steps that getting onto each tile takes from there. Turning to a `solid` tile takes one more.
    """
    steps, firsts = np.full((SIDE, SIDE, 4), np.inf), np.zeros((SIDE, SIDE, 4), np.int64)
    queue, soonest = [(0.0, MIDDLE, MIDDLE, 0, -1)], np.full((SIDE, SIDE), np.inf)
    while queue:
        so_far, row, column, facing, first = heapq.heappop(queue)
        for way, (x, y) in enumerate(WAYS):
            to = row + y, column + x
            if not (0 <= to[0] < SIDE and 0 <= to[1] < SIDE) or to == (MIDDLE, MIDDLE):
                continue
            ready = so_far + (solid[to] and way != facing) + _TURN_FIRST * (way if first < 0 else 0)
            if ready < steps[to][way]:
                steps[to][way], firsts[to][way] = ready, way if first < 0 else first
                soonest[to] = min(soonest[to], ready)
                # A later arrival is of use only if it saves turning to a solid tile.
                saved = solid[(to[0] + y) % SIDE, (to[1] + x) % SIDE]
                if tolls[to] < np.inf and ready <= soonest[to] + saved + _TURN_FIRST / 2:
                    heapq.heappush(queue, (ready + tolls[to], to[0], to[1], way, firsts[to][way]))
    return steps, firsts


@compiled
def find_dens(walls: Any) -> np.ndarray:
    """For each [row, column, way]: whether that tile would be the end of a blind alley, two tiles deep."""
    dens = np.zeros((SIDE, SIDE, 4), np.bool_)
    for row in range(1, SIDE - 1):
        for column in range(1, SIDE - 1):
            for way, (x, y) in enumerate(WAYS):
                sides = walls[row + x, column + y] and walls[row - x, column - y]
                sides_before = walls[row - y + x, column - x + y] and walls[row - y - x, column - x - y]
                dens[row, column, way] = sides and sides_before and walls[row + y, column + x]
    return dens
