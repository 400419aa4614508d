"""A convolution and its two gradients, a picture at a time, so that each stays in the cache."""

from functools import cache
from typing import NamedTuple

import numpy as np

from forger.networks.cpu_kernels.matrices import add_rows
from forger.networks.cpu_kernels.product import ZERO, add_product, compiled, empty, product, repeated, zeros


class Window(NamedTuple):
    """How a convolution reads a picture. It is pasted on a canvas of zeros, as max(scale * x + offset, floor)."""

    height: int
    width: int  # of the canvas, in numbers
    top: int
    left: int
    corners: np.ndarray  # where each patch starts
    patch: np.ndarray  # its numbers, from there
    run: int  # how many of those lie side by side
    is_tiling: bool  # whether each number of the picture is in just one patch, and no zeros are
    rows: int
    columns: int  # of the output
    scale: np.float32
    offset: np.float32
    floor: np.float32


@cache
def window(
    shape: tuple[int, ...],
    sides: tuple[int, ...],
    size: int,
    stride: int,
    pad: int = 0,
    scale: float = 1,
    offset: float = 0,
    floor: float = -np.inf,
) -> Window:
    """For pictures of that `shape`, and an output with those `sides`. Zeros fill in for what the patches overhang."""
    height, columns = (max(own + pad, (side - 1) * stride + size) for own, side in zip(shape, sides, strict=False))
    channels, width = shape[2], columns * shape[2]
    corners = np.add.outer(np.arange(sides[0]) * stride * width, np.arange(sides[1]) * stride * channels).ravel()
    patch = np.add.outer(np.arange(size) * width, np.arange(size * channels)).ravel()
    reading = np.float32(scale), np.float32(offset), np.float32(floor)
    is_tiling = size == stride and not pad and shape[:2] == (sides[0] * size, sides[1] * size)
    return Window(
        height, width, pad, pad * channels, corners, patch, size * channels, is_tiling, sides[0], sides[1], *reading
    )


@compiled
def convolve(images: np.ndarray, view: Window, kernel: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """`kernel` is widened, with a row for each number of a patch."""
    canvas, cells = zeros(view.height, view.width), len(view.corners)
    out, biases = empty(len(images) * cells, len(bias)), repeated(bias, cells)
    for number in range(len(images)):
        paste_picture(images[number], view, canvas)
        product(canvas.ravel(), view.corners, view.patch, kernel, biases, out[number * cells :])
    return out.reshape(len(images), view.rows, view.columns, len(bias))


@compiled
def add_gradients(images: np.ndarray, view: Window, upstream: np.ndarray, kernel: np.ndarray, bias: np.ndarray) -> None:
    """Into `kernel` and `bias`. `upstream` is the gradient of the output."""
    canvas = zeros(view.height, view.width)
    for number in range(len(images)):
        paste_picture(images[number], view, canvas)
        own = upstream[number].reshape(len(view.corners), len(bias))
        add_product(canvas.ravel(), view.patch, view.corners, own, kernel)
        add_rows(own, bias)


@compiled
def image_gradient(images: np.ndarray, view: Window, upstream: np.ndarray, transposed: np.ndarray) -> np.ndarray:
    """For a window that doesn't scale. `transposed` is the kernel's transpose, widened."""
    canvas, patches = zeros(view.height, view.width), empty(len(view.corners), len(view.patch))
    flat, filters, (_, side, columns, channels) = canvas.ravel(), upstream.shape[3], images.shape
    rows, terms = np.arange(0, len(view.corners) * filters, filters), np.arange(0, filters, 1)
    out, nothing = empty(len(images) * side, columns * channels), repeated(zeros(1, len(view.patch))[0], len(rows))
    seen, left = images.reshape(out.shape), np.uint64(view.left)
    for number in range(len(images)):
        product(upstream[number].ravel(), rows, terms, transposed, nothing, patches)
        if view.is_tiling:
            _untile(patches, view, images[number].ravel(), out[number * side :].ravel())
            continue
        for place in range(len(view.corners)):
            for start in range(0, len(view.patch), view.run):
                target, source = np.uint64(view.corners[place] + view.patch[start]), np.uint64(start)
                for i in range(np.uint64(view.run)):
                    flat[target + i] += patches[place, source + i]
        for y in range(side):
            row = number * side + y
            for i in range(np.uint64(out.shape[1])):
                value = canvas[view.top + y, left + i]
                out[row, i] = value if seen[row, i] > view.floor else ZERO
                canvas[view.top + y, left + i] = ZERO
    return out.reshape(images.shape)


@compiled
def _untile(patches: np.ndarray, view: Window, seen: np.ndarray, out: np.ndarray) -> None:
    for place in range(len(view.corners)):
        for start in range(0, len(view.patch), view.run):
            target, source = np.uint64(view.corners[place] + view.patch[start]), np.uint64(start)
            for i in range(np.uint64(view.run)):
                value = patches[place, source + i]
                out[target + i] = value if seen[target + i] > view.floor else ZERO


@compiled
def paste_picture(image: np.ndarray, view: Window, canvas: np.ndarray) -> None:
    """The indices are unsigned, since a signed one is checked for counting from the end."""
    rows, left = image.reshape(len(image), -1), np.uint64(view.left)
    for y in range(len(rows)):
        for x in range(np.uint64(rows.shape[1])):
            value = np.float32(rows[y, x]) * view.scale + view.offset
            canvas[view.top + y, left + x] = view.floor if value < view.floor else value
