"""Luanti, the free voxel game, played as MineRL plays Minecraft."""

from dataclasses import replace

from forger.worlds import minerl
from forger.worlds.luanti.demonstrator import Demonstrator
from forger.worlds.luanti.world import OBTAIN, TREECHOP, LuantiWorld
from forger.worlds.protocol import Gatherer

KIND = replace(
    minerl.KIND,
    name="luanti",
    start=LuantiWorld,
    games_a_machine=8,
    forging_steps=200_000,
    gatherer=Gatherer(Demonstrator, {TREECHOP: "minerl-treechop", OBTAIN: "minerl-iron-pickaxe"}),
)
