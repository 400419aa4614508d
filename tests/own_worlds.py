"""Small worlds and a network, as a user would write them."""

from typing import ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces

import forger


class Mixed(gymnasium.Env):
    """Every kind of observation at once. Action 6 picks a berry, and the third ends the game."""

    metadata: ClassVar = {"render_modes": []}
    action_space = spaces.Discrete(3, start=5)
    observation_space = spaces.Dict(
        view=spaces.Box(0, 255, (40, 40, 3), np.uint8),
        grid=spaces.Box(0, 9, (3, 3), np.uint8),
        bag=spaces.Dict(berry=spaces.Discrete(9)),
        pose=spaces.Tuple([spaces.Box(-1, 1, (2,)), spaces.MultiBinary(2)]),
    )

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        self.berries = 0
        return self.look(), {}

    def step(self, action):
        assert action in self.action_space
        self.berries += int(action == 6)
        return self.look(), 0.0, self.berries == 3, False, {"counts": {"berry": self.berries}}

    def look(self):
        return self.observation_space.sample() | {"bag": {"berry": self.berries}}


gymnasium.register("Mixed-v0", Mixed)


class Lights:
    """Pressing the button under the lit lamp gives a coin, and any other ends the game."""

    actions = ("first", "second", "third")

    def reset(self, seed):
        self.rng, self.coins = np.random.default_rng(seed), 0
        return self.look(None)

    def step(self, action):
        self.coins += action == self.lit
        return self.look(None if action == self.lit else "wrong")

    def look(self, ending):
        self.lit = self.rng.integers(3)
        return forger.Step(np.eye(3)[self.lit], {"coin": self.coins}, ending=ending)


def pick_berries(env, observation):
    return 6


def trunk():
    import keras

    return keras.Sequential([keras.layers.Dense(7, "relu"), keras.layers.Dense(7)])


def forgetful_trunk():
    import keras

    return keras.layers.BatchNormalization()
