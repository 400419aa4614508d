"""How Crafter looks, from the game's own textures. The simulator draws with this, and the encoder reads with it."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image

from forger.io.documents import read_document

# Importing the game takes as long as all else before an agent's first action, so only its files are read.
_GAME = Path(find_spec("crafter").origin).parent  # type: ignore[union-attr, arg-type]
DATA = read_document(_GAME / "data.yaml")
MATERIALS: tuple[str, ...] = ("edge", *DATA["materials"])
ITEMS: tuple[str, ...] = tuple(DATA["items"])
TILE = 7
COLUMNS, ROWS = 9, 7
_OUTSIDE_GREY = 127
_ICON, _DIGIT, _DIGITS_CORNER = 5, 4, 2  # in pixels, within a slot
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
    tiles = np.full((len(SPRITES), len(MATERIALS), TILE, TILE, 3), _OUTSIDE_GREY, np.uint8)
    tiles[:, 1:] = [_texture(name, TILE)[..., :3] for name in MATERIALS[1:]]
    for sprite, on_each_material in zip(SPRITES[1:], tiles[1:], strict=True):
        _lay_over(on_each_material, _texture(sprite, TILE))
    slots = np.zeros((len(ITEMS), 10, TILE, TILE, 3), np.uint8)
    for item, with_each_count in zip(ITEMS, slots, strict=True):
        _lay_over(with_each_count[1:], _texture(item, _ICON))
    for count in range(1, 10):
        _lay_over(slots[:, count, _DIGITS_CORNER:, _DIGITS_CORNER:], _texture(str(count), _DIGIT))
    across, down = (np.linspace(-1, 1, side * TILE) ** 2 for side in (COLUMNS, ROWS))
    return tiles, slots, 1 - np.exp(-2 * np.add.outer(across, down))


def _texture(name: str, side: int) -> np.ndarray:
    with Image.open(_GAME / "assets" / f"{name}.png") as file:
        return np.array(
            file.convert("RGBA").transpose(Image.Transpose.TRANSPOSE).resize((side, side), Image.Resampling.NEAREST)
        )


def _lay_over(pictures: np.ndarray, texture: np.ndarray) -> None:
    """At the top left of each. Its arithmetic is in float32, as the game's is."""
    below, above = pictures[:, : len(texture), : len(texture)], texture / np.float32(255)
    below[:] = 255 * (above[..., 3:] * above[..., :3] + (1 - above[..., 3:]) * (below / np.float32(255)))
