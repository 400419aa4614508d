"""Luanti, the free voxel game, played as MineRL plays Minecraft."""

from dataclasses import replace

from forger.worlds import minerl
from forger.worlds.luanti.demonstrator import Demonstrator
from forger.worlds.luanti.world import OBTAIN, TREECHOP, LuantiWorld

KIND = replace(
    minerl.KIND,
    name="luanti",
    start=LuantiWorld,
    games_a_machine=8,
    forging_steps=200_000,
    chains={TREECHOP: "minerl-treechop", OBTAIN: "minerl-iron-pickaxe"},
    gatherer=Demonstrator,
)
