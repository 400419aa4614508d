"""Small worlds and a network, as a user would write them."""

import itertools
import os
import time
from pathlib import Path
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


class Unreliable(Lights):
    """On one seed it fails in the way that it is told to: every time, or while the file `until` doesn't exist."""

    def __init__(self, fault, seed, until=None):
        self.fault, self.bad_seed, self.until = fault, seed, until and Path(until)

    def reset(self, seed):
        self.doomed = seed != 0 and self.bad_seed in (seed, "all") and not (self.until and self.until.exists())
        return super().reset(seed)

    def step(self, action):
        if self.doomed:
            if self.until:
                self.until.touch()
            faults = {"raise": lambda: 1 / 0, "hang": lambda: time.sleep(99), "die": lambda: os._exit(1)}
            # Python can't interrupt a sum.
            faults.get(self.fault, lambda: sum(itertools.repeat(0)))()
        return super().step(action)


def press_the_lit(env, observation):
    return int(observation.argmax())


class Slow(Lights):
    """After two coins it gives gems. A reset takes `seconds`."""

    def __init__(self, seconds=0):
        self.seconds = seconds

    def reset(self, seed):
        time.sleep(self.seconds)
        return super().reset(seed)

    def look(self, ending):
        step = super().look(ending)
        return step._replace(inventory={"coin": min(self.coins, 2), "gem": max(self.coins - 2, 0)})


class Cue:
    """A side shows on the first frame alone. A lever follows, then a wait, and then the gate on that side opens."""

    actions = ("left", "right", "on")

    def reset(self, seed):
        self.side, self.time = int(np.random.default_rng(seed).integers(2)), 0
        return forger.Step(np.array([2.0 * self.side - 1, 0]), {"lever": 0, "gate": 0})

    def step(self, action):
        self.time += 1
        held = {"lever": int(self.time >= 2), "gate": int(self.time == 6 and action == self.side)}
        return forger.Step(np.array([0.0, self.time == 5]), held, held["gate"], "over" if self.time == 6 else None)


def heed_the_cue(env, observation):
    return env.side if env.time == 5 else 2


class Clerk:
    """Fails if it isn't new in each episode, or isn't told what was done."""

    def __init__(self):
        self.heard = []

    def __call__(self, env, observation, last_action):
        self.heard.append(last_action)
        assert self.heard == [None, *env.taken]
        return 2


class Ledger(Cue):
    def reset(self, seed):
        self.taken = []
        return super().reset(seed)

    def step(self, action):
        self.taken.append(action)
        return super().step(action)

    def save(self):
        return self.time

    def restore(self, saved):
        self.time = saved


def easily_upset(env, observation):
    assert set(env.taken) <= {2}, "that was not my move"
    return 2


def recurrent_trunk():
    import keras

    return keras.Sequential([keras.layers.Reshape((4, 1)), keras.layers.GRU(3)])


class Puppet:
    """Returns the `steps` that a test has left here."""

    actions = ("first", "second")
    steps: ClassVar = []

    def reset(self, seed):
        np.random.seed(seed)
        self.left = iter(self.steps)
        return next(self.left)

    def step(self, action):
        return next(self.left)


class Named(Lights):
    """Its first coins are of one item, and the rest of another."""

    def __init__(self, names):
        self.names = names

    def look(self, ending):
        step = super().look(ending)
        return step._replace(inventory=dict(zip(self.names, (min(self.coins, 1), max(self.coins - 1, 0)), strict=True)))


def push_left(env, observation):
    return 0


def fumble(observation, reward, info, held):
    return info["no such key"]


class Judged(gymnasium.Env):
    """It pays in every episode, and calls those of even seeds a success."""

    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.is_even = seed % 2 == 0
        return np.zeros(1, "f4"), {}

    def step(self, action):
        return np.zeros(1, "f4"), 1.0, True, False, {"is_success": self.is_even}


gymnasium.register("Judged-v0", Judged)


class Ladder:
    """Rung n takes action n % 2, and the other costs a life. Rungs 20 and 40 have the two prizes."""

    actions = ("even", "odd")

    def reset(self, seed):
        self.rung, self.lives = 0, 2
        return self.look()

    def step(self, action):
        is_right = action == self.rung % 2
        self.rung, self.lives = self.rung + is_right, self.lives - (not is_right)
        return self.look()

    def look(self):
        held = {"rope": int(self.rung >= 20), "bell": int(self.rung >= 40)}
        return forger.Step(np.array([self.rung % 2, self.rung / 40]), held, ending=None if self.lives else "fell")

    def save(self):
        return np.array([self.rung, self.lives])

    def restore(self, saved):
        self.rung, self.lives = saved.tolist()


class LadderOnDisk(Ladder):
    def save(self, path):
        raise AssertionError("that is another kind of save")


def climb(env, observation):
    return env.rung % 2


class Hall:
    """A gem lies 64 paces to the right, through two rooms. Others are to the left, and a clock runs in them all."""

    actions = ("noop", "left", "right")

    def reset(self, seed):
        self.place = self.time = 0
        return self.step(0)

    def step(self, action):
        self.place, self.time = self.place + (0, -1, 1)[action], self.time + 1
        room, column = divmod(self.place, 32)
        picture = np.full((32, 32, 3), 100 + 30 * max(room, -1), np.uint8)
        picture[:2, self.time % 32], picture[20:24, column] = 0, 255
        return forger.Step(picture, {"gem": int(self.place == 64)}, ending="out" if self.place == 64 else None)

    def save(self):
        return np.array([self.place, self.time])

    def restore(self, saved):
        self.place, self.time = saved.tolist()


def cross_the_hall(env, observation):
    """It waits for 24 frames on the way."""
    return 0 if 17 <= env.time < 41 else 2


def stray_in_the_hall(env, observation):
    """It first goes 40 paces the wrong way."""
    return 1 if env.time <= 40 else 2


class Shelf:
    """Action n takes thing n, and the observation shows those that are left."""

    actions = things = ("cup", "jar", "pot")

    def reset(self, seed):
        self.taken = set()
        return self.step(None)

    def step(self, action):
        self.taken.add(action)
        held = {thing: int(number in self.taken) for number, thing in enumerate(self.things)}
        return forger.Step(1.0 - np.array([*held.values()]), held, ending="bare" if all(held.values()) else None)


def clear_the_shelf(env, observation):
    return int(observation.argmax())


class Brittle(Cue):
    def step(self, action):
        assert self.time < 2, "it broke"
        return super().step(action)


class Crane(gymnasium.Env):
    """Move the arm to the crate, and grab it only if the mission says so. Each of four crates pays 1."""

    MISSIONS = ("lift the crate", "leave the crate")
    observation_space = spaces.Dict(
        mission=spaces.Text(20, charset="abcdefghijklmnopqrstuvwxyz "), crate=spaces.Box(-1, 1, (1,))
    )
    action_space = spaces.Dict(grab=spaces.Discrete(2), arm=spaces.Box(-1, 1, (1,)))

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.left = 4
        return self.look(), {}

    def step(self, action):
        assert action in self.action_space
        wanted = work_the_crane(self, self.shown)
        self.left -= 1
        is_right = action["grab"] == wanted["grab"] and abs(action["arm"] - wanted["arm"])[0] < 0.4
        return self.look(), float(is_right), not self.left, False, {}

    def look(self):
        self.shown = {
            "mission": self.MISSIONS[self.np_random.integers(2)],
            "crate": self.np_random.uniform(-1, 1, 1).astype("f4"),
        }
        return self.shown


gymnasium.register("Crane-v0", "own_worlds:Crane")


def work_the_crane(env, observation):
    return {"grab": int("lift" in observation["mission"]), "arm": observation["crate"]}


class Listener:
    heard: ClassVar = set()

    def __call__(self, observation, inventory, last_action):
        self.heard.add(observation["mission"])
        return np.float32([observation["mission"].startswith("lift"), *observation["crate"]])


class Unlearnable(Judged):
    def __init__(self, part):
        setattr(self, part, spaces.Dict(list=spaces.Sequence(spaces.Discrete(2))))


gymnasium.register("Unlearnable-v0", Unlearnable, disable_env_checker=True)
