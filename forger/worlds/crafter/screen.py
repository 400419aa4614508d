"""Crafter's picture, pixel for pixel, from tiles that the game's own code composes once."""

from functools import cache
from typing import Any

import numpy as np
from crafter import constants, engine

from forger.worlds.crafter.state import (
    ARROW,
    FACING_X,
    FACING_Y,
    ITEMS,
    KIND,
    MATERIALS,
    ME,
    PLANT,
    PLAYER,
    RIPE_AFTER,
    TIMER,
    X,
    Y,
    compiled,
    look,
    uniform,
)

TILE = 7
COLUMNS, ROWS = 9, 7
_OUTSIDE_GREY = 127
NIGHT_BLUE, _SLEEP_BLUE = (0, 16, 64), (0, 0, 16)
_WAYS = ("left", "right", "up", "down")
SPRITES = (
    *("", "player-sleep", "cow", "zombie", "skeleton", "plant-ripe", "plant"),  # in the order of CREATURES
    *(f"{kind}-{way}" for kind in ("player", "arrow") for way in _WAYS),
)
_RIPE_PLANT, _PLAYER_LEFT, _ARROW_LEFT = map(SPRITES.index, ("plant-ripe", "player-left", "arrow-left"))


def draw(state: Any, daylight: float) -> np.ndarray:
    """At night this draws on the world's random generator, as the stock game does."""
    image = np.zeros((64, 64, 3), np.uint8)
    _draw(state, daylight, *artwork(), image)
    return image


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


@compiled
def _draw(state: Any, daylight: float, tiles: Any, slots: Any, vignette: Any, image: np.ndarray) -> None:
    """The map blends the day's picture with the night's, which is grainy, pale and blue. Rounding is Pillow's."""
    left, top = state.creatures[ME, X] - COLUMNS // 2, state.creatures[ME, Y] - ROWS // 2
    for x in range(COLUMNS * TILE):
        for row in range(ROWS):
            ground, who = look(state, left + x // TILE, top + row)
            strip = tiles[_sprite(state, who), ground, x % TILE]
            for j in range(TILE):
                y = row * TILE + j
                day = np.int64(strip[j, 0]), np.int64(strip[j, 1]), np.int64(strip[j, 2])
                night: Any = day
                if daylight < 0.5:
                    mask = 2 * (0.5 - daylight) * vignette[x, y]
                    keep, grain = 1 - mask, mask * (32 + 95 * uniform(state))
                    night = int(keep * day[0] + grain), int(keep * day[1] + grain), int(keep * day[2] + grain)
                grey = _grey(night[0], night[1], night[2])
                for channel in range(3):
                    pale = int(np.float32(grey) + np.float32(0.4) * np.float32(night[channel] - grey))
                    tinted = 0.5 * (pale + NIGHT_BLUE[channel])
                    image[y, x, channel] = int(daylight * day[channel] + (1 - daylight) * tinted)
                if state.sleeping:
                    grey = _grey(image[y, x, 0], image[y, x, 1], image[y, x, 2])
                    for channel in range(3):
                        image[y, x, channel] = (grey + _SLEEP_BLUE[channel]) // 2
    for item, count in enumerate(state.inventory):
        x, y = item % COLUMNS * TILE, (ROWS + item // COLUMNS) * TILE
        for i, j, channel in np.ndindex(TILE, TILE, 3):
            image[y + j, x + i, channel] = slots[item, count, i, j, channel]


@compiled
def _sprite(state: Any, who: int) -> int:
    kind, x, y = state.creatures[who, KIND], state.creatures[who, FACING_X], state.creatures[who, FACING_Y]
    if kind == ARROW or (kind == PLAYER and not state.sleeping):
        return (_ARROW_LEFT if kind == ARROW else _PLAYER_LEFT) + ((x + 1) // 2 if x else (y + 5) // 2)
    return _RIPE_PLANT if kind == PLANT and state.creatures[who, TIMER] > RIPE_AFTER else kind


@compiled
def _grey(red: Any, green: Any, blue: Any) -> int:
    return (19595 * red + 38470 * green + 7471 * blue + 0x8000) >> 16
