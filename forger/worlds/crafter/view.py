"""Geometry and path-finding over the tiles on Crafter's screen, for the scripted demonstrator."""

import heapq
from collections.abc import Collection, Mapping
from typing import NamedTuple

Offset = tuple[int, int]

MOVES = {(-1, 0): "move_left", (1, 0): "move_right", (0, -1): "move_up", (0, 1): "move_down"}
GROUND = frozenset({"grass", "sand", "path", "player"})
HERE = (0, 0)


class _Route(NamedTuple):
    steps: int
    turns_first: bool  # so that ties go to the way the player faces
    at: Offset
    facing: Offset
    first: Offset


class View:
    """The tiles on screen, with the player at (0, 0)."""

    def __init__(self, tiles: Mapping[Offset, str], facing: Offset, inventory: Mapping[str, int]) -> None:
        self.tiles, self.facing = tiles, facing
        self.diggable = {"stone", "coal"} if inventory["wood_pickaxe"] else set()
        if inventory["stone_pickaxe"]:
            self.diggable.add("iron")

    def beside(self, station: str, at: Offset = HERE) -> bool:
        return any(self.tiles[at[0] + x, at[1] + y] == station for x in (-1, 0, 1) for y in (-1, 0, 1))

    def run_length(self, way: Offset) -> int:
        """How many of the next three tiles can be walked or dug in a line."""
        for run in range(3):
            tile = self.tiles[way[0] * (run + 1), way[1] * (run + 1)]
            if tile not in GROUND and tile not in self.diggable:
                return run
        return 3

    def rim(self, way: Offset) -> list[str]:
        """The tiles at least three away in one direction."""
        return [tile for (x, y), tile in self.tiles.items() if x * way[0] + y * way[1] >= 3]

    def advance(self, way: Offset) -> str:
        """Walk, or turn to what is in the way and then hit it."""
        if self.tiles[way] == "lava":
            return "noop"
        return "do" if way == self.facing and self.tiles[way] not in GROUND else MOVES[way]

    def step_towards(self, wanted: Collection[str], within: int = 99) -> str | None:
        """The first action of the quickest way to hit a wanted tile, or None if the view shows none."""
        if not any(tile in wanted for tile in self.tiles.values()):
            return None
        queue = [_Route(0, False, HERE, self.facing, HERE)]
        visited = set()
        while queue and (route := heapq.heappop(queue)).steps <= within:
            if self.tiles[route.at] in wanted:
                return self.advance(route.first)
            if (route.at, route.facing) in visited:
                continue
            visited.add((route.at, route.facing))
            for way in MOVES:
                to = route.at[0] + way[0], route.at[1] + way[1]
                tile = self.tiles.get(to)
                if tile in wanted or tile in self.diggable:
                    steps = (way != route.facing) + (1 if tile in wanted else 2)
                elif tile in GROUND:
                    steps = 1
                else:
                    continue
                first = way if route.first == HERE else route.first
                heapq.heappush(queue, _Route(route.steps + steps, first != self.facing, to, way, first))
        return None
