"""Worlds that users bring: any Gymnasium environment, any Atari game, or a class of their own."""

import contextlib
import inspect
import pkgutil
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from forger.config.sections import WorldSettings
from forger.demos.action_table import table_of
from forger.demos.controls import Move
from forger.demos.layout import Layout
from forger.errors import ForgerError, unknown
from forger.io.plugins import blaming, resolve
from forger.step import Step
from forger.worlds.guarded import GuardedWorld
from forger.worlds.own.gymnasium import reward_threshold
from forger.worlds.own.keys import keys_of
from forger.worlds.own.spaces import Bounds
from forger.worlds.protocol import DemonstratorError, Mirror, Script, World, WorldKind, WorldLostError
from forger.worlds.rendering import start_drawn

_ADAPTERS = {
    "gymnasium": "forger.worlds.own.gymnasium:GymnasiumWorld",
    "custom": "forger.worlds.own.custom:CustomWorld",
    "atari": "forger.worlds.atari.world:AtariWorld",
    "minerl-obf": "forger.worlds.minerl.obfuscated:ObfuscatedWorld",
}
_layout_from = lru_cache(8)(Layout.from_json)  # each episode asks


def own_kind(settings: WorldSettings) -> WorldKind:
    """Unless a store or weights have told `settings` its layout, this starts the world once and notes it there."""
    if settings.layout is None:
        settings.layout = _look_at(settings).layout.to_json()
    layout, table = _layout_from(settings.layout), table_of(settings.layout, settings.action_table)
    layout = replace(layout, actions=table.names) if table else layout

    def encode(move: Any, *_: object) -> Any:
        return layout.controls.unpack(kind.exact(move or 0)) if layout.controls else kind.first_action + (move or 0)

    kind: WorldKind = WorldKind(
        name=settings.name,
        layout=layout,
        wander=tuple(range(len(layout.actions))),
        start=_start,
        encode=encode,
        rewindable=lambda: _can_restore(_look_at(settings)) if settings.rewindable is None else settings.rewindable,
        health=settings.health,
        mirrors=tuple(_mirror(flip, layout) for flip in settings.symmetries),
        first_action=int(layout.actions[0]) if settings.name == "gymnasium" and not layout.controls else 0,
        table=table,
        keys=lambda world: keys_of(kind, world),
        demonstrator=(lambda *given: _script(settings.demonstrator, kind, *given)) if settings.demonstrator else None,
        start_drawn=partial(start_drawn, _make, settings),
        reward_threshold=partial(reward_threshold, settings),
    )
    return pkgutil.resolve_name(_ADAPTERS[settings.name]).refined(kind)


def _mirror(flip: Any, layout: Layout) -> Mirror:
    if layout.controls:
        raise ForgerError("world.symmetries swap discrete actions, and this world has real controls. Leave them out.")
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
    """Only Gymnasium's worlds declare any, and only where they are installed."""
    with contextlib.suppress(ForgerError):
        return _look_at(settings).bounds if settings.name == "gymnasium" and settings.id else None
    return None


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
    world, expected = _adapter(settings), own_kind(settings).layout.as_stored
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


def _script(name: str | None, kind: WorldKind, world: Any, rng: np.random.Generator) -> Script:
    """A class is made anew for each episode. A third parameter, `last_action`, gets the action really taken."""
    key = "world.demonstrator"
    choose = resolve(key, name)

    def ask(last_move: Move | None) -> Any:
        nonlocal choose
        with blaming(key, name, DemonstratorError):
            choose = choose() if isinstance(choose, type) else choose
            parameters = inspect.signature(choose).parameters
            told = len(parameters) > 2 and list(parameters)[2] == "last_action"
            taken = [None if last_move is None else kind.encode(last_move, None, rng)] if told else []
            return choose(world.inner.env, world.inner.observation, *taken)

    def next_move(_step: Step, last_move: Move | None) -> Move:
        action = world.call(ask, last_move)
        try:
            return kind.move_of(action)
        except ForgerError as error:
            raise ForgerError(f"{key} gave {action!r:.80}: {error} Return one of the world's actions.") from error

    return next_move
