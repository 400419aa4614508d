"""How Crafter looks, from the game's own textures. The simulator draws with this, and the encoder reads with it."""

from functools import cache

import numpy as np
from crafter import constants, engine

MATERIALS: tuple[str, ...] = ("edge", *constants.materials)
ITEMS: tuple[str, ...] = tuple(constants.items)
TILE = 7
COLUMNS, ROWS = 9, 7
_OUTSIDE_GREY = 127
NIGHT_BLUE, SLEEP_BLUE = (0, 16, 64), (0, 0, 16)
_WAYS = ("left", "right", "up", "down")
SPRITES = (
    *(
        "",
        "player-sleep",
        "cow",
        "zombie",
        "skeleton",
        "plant-ripe",
        "plant",
    ),  # in the order of the simulator's creatures
    *(f"{kind}-{way}" for kind in ("player", "arrow") for way in _WAYS),
)


@cache
def artwork() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Tiles by sprite and material, inventory slots by item and count, and the vignette, all indexed [x, y]."""
    textures, unit = engine.Textures(constants.root / "assets"), np.array([TILE, TILE])
    tiles = np.full((len(SPRITES), len(MATERIALS), TILE, TILE, 3), _OUTSIDE_GREY, np.uint8)
    tiles[:, 1:] = [textures.get(name, unit)[..., :3] for name in MATERIALS[1:]]
    for sprite, on_each_material in zip(SPRITES[1:], tiles[1:], strict=True):
        for tile in on_each_material:
            engine._draw_alpha(tile, (0, 0), textures.get(sprite, unit))
    slot = engine.ItemView(textures, (1, 1))
    slots = np.array([[slot({item: count}, unit) for count in range(10)] for item in ITEMS])
    view = engine.LocalView(engine.World((1, 1), [], (1, 1)), textures, (COLUMNS, ROWS))
    return tiles, slots, np.ascontiguousarray(view._vignette((COLUMNS * TILE, ROWS * TILE), 0.5))
