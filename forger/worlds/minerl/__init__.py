"""MineRL 0.4.4: Minecraft, and its dataset of human play."""

from forger.demos.layout import Layout, Part
from forger.worlds.minerl.actions import NAMES, encode
from forger.worlds.minerl.world import MineRLWorld
from forger.worlds.protocol import WorldKind

KIND = WorldKind(
    name="minerl",
    layout=Layout((Part((), "image", (64, 64, 3)),), NAMES),
    wander=tuple(range(len(NAMES))),
    start=MineRLWorld,
    encode=encode,
    heavy=True,
)
