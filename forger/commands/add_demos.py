"""Add episodes to a store from plain arrays."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from forger.commands.settings.schemas import AddDemosSettings
from forger.demos.appending import appending
from forger.worlds import world_kind
from forger.worlds.own import bounds_of
from forger.worlds.own.arrays import from_arrays


def add_demos(settings: AddDemosSettings, episodes: Iterable[Any]) -> Path:
    kind, path = world_kind(settings.world), Path(settings.demos)
    bounds = bounds_of(settings.world)
    with appending(path, settings.world, kind.layout, all_or_none=True) as store:
        for number, episode in enumerate(episodes):
            store.add(from_arrays(episode, kind, bounds, f"episode {number}"))
    return path
