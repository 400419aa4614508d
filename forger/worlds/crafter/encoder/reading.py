"""Recognise the tiles of a Crafter screen, by matching its pixels against the game's textures."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from forger.worlds.crafter.artwork import COLUMNS, NIGHT_BLUE, ROWS, SPRITES, TILE, artwork
from forger.worlds.crafter.encoder.legend import KINDS, MATERIALS, WAYS

_GROUNDS = ("grass", "path", "sand")
_WAY_NAMES = ("up", "right", "down", "left")
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_TINT = np.float32(_LUMA @ NIGHT_BLUE)
_GRAIN_MEAN, _GRAIN_VARIANCE = np.float32(79), np.float32(95**2 / 12)
_TERMS, _PIXELS = 5, COLUMNS * ROWS * TILE * TILE
_CLEAR_LEAD = 10.0  # in squared standard errors, of the best match over the best of another kind
_SOURCES = [*Path(__file__).parent.glob("*.py"), Path(__file__).parents[1] / "artwork.py"]


def compiled(function: Any) -> Any:
    """In an export's player, which is too light for numba and the SciPy that its products take, it runs as written."""
    if not (find_spec("numba") and find_spec("scipy")):
        return function
    from forger.io.compiling import compiler

    return compiler(_SOURCES, error_model="numpy")(function)


class Screen(NamedTuple):
    """`kinds` and `grounds` are indexed [x, y], and are 0 where it is too dark to tell. A sleeper sees nothing."""

    kinds: np.ndarray
    grounds: np.ndarray
    facing: int | None
    daylight: float


def read(image: np.ndarray) -> Screen:
    kinds, grounds = np.zeros((2, COLUMNS, ROWS), np.uint8)
    facing, daylight = _read(np.ascontiguousarray(image), *_patterns(), kinds, grounds)
    return Screen(kinds, grounds, None if facing < 0 else facing, daylight)


@cache
def _patterns() -> tuple[np.ndarray, ...]:
    tiles, _, vignette = artwork()
    looks = [("", name) for name in MATERIALS]
    looks += [(sprite, ground) for sprite in ("cow", "zombie", "skeleton") for ground in _GROUNDS]
    looks += [("plant", "grass"), ("plant-ripe", "grass")]
    looks += [(f"arrow-{way}", ground) for way in _WAY_NAMES for ground in (*_GROUNDS, "water", "lava")]
    pixels = np.array([tiles[SPRITES.index(sprite), MATERIALS.index(ground)] for sprite, ground in looks], np.float32)
    luma = pixels @ _LUMA
    red, blue = pixels[..., 0] - luma, pixels[..., 2] - luma
    patterns = np.stack([-2 * luma, -2 * red, -2 * blue, luma**2, red**2 + blue**2], axis=1).reshape(len(looks), -1).T
    meanings = []
    for sprite, ground in looks:
        name, _, way = sprite.partition("-")
        kind, flight = ("arrow going", WAYS[_WAY_NAMES.index(way)]) if name == "arrow" else (name or ground, (0, 0))
        meanings.append((KINDS.index(kind), KINDS.index(ground), *flight))
    poses = [SPRITES.index(f"player-{way}") for way in _WAY_NAMES]
    day = tiles[np.ix_(poses, [MATERIALS.index(name) for name in _GROUNDS])].swapaxes(2, 3)
    night = 0.5 * (0.6 * (day @ _LUMA)[..., None] + 0.4 * day + NIGHT_BLUE - 0.5)
    players = np.stack([night - 0.5, day - night]).reshape(2, len(poses), len(_GROUNDS), -1)
    by_tile = vignette.reshape(COLUMNS, TILE, ROWS, TILE).transpose(1, 3, 0, 2).ravel().astype(np.float32)
    return np.ascontiguousarray(patterns), np.array(meanings), players, by_tile


_ARROW_COMING = KINDS.index("arrow coming")


@compiled
def _read(
    image: Any, patterns: Any, meanings: Any, players: Any, vignette: Any, kinds: Any, grounds: Any
) -> tuple[int, float]:
    facing, daylight = _read_player(image, players)
    if facing < 0:
        return facing, daylight
    misfits = _terms(image, daylight, vignette).T @ patterns
    for column, row in np.ndindex(COLUMNS, ROWS):
        tile = column * ROWS + row
        best, rival = misfits[tile].argmin(), np.inf
        kind, ground, flight_x, flight_y = meanings[best]
        for other in range(len(meanings)):
            if meanings[other, 0] != kind:
                rival = min(rival, misfits[tile, other])
        if rival - misfits[tile, best] > _CLEAR_LEAD:
            closing = flight_x * (column - COLUMNS // 2) + flight_y * (row - ROWS // 2) < 0
            kinds[column, row], grounds[column, row] = _ARROW_COMING if closing else kind, ground
    return facing, daylight


@compiled
def _read_player(image: Any, players: Any) -> tuple[int, float]:
    """The player's pose and the daylight that explain the middle tile best. Sleep turns the screen grey."""
    left, top = COLUMNS // 2 * TILE, ROWS // 2 * TILE
    middle = image[top : top + TILE, left : left + TILE].copy().ravel()
    if (middle[0::3] == middle[1::3]).all():
        return -1, 0.0
    least, pose, daylight = np.inf, 0, 0.0
    for facing, ground in np.ndindex(players.shape[1:3]):
        seen, overlap, span = 0.0, 0.0, 0.0
        for i in range(len(middle)):
            lit, full = middle[i] - players[0, facing, ground, i], players[1, facing, ground, i]
            seen += lit * lit
            overlap += lit * full
            span += full * full
        misfit = seen - overlap * overlap / span
        if misfit < least:
            least, pose, daylight = misfit, facing, overlap / span
    return pose, max(0.0, min(1.0, daylight))


@compiled
def _terms(image: Any, daylight: float, vignette: Any) -> np.ndarray:
    """A column for each tile: the factors of a pattern's values and of their squares in its squared error.

    Night's grain is grey, so hue still tells where brightness doesn't.
    """
    planes = _by_tile(image)
    one, half, light = np.float32(1), np.float32(0.5), np.float32(daylight)
    night, darkness = half * (one - light), np.float32(max(0.0, 1 - 2 * daylight))
    terms = np.empty((_TERMS, _PIXELS), np.float32)
    for pixel in range(_PIXELS):  # all in float32 and with no branch, so that it compiles to vector instructions
        red, blue, grain = planes[0, pixel], planes[2, pixel], darkness * vignette[pixel]
        luma = _LUMA[0] * red + _LUMA[1] * planes[1, pixel] + _LUMA[2] * blue
        gain, hue_gain = light + night * (one - grain), light + np.float32(0.4) * night * (one - grain)
        trusted = gain / (one + night * grain * night * grain * _GRAIN_VARIANCE)
        terms[0, pixel] = trusted * (luma + half - night * (_TINT + grain * _GRAIN_MEAN - half))
        terms[1, pixel] = hue_gain * (red - luma - night * (np.float32(NIGHT_BLUE[0]) - _TINT))
        terms[2, pixel] = hue_gain * (blue - luma - night * (np.float32(NIGHT_BLUE[2]) - _TINT))
        terms[3, pixel] = trusted * gain
        terms[4, pixel] = hue_gain * hue_gain
    return terms.reshape(_TERMS * TILE * TILE, COLUMNS * ROWS)


@compiled
def _by_tile(image: Any) -> np.ndarray:
    """For each channel and each pixel of a tile, its value in all the tiles."""
    planes = np.empty((3, TILE, TILE, COLUMNS, ROWS), np.float32)
    for row in range(ROWS):
        for j in range(TILE):
            for column in range(COLUMNS):
                for i in range(TILE):
                    for channel in range(3):
                        planes[channel, i, j, column, row] = image[row * TILE + j, column * TILE + i, channel]
    return planes.reshape(3, _PIXELS)
