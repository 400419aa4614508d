"""Scripted demonstrators and milestones for the suite's worlds, which come from MiniGrid and Gymnasium."""

from collections import deque

import gymnasium
from minigrid.utils.baby_ai_bot import BabyAIBot
from minigrid.wrappers import RGBImgPartialObsWrapper

LEFT, RIGHT, FORWARD = 0, 1, 2
WAYS = [(1, 0), (0, 1), (-1, 0), (0, -1)]


class Milestones(gymnasium.Wrapper):
    """`info["held"]` says whether a key has been picked up, every lock opened, and the `prize` won."""

    def __init__(self, level, prize):
        super().__init__(gymnasium.make(level))
        self._prize = prize

    def reset(self, *, seed=None, options=None):
        self._held = {"key": 0, "door": 0, self._prize: 0}
        return self.env.reset(seed=seed)[0], {"held": dict(self._held)}

    def step(self, action):
        observation, reward, terminated, truncated, _ = self.env.step(action)
        game, held = self.unwrapped, self._held
        held["key"] |= bool(game.carrying and game.carrying.type == "key")
        held["door"] |= not any(getattr(cell, "is_locked", False) for cell in game.grid.grid)
        held[self._prize] |= reward > 0
        return observation, reward, terminated, truncated, {"held": dict(held)}


if "Milestones-v0" not in gymnasium.registry:  # this file is imported as a module, and as a file of demonstrators
    gymnasium.register("Milestones-v0", lambda level, prize: Milestones(level, prize))
    gymnasium.register("Pictures-v0", lambda level: RGBImgPartialObsWrapper(gymnasium.make(level)))


class Bot:
    """BabyAI's own, which explores and knows only what it has seen."""

    _bot = None

    def __call__(self, env, observation, last_action):
        self._bot = self._bot or BabyAIBot(env)
        return int(self._bot.replan(last_action))


def first_move(game, has_arrived):
    """Of a shortest walk over empty cells, until `has_arrived(x, y, way)`."""
    queue, seen = deque([(*game.agent_pos, game.agent_dir, [])]), set()
    while queue:
        x, y, way, moves = queue.popleft()
        if has_arrived(x, y, way):
            return [*moves, FORWARD][0]
        if (x, y, way) not in seen:
            seen.add((x, y, way))
            ahead = x + WAYS[way][0], y + WAYS[way][1]
            if not (cell := game.grid.get(*ahead)) or cell.type == "goal":
                queue.append((*ahead, way, [*moves, FORWARD]))
            queue += [(x, y, (way + 1) % 4, [*moves, RIGHT]), (x, y, (way - 1) % 4, [*moves, LEFT])]
    return LEFT


def to_the_goal(env, observation):
    game = env.unwrapped
    return first_move(game, lambda x, y, _: getattr(game.grid.get(x, y), "type", "") == "goal")


class CueReader:
    """Goes back until the cue is in view, and then to the object that matches it."""

    _has_seen = False

    def __call__(self, env, observation):
        game = env.unwrapped
        cue = 1, game.height // 2 - 1
        self._has_seen |= bool(game.agent_sees(*cue))
        if not self._has_seen:
            return first_move(game, lambda x, y, way: (x, y, way) == (1, cue[1] + 1, 2))
        return first_move(game, lambda x, y, _: (x, y) == tuple(game.success_pos))


def balance(env, observation):
    position, speed, angle, spin = observation
    return int(0.02 * position + 0.1 * speed + angle + 0.5 * spin > 0)


def swing(env, observation):
    return 2 if observation[5] > 0 else 0


def rock(env, observation):
    return 2 if observation[1] > 0 else 0
