"""MineRL 0.4.4: Minecraft, and its dataset of human play."""

from functools import partial

from forger.config.sections import WorldSettings
from forger.demos.layout import Layout, Part
from forger.worlds.guarded import GuardedWorld
from forger.worlds.minerl.actions import NAMES, encode
from forger.worlds.minerl.world import MineRLWorld
from forger.worlds.protocol import World, WorldKind


def _start(settings: WorldSettings, worker: int) -> World:
    world = GuardedWorld(partial(MineRLWorld, settings, worker), settings.timeout)
    world.started()  # a wrong id or a missing package shows now
    return world


KIND = WorldKind(
    name="minerl",
    layout=Layout((Part((), "image", (64, 64, 3)),), NAMES),
    wander=tuple(range(len(NAMES))),
    start=_start,
    encode=encode,
    heavy=True,
)
