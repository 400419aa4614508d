"""The parts of an observation inside a network, and a user's trunk over them."""

import contextlib
import math
import random
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from forger.demos.layout import Layout, Part
from forger.errors import ForgerError
from forger.io.plugins import blaming, resolve
from forger.networks.layers import flatten
from forger.networks.ops import ops


def unpack(states: Any, layout: Layout, stack: int) -> list[Any]:
    """Each part with its stack along the last axis: [batch, height, width, channels] or [batch, numbers]."""
    if layout.frame_shape == layout.parts[0].shape:
        return [states]
    by_frame, arrays = states[:, :, :, 0] if stack == 1 else ops.transpose(states[:, 0], [0, 2, 1]), []
    for part, span in layout.spans():
        if part.kind == "image" and stack > 1:
            arrays.append(ops.stacked_picture(states[:, 0], span, (*part.shape[:2], math.prod(part.shape[2:]))))
            continue
        x = by_frame[:, :, span]
        if part.kind != "image":
            x = ops.floats_from_bytes(ops.reshape(x, [-1, stack * part.size // 4, 4]))
        if part.is_grid:
            height, width, channels = *part.shape[:2], math.prod(part.shape[2:])
            x = ops.transpose(ops.reshape(x, [-1, stack, height, width, channels]), [0, 2, 3, 1, 4])
            x = ops.reshape(x, [-1, height, width, stack * channels])
        arrays.append(x)
    return arrays


def through_trunk(trunk: Any, parts: Sequence[Part], arrays: Sequence[Any]) -> Any:
    floats = {part.name: ops.floats(array) for part, array in zip(parts, arrays, strict=True)}
    return flatten(trunk(floats if parts[0].keys else floats["observation"]))


def require_stateless(trunk: Any, name: str | None) -> None:
    """A recurrent layer's random generator is no weight, and is never drawn from."""
    if trunk is not None and trunk.non_trainable_weights:
        raise ForgerError(f"network.trunk={name} keeps state. Take out its batch norm and its stateful layers.")


def user_trunk(name: str) -> Any:
    from forger.networks.backend import keras

    make = resolve("network.trunk", name)
    with blaming("network.trunk", name):
        trunk = make()
    if not isinstance(trunk, keras.Layer):
        raise ForgerError(f"network.trunk={name} must give a Keras layer or model, not a {type(trunk).__name__}.")
    trunk.name = "trunk"
    return trunk


@contextlib.contextmanager
def keras_seeded(rng: np.random.Generator) -> Iterator[None]:
    """A Keras initialiser with no seed takes one from Python's own generator."""
    state = random.getstate()
    random.seed(int(rng.integers(2**31)))
    try:
        yield
    finally:
        random.setstate(state)
