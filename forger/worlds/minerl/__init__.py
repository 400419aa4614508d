"""MineRL 0.4.4: Minecraft, and its dataset of human play."""

from collections.abc import Mapping
from functools import partial

from forger.config.sections import WorldSettings
from forger.demos.layout import Layout, Part
from forger.worlds.guarded import GuardedWorld
from forger.worlds.keys import KeyMap
from forger.worlds.minerl.actions import KEYS, MANOEUVRES, NAMES, TICKS_A_SECOND, encode
from forger.worlds.minerl.world import GOALS, MineRLWorld
from forger.worlds.protocol import Mirror, Trial, World, WorldKind

_CHAINS = {"log": "minerl-treechop", "iron_pickaxe": "minerl-iron-pickaxe", "diamond": "minerl-diamond"}


def _start(settings: WorldSettings, worker: int, holding: Mapping[str, int] = {}) -> World:
    world = GuardedWorld(partial(MineRLWorld, settings, worker, holding), settings.timeout)
    world.started()  # a wrong id or a missing package shows now
    return world


KIND = WorldKind(
    name="minerl",
    layout=Layout((Part((), "image", (64, 64, 3)),), NAMES),
    wander=tuple(range(len(NAMES))),
    start=_start,
    encode=encode,
    heavy=True,
    trial=Trial({"log": 3}, "wooden_pickaxe"),
    keys=lambda _: KeyMap.of((KEYS[name] for name in NAMES), TICKS_A_SECOND),
    chains={name: _CHAINS[goal] for name, (goal, _) in GOALS.items()},
    manoeuvres=MANOEUVRES,
    mirrors=(Mirror(1, None, None, ("turn_left", "turn_right", "left", "right")),),
)
