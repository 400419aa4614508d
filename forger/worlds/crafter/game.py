"""Stock Crafter, made repeatable and quicker to draw. Its rules and pixels are unchanged."""

import math
from typing import Any

import crafter
import numpy as np
from crafter import engine

TILE = 7
COLUMNS, ROWS = 9, 7
_OUTSIDE_GREY = 127


class Game(crafter.Env):
    """`crafter.Env` with no time limit of its own, and one world per seed."""

    def __init__(self) -> None:
        super().__init__(length=math.inf, seed=0)
        self._local_view = _MapView(self._world, self._textures, (COLUMNS, ROWS))
        self._item_view = _InventoryView(self._textures, (COLUMNS, 2))
        self._sem_view = lambda: None  # the whole map is nobody's to see

    def start(self, seed: int) -> np.ndarray:
        """Begin the episode that a new `crafter.Env(seed=seed)` begins with."""
        self._seed, self._episode = seed, 0
        return self.reset()

    @property
    def inventory(self) -> dict[str, int]:
        return dict(self._player.inventory)

    @property
    def facing(self) -> tuple[int, int]:
        return self._player.facing

    @property
    def ground(self) -> str:
        return self._world[self._player.pos][0]

    def tiles_in_view(self) -> dict[tuple[int, int], str]:
        """What the screen shows on each tile, by offset from the player. Creatures hide the ground."""
        materials, creatures = self._local_view.window(self._player)
        names = ["edge", *crafter.constants.materials]
        tiles = {
            (x - COLUMNS // 2, y - ROWS // 2): names[material]
            for x, column in enumerate(materials.tolist())
            for y, material in enumerate(column)
        }
        for (x, y), creature in creatures.items():
            tiles[x - COLUMNS // 2, y - ROWS // 2] = type(creature).__name__.lower()
        return tiles

    def _balance_chunk(self, chunk: Any, objs: Any) -> None:
        # Stock Crafter draws the creature to remove from a set, whose order differs between processes.
        super()._balance_chunk(chunk, sorted(objs, key=lambda creature: creature.pos.tolist()))


class _MapView(engine.LocalView):
    """Draws all ground tiles with one array lookup, where Crafter draws them one by one."""

    def __init__(self, world: Any, textures: Any, grid: tuple[int, int]) -> None:
        super().__init__(world, textures, grid)
        outside = np.full((TILE, TILE, 3), _OUTSIDE_GREY, np.uint8)
        ground = [textures.get(name, (TILE, TILE))[..., :3] for name in crafter.constants.materials]
        self._atlas = np.stack([outside, *ground])

    def window(self, player: Any) -> tuple[np.ndarray, dict[tuple[int, int], Any]]:
        """Material ids (0 outside the world) and creatures in view, indexed [x, y] from the top left."""
        left, top = (player.pos - self._offset).tolist()
        x, y = max(left, 0), max(top, 0)
        area = np.s_[x : left + COLUMNS, y : top + ROWS]
        inside, occupants = self._world._mat_map[area], self._world._obj_map[area]
        materials = np.zeros((COLUMNS, ROWS), np.uint8)
        materials[x - left :, y - top :][: inside.shape[0], : inside.shape[1]] = inside
        creatures = {
            (i + x - left, j + y - top): self._world._objects[occupants[i, j]]
            for i, j in np.argwhere(occupants).tolist()
        }
        return materials, creatures

    def __call__(self, player: Any, unit: np.ndarray) -> np.ndarray:
        materials, creatures = self.window(player)
        canvas = self._atlas[materials].transpose(0, 2, 1, 3, 4).reshape(COLUMNS * TILE, ROWS * TILE, 3)
        for (x, y), creature in creatures.items():
            engine._draw_alpha(canvas, (x * TILE, y * TILE), self._textures.get(creature.texture, unit))
        canvas = self._light(canvas, self._world.daylight)
        return self._sleep(canvas) if player.sleeping else canvas


class _InventoryView(engine.ItemView):
    """Redraws the inventory rows only when a count has changed."""

    _counts: tuple[int, ...] = ()

    def __call__(self, inventory: dict[str, int], unit: np.ndarray) -> np.ndarray:
        counts = tuple(inventory.values())
        if counts != self._counts:
            self._counts, self._canvas = counts, super().__call__(inventory, unit)
        return self._canvas
