"""Show any frame as a picture."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from forger.demos.layout import Layout
from forger.demos.trajectory import Trajectory

_MOST_BARS = 64
_SHEET_ROWS, _SHEET_COLUMNS, _CELL, _GAP = 8, 10, 128, 4


def picture_of(frame: np.ndarray, layout: Layout, side: int) -> Image.Image:
    """The frame's largest image, or else its numbers as bars, on a square."""
    arrays = layout.unpack(frame)
    if images := [arrays[part.name] for part in layout.parts if part.kind == "image"]:
        pixels = np.atleast_3d(max(images, key=np.size))
        pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., :1].repeat(3, axis=2)
        picture = Image.fromarray(pixels)
        picture = ImageOps.autocontrast(picture) if pixels.max() < 16 else picture  # a grid of codes is near black
        return ImageOps.pad(picture, (side, side), Image.Resampling.NEAREST)
    numbers = np.concatenate([array.ravel() for array in arrays.values()])[:_MOST_BARS]
    picture = Image.new("RGB", (side, side), (32, 36, 44))
    draw, width, middle = ImageDraw.Draw(picture), side / len(numbers), side / 2
    for place, height in enumerate(np.tanh(numbers) * middle):
        top, bottom = sorted((middle, middle - height))
        draw.rectangle(((place + 0.1) * width, top, (place + 0.9) * width, bottom), (91, 143, 214))
    return picture


def contact_sheet(demos: Sequence[Trajectory], layout: Layout) -> bytes:
    """A PNG with an episode to a row, from its start to its end."""
    shown, pitch = demos[:: max(1, len(demos) // _SHEET_ROWS)][:_SHEET_ROWS], _CELL + _GAP
    sheet = Image.new("RGB", (_SHEET_COLUMNS * pitch - _GAP, len(shown) * pitch - _GAP), "white")
    for row, demo in enumerate(shown):
        for column, step in enumerate(np.linspace(0, len(demo), _SHEET_COLUMNS, dtype=int)):
            sheet.paste(picture_of(demo.images[step], layout, _CELL), (column * pitch, row * pitch))
    sheet.save(png := io.BytesIO(), "png")
    return png.getvalue()
