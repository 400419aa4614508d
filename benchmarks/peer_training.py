"""Stable-Baselines3 in play, for `make bench`. It runs in the peers' environment, and prints its figure last.

peer_training.py stepping BATCH ROWS_A_STEP
peer_training.py atari GAME in_one_process|in_many BATCH ROWS_A_STEP
peer_training.py emulating GAME
peer_training.py solving TASK SETTINGS SEED MOST_SECONDS
"""

import math
import os
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
import torch
from ale_py.registration import register_v5_envs
from gymnasium.wrappers import DtypeObservation, FlattenObservation
from minigrid.wrappers import ImgObsWrapper, OneHotPartialObsWrapper
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.atari_wrappers import WarpFrame
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack, VecNormalize

ENVIRONMENTS, WARM_UP, STEPS = 8, 1024, 4096
SOLVED = 90  # of the last 100 episodes
FEATURES = 704  # under its usual convolutions, as many parameters as the general network has
ATARI_FEATURES, ROUND = 128, 4096  # as many parameters, and steps between two updates, as ours has in Atari
# Published for MiniGrid, with their numbers of environments: RL Baselines3 Zoo's, and those of rl-starter-files.
SETTINGS = {
    "zoo": (8, {"batch_size": 64, "n_epochs": 10, "ent_coef": 0.0, "learning_rate": 2.5e-4}),
    "starter": (16, {"batch_size": 256, "n_epochs": 4, "ent_coef": 0.01, "learning_rate": 1e-3}),
}


def one_hot(game):
    """With no mission, like ours. Floats, or else its buffer would round what the Zoo's settings normalise."""
    return DtypeObservation(FlattenObservation(ImgObsWrapper(OneHotPartialObsWrapper(game))), np.float32)


class Crafter(gymnasium.Env):
    """forger's compiled one, so that both pay the same for a step."""

    observation_space, action_space = gymnasium.spaces.Box(0, 255, (64, 64, 3), np.uint8), gymnasium.spaces.Discrete(17)

    def __init__(self):
        sys.path.append(str(Path(__file__).parents[1]))
        from forger.worlds.crafter.sim.world import CrafterWorld

        self.world = CrafterWorld(1000)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.world.reset(int(self.np_random.integers(2**31))).observation, {}

    def step(self, action):
        step = self.world.step(action)
        return step.observation, step.reward, step.terminal, bool(step.ending) and not step.terminal, {}


def stepping(batch, rows_a_step):
    """DQN's steps a second, once it is under way."""
    updates = ENVIRONMENTS * int(rows_a_step) / int(batch)  # for each step of all its environments
    agent = DQN(
        "CnnPolicy",
        make_vec_env(Crafter, ENVIRONMENTS, seed=0),
        buffer_size=WARM_UP + STEPS,
        batch_size=int(batch),
        train_freq=math.ceil(1 / updates),
        gradient_steps=math.ceil(updates),
        exploration_initial_eps=0.05,
        policy_kwargs={"features_extractor_kwargs": {"features_dim": FEATURES}},
        device="cpu",
    ).learn(WARM_UP)
    started = time.perf_counter()
    agent.learn(STEPS, reset_num_timesteps=False)
    return STEPS / (time.perf_counter() - started)


def stock(game):
    """ale-py registers nothing under the older Gymnasium that d3rlpy pins, and each process must do it once."""
    if game not in gymnasium.registry:
        register_v5_envs()
    return gymnasium.make(game)


def atari(game, how, batch, rows_a_step):
    """PPO's steps a second, on its usual four grey frames of 84 x 84."""
    count, vector = (32, DummyVecEnv) if how == "in_one_process" else (ENVIRONMENTS, SubprocVecEnv)
    games = make_vec_env(lambda: WarpFrame(stock(game)), count, seed=0, vec_env_cls=vector)
    agent = PPO(
        "CnnPolicy",
        VecFrameStack(games, 4),
        n_steps=ROUND // count,
        batch_size=int(batch),
        n_epochs=int(rows_a_step),
        policy_kwargs={"features_extractor_kwargs": {"features_dim": ATARI_FEATURES}},
        device="cpu",
    ).learn(ROUND)
    started = time.perf_counter()
    agent.learn(3 * ROUND, reset_num_timesteps=False)
    return 3 * ROUND / (time.perf_counter() - started)


def emulating(game):
    """The stock game's steps a second, with random actions and nothing else to do."""
    env = stock(game)
    env.reset(seed=0)
    actions, started = np.random.default_rng(0).integers(env.action_space.n, size=5 * ROUND), time.perf_counter()
    for action in actions.tolist():
        if any(env.step(action)[2:4]):
            env.reset()
    return len(actions) / (time.perf_counter() - started)


def solving(task, settings, seed, most_seconds):
    """Whether PPO came to solve it in time. The caller has the clock."""
    torch.set_num_threads(1)  # its small network is slower on more
    count, keys = SETTINGS[settings]
    games = make_vec_env(task, count, int(seed), wrapper_class=one_hot)
    games = VecNormalize(games) if settings == "zoo" else games
    agent = PPO("MlpPolicy", games, n_steps=128, seed=int(seed), device="cpu", **keys)
    end = time.monotonic() + float(most_seconds)

    def wins():
        return sum(episode["r"] > 0 for episode in agent.ep_info_buffer)

    agent.learn(10**9, lambda *_: wins() < SOLVED and time.monotonic() < end)
    print(f"{task}, {settings}: {wins()} wins in 100 after {agent.num_timesteps:,} steps", file=sys.stderr)
    return float(wins() >= SOLVED)


if __name__ == "__main__":
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    print({part.__name__: part for part in (stepping, atari, emulating, solving)}[sys.argv[1]](*sys.argv[2:]))
