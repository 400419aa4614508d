"""A world of your own, in which a gem lies to one side and a chest to the other."""

import numpy as np

import forger


class Corridor:
    actions = ("left", "right", "take")

    def __init__(self, length=3):
        self.length = length

    def reset(self, seed):
        self.place, self.gem_side = 0, np.random.default_rng(seed).choice([-1, 1])
        self.held = {"gem": 0, "chest": 0}
        return self.look()

    def step(self, action):
        if action < 2:
            self.place = np.clip(self.place + (-1, 1)[action], -self.length, self.length)
        elif self.place == self.gem_side * self.length:
            self.held["gem"] = 1
        elif self.place == -self.gem_side * self.length and self.held["gem"]:
            self.held["chest"] = 1
        return self.look()

    def look(self):
        observation = np.array([self.place / self.length, self.gem_side])
        return forger.Step(observation, self.held, self.held["chest"], "won" if self.held["chest"] else None)


def demonstrator(env, observation):
    target = (-1 if env.held["gem"] else 1) * env.gem_side * env.length
    return 2 if env.place == target else int(target > env.place)
