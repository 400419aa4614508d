"""Crafter's picture, pixel for pixel."""

from typing import Any

import numpy as np

from forger.worlds.crafter.artwork import COLUMNS, NIGHT_BLUE, ROWS, SLEEP_BLUE, SPRITES, TILE, artwork
from forger.worlds.crafter.sim.state import (
    ARROW,
    FACING_X,
    FACING_Y,
    KIND,
    ME,
    PLANT,
    PLAYER,
    RIPE_AFTER,
    TIMER,
    X,
    Y,
    compiled,
    look,
    uniforms,
)

_RIPE_PLANT, _PLAYER_LEFT, _ARROW_LEFT = map(SPRITES.index, ("plant-ripe", "player-left", "arrow-left"))


def draw(state: Any, daylight: float) -> np.ndarray:
    """At night this draws on the world's random generator, as the stock game does."""
    image = np.zeros((64, 64, 3), np.uint8)
    _draw(state, daylight, *artwork(), image)
    return image


@compiled
def _draw(state: Any, daylight: float, tiles: Any, slots: Any, vignette: Any, image: np.ndarray) -> None:
    """The map is lit as a row of pixels for each channel, which compiles to vector instructions."""
    left, top = state.creatures[ME, X] - COLUMNS // 2, state.creatures[ME, Y] - ROWS // 2
    day = np.empty((3, COLUMNS * TILE, ROWS * TILE), np.uint8)
    for column in range(COLUMNS):
        for row in range(ROWS):
            ground, who = look(state, left + column, top + row)
            _paste(tiles[_sprite(state, who), ground], day, column, row)
    flat = day.reshape(3, -1)
    lit = _blend(flat, _grainy(flat, state, daylight, vignette.ravel()) if daylight < 0.5 else flat, daylight)
    if state.sleeping:
        for pixel in range(lit.shape[1]):
            grey = _grey(lit[0, pixel], lit[1, pixel], lit[2, pixel])
            for channel in range(3):
                lit[channel, pixel] = (grey + SLEEP_BLUE[channel]) // 2
    for y in range(ROWS * TILE):
        for x in range(COLUMNS * TILE):
            for channel in range(3):
                image[y, x, channel] = lit[channel, x * ROWS * TILE + y]
    for item, count in enumerate(state.inventory):
        slot, window = slots[item, count], image[(ROWS + item // COLUMNS) * TILE :, item % COLUMNS * TILE :]
        for i in range(TILE if count else 0):
            for j in range(TILE):
                for channel in range(3):
                    window[j, i, channel] = slot[i, j, channel]


@compiled
def _paste(tile: Any, planes: Any, column: int, row: int) -> None:
    window = planes[:, column * TILE :, row * TILE :]
    for i in range(TILE):
        for j in range(TILE):
            for channel in range(3):
                window[channel, i, j] = tile[i, j, channel]


@compiled
def _grainy(day: Any, state: Any, daylight: float, vignette: Any) -> np.ndarray:
    night, draws = np.empty_like(day), uniforms(state, len(vignette))
    for channel in range(3):
        for pixel in range(len(vignette)):
            mask = 2 * (0.5 - daylight) * vignette[pixel]
            night[channel, pixel] = np.int32((1 - mask) * day[channel, pixel] + mask * (32 + 95 * draws[pixel]))
    return night


@compiled
def _blend(day: Any, night: Any, daylight: float) -> np.ndarray:
    """The day's picture with the night's, which is made pale and blue. Rounding is Pillow's."""
    lit = np.empty_like(day)
    for channel in range(3):
        blue = NIGHT_BLUE[channel]
        for pixel in range(day.shape[1]):
            grey = np.float32(_grey(night[0, pixel], night[1, pixel], night[2, pixel]))
            pale = np.int32(grey + np.float32(0.4) * (np.float32(night[channel, pixel]) - grey))
            lit[channel, pixel] = np.int32(daylight * day[channel, pixel] + (1 - daylight) * (0.5 * (pale + blue)))
    return lit


@compiled
def _sprite(state: Any, who: int) -> int:
    kind, x, y = state.creatures[who, KIND], state.creatures[who, FACING_X], state.creatures[who, FACING_Y]
    if kind == ARROW or (kind == PLAYER and not state.sleeping):
        return (_ARROW_LEFT if kind == ARROW else _PLAYER_LEFT) + ((x + 1) // 2 if x else (y + 5) // 2)
    return _RIPE_PLANT if kind == PLANT and state.creatures[who, TIMER] > RIPE_AFTER else kind


@compiled
def _grey(red: Any, green: Any, blue: Any) -> Any:
    return np.int32(19595 * red + 38470 * green + 7471 * blue + 0x8000) >> 16
