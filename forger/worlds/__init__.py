"""Worlds, and the adapters that let forger play them. A built-in one is a package here with a `KIND`."""

import importlib

from forger.config.presets import read_preset
from forger.config.sections import WorldSettings
from forger.worlds.atari.games import environment_of
from forger.worlds.protocol import WorldKind

OWN = ("gymnasium", "custom", "atari", "minerl-obf")  # `world.id` decides what these show and take


def world_kind(world: WorldSettings | str) -> WorldKind:
    """A name is enough for a built-in world."""
    settings = WorldSettings(world) if isinstance(world, str) else world
    if settings.name in OWN:
        return importlib.import_module("forger.worlds.own").own_kind(settings)
    read_preset("world", settings.name)  # refuses a name that is no world's
    return importlib.import_module(f"forger.worlds.{settings.name}").KIND


def full_id(world: WorldSettings) -> str | None:
    """An Atari game may be given by its bare name."""
    return environment_of(world.id) if world.name == "atari" else world.id
