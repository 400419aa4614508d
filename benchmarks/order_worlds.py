"""Worlds with four things to pick up in any order, and scripted demonstrators that each show one of three orders."""

from collections import deque

import gymnasium
import numpy as np
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import Ball
from minigrid.minigrid_env import MiniGridEnv

import forger

COLOURS = ("red", "green", "blue", "yellow")
SHOWN = ((0, 1, 2, 3), (1, 0, 3, 2), (2, 1, 0, 3))
WAYS = ((1, 0), (0, 1), (-1, 0), (0, -1))
LEFT, RIGHT, FORWARD, PICK_UP = range(4)


def first_move(start, moves_from, has_arrived):
    """Of a shortest way, or None if it is there or there is none."""
    queue, seen = deque([(start, None)]), {start}
    while queue:
        place, first = queue.popleft()
        if has_arrived(place):
            return first
        for move, after in moves_from(place):
            if after not in seen:
                seen.add(after)
                queue.append((after, move if first is None else first))
    return None


class Field:
    """Seen from above, as codes. To step on a thing is to pick it up, so the way must lead round the others."""

    actions, side = ("down", "right", "up", "left"), 6

    def reset(self, seed):
        rng = np.random.default_rng(seed)
        self.me, *places = (divmod(int(cell), self.side) for cell in rng.permutation(self.side**2)[:5])
        self.things, self.order = dict(enumerate(places)), SHOWN[seed % len(SHOWN)]
        return self.look()

    def step(self, action):
        self.me = self.moved(self.me, action)
        self.things = {thing: place for thing, place in self.things.items() if place != self.me}
        return self.look()

    def moved(self, place, action):
        return tuple(min(max(at + by, 0), self.side - 1) for at, by in zip(place, WAYS[action], strict=True))

    def look(self):
        view = np.zeros((self.side, self.side), np.uint8)
        for code, place in [(1, self.me), *((thing + 2, place) for thing, place in self.things.items())]:
            view[place] = code
        held = {colour: int(thing not in self.things) for thing, colour in enumerate(COLOURS)}
        return forger.Step(view, held, ending=None if self.things else "all picked up")


def walk_the_field(env, observation):
    goal = next(env.things[thing] for thing in env.order if thing in env.things)
    others = set(env.things.values()) - {goal}

    def moves_from(place):
        return [(move, after) for move in range(4) if (after := env.moved(place, move)) not in others]

    return first_move(env.me, moves_from, goal.__eq__) or 0


class Room(MiniGridEnv):
    """MiniGrid's own view, of what lies ahead. A ball that is picked up goes into `info["held"]`."""

    def __init__(self):
        super().__init__(MissionSpace(lambda: "pick them up"), grid_size=7, max_steps=120)

    def reset(self, *, seed=None, options=None):
        self.order, self.held = SHOWN[(seed or 0) % len(SHOWN)], dict.fromkeys(COLOURS, 0)
        return super().reset(seed=seed)[0], {"held": dict(self.held)}

    def _gen_grid(self, width, height):
        self.grid = Grid(width, height)
        self.grid.wall_rect(0, 0, width, height)
        self.places = []
        for colour in COLOURS:  # no two touch, so none walls another in
            self.places.append(
                self.place_obj(
                    Ball(colour),
                    reject_fn=lambda _, at: any(max(np.abs(np.subtract(at, other))) < 2 for other in self.places),
                )
            )
        self.place_agent()

    def step(self, action):
        observation, _, _, truncated, _ = super().step(action)
        if self.carrying:
            self.held[self.carrying.color], self.carrying = 1, None
            observation = self.gen_obs()
        return observation, 0.0, all(self.held.values()), truncated, {"held": dict(self.held)}


if "Room-v0" not in gymnasium.registry:  # this file is imported as a module, and as a file of demonstrators
    gymnasium.register("Room-v0", Room)


def search_the_room(env, observation):
    """It turns until it sees its ball, and then goes there."""
    room = env.unwrapped
    goal = tuple(next(room.places[thing] for thing in room.order if not room.held[COLOURS[thing]]))

    def ahead(pose):
        return pose[0] + WAYS[pose[2]][0], pose[1] + WAYS[pose[2]][1]

    def moves_from(pose):
        x, y, way = pose
        forward = [] if room.grid.get(*ahead(pose)) else [(FORWARD, (*ahead(pose), way))]
        return [*forward, (LEFT, (x, y, (way - 1) % 4)), (RIGHT, (x, y, (way + 1) % 4))]

    if not room.agent_sees(*goal):
        return RIGHT
    move = first_move((*room.agent_pos, room.agent_dir), moves_from, lambda pose: ahead(pose) == goal)
    return PICK_UP if move is None else move
