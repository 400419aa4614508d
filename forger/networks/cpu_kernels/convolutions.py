"""A convolution and its two gradients, a picture at a time, so that each stays in the cache."""

from functools import cache
from typing import NamedTuple

import numpy as np

from forger.networks.cpu_kernels.product import ZERO, add_product, add_rows, compiled, empty, zeros


class Window(NamedTuple):
    """How a convolution reads a picture. It is pasted on a canvas of zeros, as max(scale * x + offset, floor)."""

    height: int
    width: int  # of the canvas, in numbers
    top: int
    left: int
    corners: np.ndarray  # where each patch starts
    patch: np.ndarray  # its numbers, from there
    run: int  # how many of those lie side by side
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
    return Window(height, width, pad, pad * channels, corners, patch, size * channels, sides[0], sides[1], *reading)


@compiled
def convolve(images: np.ndarray, view: Window, kernel: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """`kernel` is widened, with a row for each number of a patch."""
    canvas, cells = zeros(view.height, view.width), len(view.corners)
    out, biases = empty(len(images), cells * len(bias)), empty(cells, len(bias))
    for cell in range(cells):
        for unit in range(len(bias)):
            biases[cell, unit] = bias[unit]
    for number in range(len(images)):
        _copy(biases.ravel(), out[number])
        _paste(images[number], view, canvas)
        add_product(canvas.ravel(), view.corners, view.patch, kernel, out[number].reshape(cells, len(bias)))
    return out.reshape(len(images), view.rows, view.columns, len(bias))


@compiled
def add_gradients(images: np.ndarray, view: Window, upstream: np.ndarray, kernel: np.ndarray, bias: np.ndarray) -> None:
    """Into `kernel` and `bias`. `upstream` is the gradient of the output."""
    canvas, own = zeros(view.height, view.width), empty(len(view.corners), len(bias))
    for number in range(len(images)):
        _paste(images[number], view, canvas)
        _copy(upstream[number].ravel(), own.ravel())
        add_product(canvas.ravel(), view.patch, view.corners, own, kernel)
        add_rows(own, bias)


@compiled
def image_gradient(images: np.ndarray, view: Window, upstream: np.ndarray, transposed: np.ndarray) -> np.ndarray:
    """For a window that doesn't scale. `transposed` is the kernel's transpose, widened."""
    canvas, patches = empty(view.height, view.width), empty(len(view.corners), len(view.patch))
    flat, filters, side = canvas.ravel(), upstream.shape[3], images.shape[1]
    rows, terms = np.arange(0, len(view.corners) * filters, filters), np.arange(0, filters, 1)
    out = empty(len(images) * side, images.shape[2] * images.shape[3])
    for number in range(len(images)):
        patches.ravel()[:], flat[:] = ZERO, ZERO
        add_product(upstream[number].ravel(), rows, terms, transposed, patches)
        for place in range(len(view.corners)):
            for start in range(0, len(view.patch), view.run):
                target, source = flat[view.corners[place] + view.patch[start] :], patches[place, start:]
                for i in range(view.run):
                    target[i] += source[i]
        for y in range(side):
            row, seen, source = out[number * side + y], images[number, y].ravel(), canvas[view.top + y, view.left :]
            for i in range(len(row)):
                row[i] = source[i] if seen[i] > view.floor else ZERO
    return out.reshape(images.shape)


@compiled
def _paste(image: np.ndarray, view: Window, canvas: np.ndarray) -> None:
    for y in range(len(image)):
        source, target = image[y].ravel(), canvas[view.top + y, view.left :]
        for x in range(len(source)):
            value = np.float32(source[x]) * view.scale + view.offset
            target[x] = view.floor if value < view.floor else value


@compiled
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for i in range(len(source)):
        target[i] = source[i]
