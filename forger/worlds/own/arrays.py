"""An episode from plain arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from forger.demos.layout import Layout
from forger.demos.sources import MAX_STEPS
from forger.demos.trajectory import Trajectory
from forger.demos.values import as_flag, as_float32, as_inventory, as_whole
from forger.errors import ForgerError, unknown
from forger.worlds.own.spaces import Bounds
from forger.worlds.protocol import WorldKind

_EPISODE_KEYS = ("observations", "actions", "rewards", "inventory", "terminal", "name")


def from_arrays(episode: Any, kind: WorldKind, bounds: Bounds | None, name: str, source: str = "arrays") -> Trajectory:
    """`episode` has the keys that `forger.add_demos` describes."""
    if not isinstance(episode, Mapping) or not episode.keys() >= {"observations", "actions"}:
        raise ForgerError(f"{name} must be a dict with observations and actions. Give a list of such episodes.")
    for key in episode.keys() - _EPISODE_KEYS:
        raise unknown("key", key, _EPISODE_KEYS, name)
    steps = _rows(episode["actions"])
    if not 0 < steps <= MAX_STEPS:
        raise ForgerError(f"{name}: actions must have the shape (T,), with T from 1 to {MAX_STEPS:,}.")
    try:
        actions = as_whole(episode["actions"], "actions", (steps,), 0, len(kind.actions) - 1)
        images = _frames(episode["observations"], kind.layout, steps)
        images = bounds.checked(images) if bounds else images
        rewards = as_float32(episode.get("rewards", np.zeros(steps)), "rewards", (steps,))
        held = as_inventory(episode.get("inventory", {}), (steps + 1,))
        terminal = _is_terminal(episode.get("terminal"), steps)
    except ForgerError as error:
        raise ForgerError(f"{name}, with {steps} actions: {error}") from error
    commands = kind.commands_in(actions)
    return Trajectory(str(episode.get("name", name)), images, held, actions, rewards, commands, terminal, source=source)


def _rows(value: Any) -> int:
    try:
        return len(value)
    except TypeError:
        return 0


def _frames(observations: Any, layout: Layout, steps: int) -> np.ndarray:
    """A list has an observation for each step. Anything else is one observation, of arrays with a row for each."""
    is_listed = isinstance(observations, list) or getattr(observations, "dtype", None) == np.dtype(object)
    if (is_listed or not layout.parts[0].keys) and (rows := _rows(observations)) != steps + 1:
        fix = " Add the one after the last action, or leave that action out." if rows == steps else ""
        raise ForgerError(f"observations must have the shape ({steps + 1}, ...), not ({rows}, ...).{fix}")
    if not is_listed:
        return layout.pack(observations, (steps + 1,))
    frames = np.empty((steps + 1, *layout.frame_shape), np.uint8)
    for row, observation in enumerate(observations):
        try:
            frames[row] = layout.pack(observation)
        except ForgerError as error:
            raise ForgerError(f"in row {row}, {error}") from error
    return frames


def _is_terminal(value: Any, steps: int) -> bool:
    """One flag, or one for each step."""
    if isinstance(value, str) or _rows(value) <= 1:
        return as_flag(value, "terminal")
    flags = as_whole(value, "terminal", (steps,), 0, 1)
    if flags[:-1].any():
        raise ForgerError(f"terminal is set at step {flags.argmax()}, before the last. Give each episode by itself.")
    return bool(flags[-1])
