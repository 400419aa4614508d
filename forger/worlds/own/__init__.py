"""Worlds that users bring: any Gymnasium environment, or a class of their own."""

import contextlib
from functools import partial
from typing import Any

import numpy as np

from forger.config.sections import WorldSettings
from forger.demos.layout import Layout
from forger.errors import ForgerError
from forger.io.plugins import resolve
from forger.step import Step
from forger.worlds.guarded import GuardedWorld
from forger.worlds.own.custom import CustomWorld
from forger.worlds.own.gymnasium import GymnasiumWorld
from forger.worlds.protocol import Script, World, WorldKind, WorldLostError

_ADAPTERS: dict[str, type[GymnasiumWorld | CustomWorld]] = {"gymnasium": GymnasiumWorld, "custom": CustomWorld}


def own_kind(settings: WorldSettings) -> WorldKind:
    """Unless a store or weights have told `settings` its layout, this starts the world once and notes it there."""
    if settings.layout is None:
        settings.layout = _find_layout(settings).to_json()
    layout = Layout.from_json(settings.layout)
    first_action = int(layout.actions[0]) if settings.name == "gymnasium" else 0
    actions = range(first_action, first_action + len(layout.actions))
    return WorldKind(
        name=settings.name,
        layout=layout,
        wander=tuple(range(len(layout.actions))),
        start=_start,
        encode=lambda action, command, rng: actions[action or 0],
        demonstrator=partial(_demonstrate, settings, actions) if settings.demonstrator else None,
    )


def _find_layout(settings: WorldSettings) -> Layout:
    try:
        world = GuardedWorld(partial(_ADAPTERS[settings.name], settings), settings.timeout)
        with contextlib.closing(world):
            return world.started().layout
    except WorldLostError as error:
        raise ForgerError(f"{settings.id} doesn't start: {error}. Mend it, or check world.arguments=.") from error


def _start(settings: WorldSettings, _worker: int) -> World:
    return GuardedWorld(partial(_make, settings), settings.timeout)


def _make(settings: WorldSettings) -> World:
    world, expected = _ADAPTERS[settings.name](settings), own_kind(settings).layout
    if world.layout != expected:
        world.close()
        raise ForgerError(
            f"{settings.id} has {world.layout}, but the store or the weights are for {expected}. "
            "Give the world.id= and world.observe= that they were made with."
        )
    return world


def _demonstrate(settings: WorldSettings, actions: range, world: Any, rng: np.random.Generator) -> Script:
    choose = resolve("world.demonstrator", settings.demonstrator)

    def next_action(_step: Step, _last_action: int | None) -> int:
        action = world.call(choose, world.inner.env, world.inner.observation)
        if action not in actions:
            raise ForgerError(
                f"world.demonstrator gave {action!r}. Return a number from {actions[0]} to {actions[-1]}."
            )
        return actions.index(action)

    return next_action
