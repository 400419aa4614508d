"""An episode from plain arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from forger.demos.controls import Controls
from forger.demos.layout import MAX_ACTIONS, Layout
from forger.demos.sources import MAX_STEPS
from forger.demos.trajectory import Trajectory
from forger.demos.values import as_flag, as_float32, as_inventory, as_whole
from forger.errors import ForgerError, unknown
from forger.worlds.own.spaces import Bounds, actions_of, parts_of
from forger.worlds.protocol import WorldKind

_EPISODE_KEYS = ("observations", "actions", "rewards", "inventory", "terminal", "name", "taught", "labels")


def from_arrays(episode: Any, kind: WorldKind, bounds: Bounds | None, name: str, source: str = "arrays") -> Trajectory:
    """`episode` has the keys that `forger.add_demos` describes."""
    if not isinstance(episode, Mapping) or not episode.keys() >= {"observations", "actions"}:
        raise ForgerError(f"{name} must be a dict with observations and actions. Give a list of such episodes.")
    for key in episode.keys() - _EPISODE_KEYS:
        raise unknown("key", key, _EPISODE_KEYS, name)
    steps = _rows(_first_part(episode["actions"]))
    if not 0 < steps <= MAX_STEPS:
        raise ForgerError(f"{name}: actions must have T rows, with T from 1 to {MAX_STEPS:,}.")
    try:
        actions = _actions(episode["actions"], "actions", kind, steps)
        taught, labels = episode.get("taught"), episode.get("labels")
        taught = np.ones(steps) if taught is None and labels is not None else taught
        taught = None if taught is None else as_whole(taught, "taught", (steps,), 0, 1).astype(bool)
        labels = None if labels is None else _actions(labels, "labels", kind, steps)
        images = _frames(episode["observations"], kind.layout, steps)
        images = bounds.checked(images) if bounds else images
        rewards = as_float32(episode.get("rewards", np.zeros(steps)), "rewards", (steps,))
        held = as_inventory(episode.get("inventory", {}), (steps + 1,))
        terminal = _is_terminal(episode.get("terminal"), steps)
    except ForgerError as error:
        raise ForgerError(f"{name}, with {steps} actions: {error}") from error
    played = images, held, actions, rewards, kind.commands_in(actions) if kind.commands else [], terminal
    return Trajectory(str(episode.get("name", name)), *played, source=source, taught=taught, labels=labels)


def layout_like(episodes: Sequence[Any], observations: Any, actions: Any, observe: Sequence[str]) -> Layout:
    """For a world that isn't started. What its two Gymnasium spaces don't say, `episodes` show."""
    try:
        fields = _actions_shown(episodes) if actions is None else actions_of(actions)
        if observations is not None:
            return Layout(parts_of(observations, observe), **fields)
        first = _listed(episodes[0]["observations"])[0]
        return Layout.like({key: first[key] for key in observe} if observe else first, **fields)
    except (IndexError, KeyError, TypeError, ValueError) as error:
        raise ForgerError("Give a list of episodes, each a dict with observations and actions.") from error


def _actions_shown(episodes: Sequence[Any]) -> dict[str, Any]:
    controls = Controls.like([action for episode in episodes for action in _listed(episode["actions"])])
    if controls.kind == "whole" and not controls.shape:
        return {"actions": tuple(map(str, range(min(int(controls.high[0]), MAX_ACTIONS) + 1)))}
    return {"actions": (), "controls": controls}


def _listed(column: Any) -> list[Any]:
    """A row for each step, where there may be a dict of arrays."""
    if isinstance(column, Mapping):
        return [dict(zip(column, row, strict=True)) for row in zip(*map(_listed, column.values()), strict=True)]
    return list(column)


def _first_part(actions: Any) -> Any:
    if isinstance(actions, Mapping) and actions:
        return _first_part(next(iter(actions.values())))
    return _first_part(actions[0]) if isinstance(actions, tuple) and actions and _rows(actions[0]) else actions


def _actions(given: Any, what: str, kind: WorldKind, steps: int) -> np.ndarray:
    """Real controls come as observations do: in a list, or as one action of arrays with a row for each step."""
    if not (controls := kind.layout.controls):
        return as_whole(given, what, (steps,), 0, len(kind.actions) - 1)
    if isinstance(given, list) and controls.inner:
        return np.array([*map(controls.pack, given)])
    return controls.pack(given, (steps,))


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
