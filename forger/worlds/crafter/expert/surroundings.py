"""The scripted demonstrator's ways of getting about in one sketch. A way is ahead, right, behind or left."""

from collections.abc import Mapping
from functools import cache, cached_property

import numpy as np

from forger.worlds.crafter.encoder.legend import DAY, FAINTEST, KINDS, LANDMARKS, LEVELS, MOVES, SIDE, STRONGEST, WAYS
from forger.worlds.crafter.encoder.sketch import AHEAD, BEHIND, FULL, SKETCH
from forger.worlds.crafter.expert.routes import MIDDLE, find_dens, find_routes, find_tolls

GROUND = ("grass", "sand", "path")
_IS_GROUND = np.isin(KINDS, GROUND)
_IS_WALL = np.isin(KINDS, ("edge", "stone", "coal", "iron", "diamond", "tree", "table", "furnace"))
_ROWS, _COLUMNS = np.indices((SIDE, SIDE)) - MIDDLE
_PROGRESS = np.maximum(np.stack([x * _COLUMNS + y * _ROWS for x, y in WAYS], axis=-1), 0)
_WORTH_OF_A_TILE = 3.5  # in steps: more than it takes to bridge one
# Steps to get onto a tile, and what the player must hold for that.
_TOLLS = {
    **dict.fromkeys(GROUND, (1.0, None)),
    **dict.fromkeys(("unseen", "tree"), (2.0, None)),
    **dict.fromkeys(("arrow coming", "arrow going"), (3.0, None)),
    **dict.fromkeys(("cow", "skeleton"), (4.0, None)),
    **dict.fromkeys(("stone", "coal"), (2.0, "wood_pickaxe")),
    "iron": (2.0, "stone_pickaxe"),
    "water": (3.2, "stone"),
}
_MEANS = sorted({needed for _, needed in _TOLLS.values() if needed})


class Surroundings:
    """Methods that return text return the name of an action."""

    def __init__(self, sketch: np.ndarray, inventory: Mapping[str, int]) -> None:
        self._parts, self.inventory = SKETCH.parts(sketch), inventory
        self.beside = [self.kind_at(way) for way in range(4)]
        self.asleep = bool(self._level("asleep"))
        self.hour = self._level("hour") * DAY

    def kind_at(self, way: int, distance: int = 1) -> str:
        return KINDS[self._parts.tiles.item(_place(way, distance))]

    def visits(self, way: int) -> int:
        return int(self._parts.trail[_place(way)])

    def reaches(self, station: str, way: int = AHEAD, distance: int = 0) -> bool:
        row, column = _place(way, distance)
        return bool(self._where(station)[row - 1 : row + 2, column - 1 : column + 2].any())

    def pull(self, landmark: str) -> np.ndarray:
        """Each way's, as the encoder worked it out."""
        strength = 2 ** (FAINTEST + (STRONGEST - FAINTEST) * self._level(f"near {landmark}"))
        return self._parts.bearings[LANDMARKS.index(landmark)] / FULL * strength

    def advance(self, way: int) -> str:
        """Walk, or turn to what is in the way and then clear or bridge it."""
        kind = self.beside[way]
        if kind == "lava":
            return "noop"
        if way != AHEAD or kind in GROUND:
            return MOVES[(self._parts.facing.argmax() + way) % 4]
        return "place_stone" if kind == "water" else "do"

    def hit_nearest(self, kind: str, within: float = np.inf) -> str | None:
        if KINDS.index(kind) not in self._parts.tiles.tobytes():
            return None
        wanted = self._where(kind)
        steps, firsts = (table[wanted] for table in self._routes)
        if steps.min() >= within:
            return None
        way = firsts.flat[steps.argmin()]
        return "do" if way == AHEAD and self.beside[AHEAD] == kind else self.advance(way)

    def follow(self, pull: np.ndarray) -> str:
        """Towards the tile that gains most ground along the pull, for the steps that it takes."""
        shares = pull / pull.max() if pull.any() else np.array([1, 0.5, 0, 0.5])
        return self._make_for(self._arrivals - _WORTH_OF_A_TILE * (_PROGRESS @ shares)[..., None])

    @property
    def walled_in(self) -> bool:
        return self._walled_but_ahead and bool(self._walls[_place(AHEAD)])

    def dig_in(self) -> str:
        """Go to the end of a blind alley two tiles deep, turn back, and close it with a stone."""
        dens = find_dens(self._walls)
        if self.inventory["stone"] and self._walled_but_ahead and self.beside[AHEAD] in GROUND:
            return "place_stone"
        if self.inventory["stone"] and dens[MIDDLE, MIDDLE, AHEAD] and self.beside[BEHIND] in GROUND:
            return self.advance(BEHIND)
        costs = np.where(dens, self._arrivals, np.inf)
        return self._make_for(costs) if costs.min() < np.inf else self.follow(self.pull("stone"))

    def _make_for(self, costs: np.ndarray) -> str:
        return self.advance(self._routes[1].flat[costs.argmin()])

    def _level(self, name: str) -> float:
        return self._parts.levels.item(LEVELS.index(name)) / FULL

    def _where(self, kind: str) -> np.ndarray:
        return self._parts.tiles == KINDS.index(kind)

    @cached_property
    def _walls(self) -> np.ndarray:
        return _IS_WALL[self._parts.tiles]

    @property
    def _walled_but_ahead(self) -> bool:
        """With a wall behind the player too, or behind one more tile."""
        (_, _, _), (left, _, right), (back_left, back, back_right), (_, far_back, _) = self._walls[3:7, 3:6]
        return bool(
            left and right and (back or (self.beside[BEHIND] in GROUND and back_left and back_right and far_back))
        )

    @cached_property
    def _tolls(self) -> np.ndarray:
        by_kind = _tolls_by_kind(*(name for name in _MEANS if self.inventory[name]))
        return find_tolls(self._parts.tiles, self._parts.trail, by_kind)

    @cached_property
    def _routes(self) -> tuple[np.ndarray, np.ndarray]:
        return find_routes(self._tolls, ~_IS_GROUND[self._parts.tiles])

    @property
    def _arrivals(self) -> np.ndarray:
        return self._routes[0] + self._tolls[..., None]


@cache
def _tolls_by_kind(*held: str) -> np.ndarray:
    tolls = (_TOLLS.get(kind, (np.inf, None)) for kind in KINDS)
    return np.array([steps if needed in (None, *held) else np.inf for steps, needed in tolls])


@cache
def _place(way: int, distance: int = 1) -> tuple[int, int]:
    return MIDDLE + distance * WAYS[way][1], MIDDLE + distance * WAYS[way][0]
