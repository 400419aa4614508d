"""Crafter, by Danijar Hafner: a 2D Minecraft that installs anywhere."""

import numpy as np

from forger.chains.chain import Command
from forger.config.sections import WorldSettings
from forger.demos.layout import Layout, Part
from forger.worlds.crafter.actions import ACTIONS
from forger.worlds.crafter.encoder.sketch import SKETCH
from forger.worlds.keys import KeyMap
from forger.worlds.protocol import Encoder, EncoderKind, Mirror, Script, World, WorldKind

_KEYS = ("n", "a, left", "d, right", "w, up", "s, down", "space", "tab", *"rtfp123456")  # as in its own window
_MAP_ROWS, _MAP_COLUMNS = 49, 63  # the inventory is drawn below


# These three import numba, which takes a second.
def _start(settings: WorldSettings, _worker: int) -> World:
    from forger.worlds.crafter.sim.world import CrafterWorld

    return CrafterWorld(settings.max_steps)


def _map_encoder() -> Encoder:
    from forger.worlds.crafter.encoder.map_encoder import MapEncoder

    return MapEncoder()


def _demonstrate(_world: World, rng: np.random.Generator) -> Script:
    from forger.worlds.crafter.expert.demonstrator import Demonstrator

    return Demonstrator(rng)


KIND = WorldKind(
    name="crafter",
    layout=Layout((Part((), "image", (64, 64, 3)),), ACTIONS),
    wander=tuple(index for index, name in enumerate(ACTIONS) if name.startswith("move_")),
    start=_start,
    encode=lambda action, command, rng: action or 0,
    rewindable=lambda: True,
    forging_steps=3_500_000,
    health="health",
    vitals=("food", "drink", "energy"),
    mirrors=(
        Mirror(1, _MAP_ROWS, _MAP_COLUMNS, ("move_left", "move_right")),
        Mirror(0, _MAP_ROWS, _MAP_COLUMNS, ("move_up", "move_down")),
    ),
    encoders={
        1: EncoderKind(Layout((Part((), "image", SKETCH.shape),), ACTIONS), _map_encoder, (SKETCH,), ("crafter",))
    },
    commands={
        index: Command(*name.split("_", 1))
        for index, name in enumerate(ACTIONS)
        if name.startswith(("place_", "make_"))
    },
    keys=lambda _: KeyMap.of(_KEYS),
    demonstrator=_demonstrate,
)
