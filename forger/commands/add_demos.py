"""Add episodes to a store from plain arrays."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from forger.commands.settings.schemas import AddDemosSettings
from forger.demos.appending import appending
from forger.errors import ForgerError
from forger.worlds import OWN, world_kind
from forger.worlds.own import bounds_of
from forger.worlds.own.arrays import from_arrays, layout_like
from forger.worlds.own.spaces import Bounds


def add_demos(settings: AddDemosSettings, episodes: Iterable[Any], observations: Any, actions: Any) -> Path:
    """The last two are Gymnasium's spaces, or None. With either, or with no `world.id`, no world is started."""
    world, has_spaces = settings.world, observations is not None or actions is not None
    if has_spaces and world.name not in OWN:
        raise ForgerError(f"{world.name} has spaces of its own. Leave observation_space and action_space out.")
    if world.name in OWN and not world.layout and (has_spaces or not world.id):
        episodes = list(episodes)
        world.layout = layout_like(episodes, observations, actions, world.observe).to_json()
    kind, path = world_kind(world), Path(settings.demos)
    bounds = None if has_spaces else bounds_of(world)
    bounds = bounds if observations is None else Bounds(observations, kind.layout)
    with appending(path, settings.world, kind.layout, all_or_none=True) as store:
        for number, episode in enumerate(episodes):
            store.add(from_arrays(episode, kind, bounds, f"episode {number}"))
    return path
