"""Crafter, by Danijar Hafner: a 2D Minecraft that installs anywhere."""

import numpy as np

from forger.chains.chain import Command
from forger.demos.layout import Layout, Part
from forger.settings import WorldSettings
from forger.worlds.crafter import legend
from forger.worlds.protocol import Mirror, Script, World, WorldKind
from forger.worlds.sketch import Memory, SketchKind

ACTIONS = (
    "noop",
    *(f"move_{way}" for way in ("left", "right", "up", "down")),
    "do",
    "sleep",
    *(f"place_{block}" for block in ("stone", "table", "furnace", "plant")),
    *(f"make_{material}_{tool}" for tool in ("pickaxe", "sword") for material in ("wood", "stone", "iron")),
)
_KEYS = ("n", "a left", "d right", "w up", "s down", "space", "tab", *"rtfp123456")  # as in Crafter's own window
_MAP_ROWS, _MAP_COLUMNS = 49, 63  # the inventory is drawn below


# These three import numba, which takes a second.
def _start(settings: WorldSettings, _worker: int) -> World:
    from forger.worlds.crafter.world import CrafterWorld

    return CrafterWorld(settings.max_steps)


def _remember() -> Memory:
    from forger.worlds.crafter.memory import CrafterMemory

    return CrafterMemory()


def _demonstrate(_world: World, rng: np.random.Generator) -> Script:
    from forger.worlds.crafter.demonstrator import Demonstrator

    return Demonstrator(rng)


SKETCH = SketchKind(
    1, legend.SIDE, len(legend.KINDS), len(legend.LANDMARKS), len(legend.LEVELS), legend.MOVES, _remember
)
KIND = WorldKind(
    name="crafter",
    layout=Layout((Part((), "image", (64, 64, 3)),), ACTIONS),
    wander=tuple(index for index, name in enumerate(ACTIONS) if name.startswith("move_")),
    start=_start,
    encode=lambda action, command, rng: action or 0,
    health="health",
    vitals=("food", "drink", "energy"),
    mirrors=(
        Mirror(1, _MAP_ROWS, _MAP_COLUMNS, ("move_left", "move_right")),
        Mirror(0, _MAP_ROWS, _MAP_COLUMNS, ("move_up", "move_down")),
    ),
    sketch=SKETCH,
    commands={
        index: Command(*name.split("_", 1))
        for index, name in enumerate(ACTIONS)
        if name.startswith(("place_", "make_"))
    },
    keys={key: action for action, keys in enumerate(_KEYS) for key in keys.split()},
    demonstrator=_demonstrate,
)
