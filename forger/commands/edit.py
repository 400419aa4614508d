"""Drop, trim and merge episodes, into a new store."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from forger.commands.settings.schemas import EditSettings
from forger.config.sections import WorldSettings
from forger.demos.appending import appending
from forger.demos.store import Demos
from forger.demos.trajectory import Trajectory
from forger.errors import ForgerError, unknown
from forger.io import console
from forger.worlds import world_kind


def edit(settings: EditSettings) -> Path:
    if not settings.into:
        raise ForgerError("Give into= a path for the new store. Those that are read stay as they are.")
    if (into := Path(settings.into)).exists():
        raise ForgerError(f"{into} is there already. Move it away, or give another into=.")
    paths = [settings.demos] if isinstance(settings.demos, str) else settings.demos
    with contextlib.ExitStack() as stack:
        stores = [stack.enter_context(Demos(path, WorldSettings())) for path in paths]  # with inventories as stored
        world = _common_world(stores)
        episodes = [(store, demo) for store in stores for demo in store]
        demos = [demo for _, demo in episodes]
        dropped = {number for name in settings.drop for number in _numbers_of(name, demos, "drop")}
        spans = {
            number: _span(name, ends, demos[number])
            for name, ends in settings.trim.items()
            for number in _numbers_of(name, demos, "trim")
        }
        if len(dropped) == len(demos):
            raise ForgerError("That would leave no episode. Drop fewer.")
        written = steps = 0
        with appending(into, world, world_kind(world).layout, all_or_none=True) as new:
            for number, (store, demo) in enumerate(episodes):
                with store.reading():
                    demo = demo.between(*spans[number]) if number in spans else demo
                    if number not in dropped and not new.holds(demo):
                        new.add(demo)
                        written, steps = written + 1, steps + len(demo)
    repeats = len(demos) - len(dropped) - written
    console.say(
        f"Wrote {written} episodes ({steps:,} steps) to {into}. Dropped {len(dropped)}, trimmed {len(spans)}, "
        f"and left out {repeats} that were there twice."
    )
    return into


def _common_world(stores: Sequence[Demos]) -> WorldSettings:
    worlds = [store.recorded_in for store in stores]
    for store, world in zip(stores, worlds, strict=True):
        store.require_world(worlds[0], world_kind(worlds[0]).layout)
        if world.inventory != worlds[0].inventory:
            raise ForgerError(
                f"{store.path} has world.inventory={world.inventory}, and {stores[0].path} has {worlds[0].inventory}. "
                "Merge stores that count the same."
            )
    return replace(worlds[0], max_steps=max(world.max_steps for world in worlds))


def _numbers_of(name: Any, demos: Sequence[Trajectory], key: str) -> list[int]:
    """Several stores are numbered on from each other."""
    if named := [number for number, demo in enumerate(demos) if demo.name == str(name)]:
        return named
    if not str(name).lstrip("-").isdecimal():
        raise unknown("episode", str(name), [demo.name for demo in demos], key)
    if not -len(demos) <= int(name) < len(demos):
        raise ForgerError(f"{key} has the episode {name}. Give a name, or a number from 0 to {len(demos) - 1}.")
    return [int(name) % len(demos)]


def _span(name: Any, ends: Any, demo: Trajectory) -> tuple[int, int]:
    is_pair = isinstance(ends, list) and len(ends) == 2 and all(isinstance(end, int | None) for end in ends)
    if not (is_pair and (steps := range(len(demo))[slice(*ends)])):
        raise ForgerError(f"trim has {ends} for episode {name}. Give [START, STOP] within its {len(demo):,} steps.")
    return steps.start, steps.stop
