"""Worlds, and the adapters that let forger play them."""

import importlib

from forger.errors import unknown
from forger.settings import WorldSettings
from forger.worlds.protocol import WorldKind

BUILT_IN, OWN = ("crafter", "minerl"), ("gymnasium", "custom")


def world_kind(world: WorldSettings | str) -> WorldKind:
    """A name is enough for a built-in world."""
    settings = WorldSettings(world) if isinstance(world, str) else world
    if settings.name in OWN:
        return importlib.import_module("forger.worlds.own").own_kind(settings)
    if settings.name not in BUILT_IN:
        raise unknown("world", settings.name, BUILT_IN + OWN)
    return importlib.import_module(f"forger.worlds.{settings.name}").KIND
