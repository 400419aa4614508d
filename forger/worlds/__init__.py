"""Worlds, and the adapters that let forger play them."""

import importlib

from forger.errors import unknown
from forger.worlds.protocol import WorldKind

NAMES = ("crafter", "minerl")


def world_kind(name: str) -> WorldKind:
    if name not in NAMES:
        raise unknown("world", name, NAMES)
    return importlib.import_module(f"forger.worlds.{name}").KIND
