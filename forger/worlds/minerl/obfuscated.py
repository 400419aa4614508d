"""MineRL's VectorObf environments, which encode the controls and the inventory as 64 numbers each."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from forger.config.sections import WorldSettings
from forger.demos.controls import Controls
from forger.demos.layout import Layout, Part
from forger.step import Step
from forger.worlds.guarded import GuardedWorld
from forger.worlds.minerl.world import GOALS, MineRLWorld
from forger.worlds.own.checked import CheckedWorld
from forger.worlds.protocol import World, WorldKind

NAME, WIDTH, _BOUND = "minerl-obf", 64, 1.05
IDS = [name.replace("-v0", "VectorObf-v0") for name in GOALS]
LAYOUT = Layout(
    (Part(("pov",), "image", (64, 64, 3)), Part(("vector",), "vector", (WIDTH,))),
    actions=(),
    controls=Controls("dict", inner=(Controls.array("box", "vector", (WIDTH,), np.float32, -_BOUND, _BOUND),)),
)


class ObfuscatedWorld(CheckedWorld):
    layout = LAYOUT

    def __init__(self, settings: WorldSettings, worker: int = 0) -> None:
        super().__init__(settings)
        self.env = self.game = _StockMission(settings, worker)

    @staticmethod
    def refined(kind: WorldKind) -> WorldKind:
        return replace(kind, heavy=True, keys=None, start=_start, start_drawn=None)

    def _reset(self, seed: int) -> Step:
        return self.env.reset(seed)

    def _read_step(self, returned: Step) -> Step:
        return returned


def _start(settings: WorldSettings, worker: int) -> World:
    return GuardedWorld(partial(ObfuscatedWorld, settings, worker), settings.timeout)


class _StockMission(MineRLWorld):
    ids = IDS

    def _spec(self, registered: Any) -> Any:
        return registered._kwargs["env_spec"]

    def _read(self, observation: dict[str, Any], reward: float, ending: str | None) -> Step:
        return Step(observation, {}, reward, ending)
