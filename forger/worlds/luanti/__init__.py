"""Luanti, the free voxel game, played as MineRL plays Minecraft."""

from dataclasses import replace
from pathlib import Path

from forger.worlds import minerl
from forger.worlds.luanti.demonstrator import Demonstrator
from forger.worlds.luanti.programs import version_of
from forger.worlds.luanti.world import CHAINS, LuantiWorld
from forger.worlds.protocol import Trial

KIND = replace(
    minerl.KIND,
    name="luanti",
    start=LuantiWorld,
    version=version_of,
    trial=Trial({"log": 3}, "wooden_pickaxe", Path(__file__).with_name("first-frame.png")),
    games_a_machine=8,
    rewindable=lambda: True,
    repeats=False,  # no store has the noise of the camera
    forging_steps=200_000,
    chains=CHAINS,
    gatherer=Demonstrator,
)
