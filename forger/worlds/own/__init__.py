"""Worlds that users bring: any Gymnasium environment, any Atari game, or a class of their own."""

import contextlib
import inspect
import pkgutil
from functools import partial
from typing import Any

import numpy as np

from forger.config.sections import WorldSettings
from forger.demos.layout import Layout
from forger.errors import ForgerError, unknown
from forger.io.plugins import blaming, resolve
from forger.step import Step
from forger.worlds.guarded import GuardedWorld
from forger.worlds.own.gymnasium import reward_threshold
from forger.worlds.own.rendering import render
from forger.worlds.own.spaces import Bounds
from forger.worlds.protocol import DemonstratorError, Mirror, Script, World, WorldKind, WorldLostError

_ADAPTERS = {
    "gymnasium": "forger.worlds.own.gymnasium:GymnasiumWorld",
    "custom": "forger.worlds.own.custom:CustomWorld",
    "atari": "forger.worlds.atari.world:AtariWorld",
}


def own_kind(settings: WorldSettings) -> WorldKind:
    """Unless a store or weights have told `settings` its layout, this starts the world once and notes it there."""
    if settings.layout is None:
        settings.layout = _look_at(settings).layout.to_json()
    layout = Layout.from_json(settings.layout)
    first_action = int(layout.actions[0]) if settings.name == "gymnasium" else 0
    actions = range(first_action, first_action + len(layout.actions))
    return WorldKind(
        name=settings.name,
        layout=layout,
        wander=tuple(range(len(layout.actions))),
        start=_start,
        encode=lambda action, command, rng: actions[action or 0],
        rewindable=lambda: _can_restore(_look_at(settings)) if settings.rewindable is None else settings.rewindable,
        health=settings.health,
        mirrors=tuple(_mirror(flip, layout) for flip in settings.symmetries),
        demonstrator=partial(_demonstrate, settings, actions) if settings.demonstrator else None,
        render=None if settings.name == "atari" else partial(render, _make, settings, actions),  # it sees the screen
        reward_threshold=partial(reward_threshold, settings),
    )


def _mirror(flip: Any, layout: Layout) -> Mirror:
    try:
        one, other = map(str, flip["swap"])
        if not (isinstance(flip["axis"], int) and flip.keys() <= {"axis", "swap", "part", "rows", "columns"}):
            raise ValueError
    except (KeyError, TypeError, ValueError) as error:
        raise ForgerError(f"Write each of world.symmetries as {{axis: 1, swap: [left, right]}}, not {flip}.") from error
    for name in {one, other}.difference(layout.actions):
        raise unknown("action", name, layout.actions, "world.symmetries")
    return Mirror(flip["axis"], flip.get("rows"), flip.get("columns"), (one, other), flip.get("part"))


def bounds_of(settings: WorldSettings) -> Bounds | None:
    """Only Gymnasium's worlds declare any."""
    return _look_at(settings).bounds if settings.name == "gymnasium" and settings.id else None


def _adapter(settings: WorldSettings) -> Any:
    return pkgutil.resolve_name(_ADAPTERS[settings.name])(settings)


def _look_at(settings: WorldSettings) -> Any:
    """Its adapter, closed again."""
    try:
        world = GuardedWorld(partial(_adapter, settings), settings.timeout)
        with contextlib.closing(world):
            return world.started()
    except WorldLostError as error:
        raise ForgerError(f"{settings.id} doesn't start: {error}. Mend it, or check world.arguments=.") from error


def _can_restore(world: Any) -> bool:
    """A `save` that wants a path is another thing."""
    try:
        inspect.signature(world.game.save).bind()
        inspect.signature(world.game.restore).bind(None)
    except (AttributeError, TypeError):
        return False
    except ValueError:  # a compiled method may have no signature
        pass
    return True


def _start(settings: WorldSettings, _worker: int) -> World:
    return GuardedWorld(partial(_make, settings), settings.timeout)


def _make(settings: WorldSettings) -> World:
    world, expected = _adapter(settings), own_kind(settings).layout
    if world.layout != expected:
        world.close()
        raise ForgerError(
            f"{settings.id} has {world.layout}, but the store or the weights are for {expected}. "
            "Give the world.id= and world.observe= that they were made with."
        )
    if settings.rewindable and not _can_restore(world):
        world.close()
        raise ForgerError(f"{settings.id} has no save() and restore(saved). Add them, or leave world.rewindable out.")
    return world


def _demonstrate(settings: WorldSettings, actions: range, world: Any, rng: np.random.Generator) -> Script:
    """A class is made anew for each episode. A third parameter, `last_action`, gets the action really taken."""
    key, name = "world.demonstrator", settings.demonstrator
    choose = resolve(key, name)

    def ask(last_action: int | None) -> Any:
        nonlocal choose
        with blaming(key, name, DemonstratorError):
            choose = choose() if isinstance(choose, type) else choose
            parameters = inspect.signature(choose).parameters
            told = len(parameters) > 2 and list(parameters)[2] == "last_action"
            taken = [None if last_action is None else actions[last_action]] if told else []
            return choose(world.inner.env, world.inner.observation, *taken)

    def next_action(_step: Step, last_action: int | None) -> int:
        action = world.call(ask, last_action)
        if np.size(action) != 1 or action not in actions:
            raise ForgerError(
                f"world.demonstrator gave {action!r}. Return a number from {actions[0]} to {actions[-1]}."
            )
        return actions.index(action)

    return next_action
