"""Worlds, and the adapters that let forger play them. A built-in one is a package here with a `KIND`."""

import importlib

from forger.config.presets import read_preset
from forger.config.sections import WorldSettings
from forger.worlds.protocol import WorldKind

OWN = ("gymnasium", "custom")


def world_kind(world: WorldSettings | str) -> WorldKind:
    """A name is enough for a built-in world."""
    settings = WorldSettings(world) if isinstance(world, str) else world
    if settings.name in OWN:
        return importlib.import_module("forger.worlds.own").own_kind(settings)
    read_preset("world", settings.name)  # refuses a name that is no world's
    return importlib.import_module(f"forger.worlds.{settings.name}").KIND
