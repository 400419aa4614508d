"""The peers' side of `make bench`. It runs in their own environment, on the networks of `own_cases.py`."""

import os
import sys
from functools import partial

import d3rlpy
import gymnasium
import numpy as np
import torch
import torch_update
from stable_baselines3 import DQN
from stable_baselines3.common.logger import Logger
from timing import serve

SHAPE, ACTIONS, BATCH, HIDDEN = (6, 64, 64), 10, 32, 1024
EPISODES, STEPS = 20, 500
rng = np.random.default_rng(0)


def frames(count):
    return rng.integers(256, size=(count, *SHAPE), dtype=np.uint8)


def d3rlpy_agent():
    dataset = d3rlpy.dataset.MDPDataset(
        frames(EPISODES * STEPS),
        rng.integers(ACTIONS, size=EPISODES * STEPS),
        rng.random(EPISODES * STEPS),
        np.arange(1, EPISODES * STEPS + 1) % STEPS == 0,
    )
    agent = d3rlpy.algos.DoubleDQNConfig(
        batch_size=BATCH,
        encoder_factory=d3rlpy.models.PixelEncoderFactory(feature_size=HIDDEN),
        observation_scaler=d3rlpy.preprocessing.PixelObservationScaler(),
    ).create("cpu:0")
    agent.build_with_dataset(dataset)
    return agent, dataset


def d3rlpy_update():
    agent, dataset = d3rlpy_agent()
    return lambda: agent.update(dataset.sample_transition_batch(BATCH))


def d3rlpy_act():
    (agent, _), state = d3rlpy_agent(), frames(1)
    return lambda: agent.predict(state)


class Noise(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(0, 255, SHAPE, np.uint8), gymnasium.spaces.Discrete(ACTIONS)


def sb3_agent():
    network = {"features_extractor_kwargs": {"features_dim": HIDDEN}, "net_arch": []}
    agent = DQN("CnnPolicy", Noise(), buffer_size=EPISODES * STEPS, policy_kwargs=network, device="cpu")
    agent.set_logger(Logger(None, []))
    for _ in range(EPISODES * STEPS):
        state = frames(1)
        agent.replay_buffer.add(state, state, rng.integers(ACTIONS, size=1), rng.random(1), np.zeros(1), [{}])
    return agent


def sb3_update():
    agent = sb3_agent()
    return lambda: agent.train(1, BATCH)


def sb3_act():
    agent, state = sb3_agent(), frames(1)[0]
    return lambda: agent.predict(state, deterministic=True)


def torch_matmul():
    matrix = torch.rand(2048, 2048)
    return lambda: matrix @ matrix


if __name__ == "__main__":
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    torch.set_flush_denormal(True)  # as ours does
    cases = {case.__name__: case for case in (d3rlpy_update, d3rlpy_act, sb3_update, sb3_act, torch_matmul)}
    for name, compiled in (("torch_eager_update", False), ("torch_compiled_update", True)):
        cases[name] = partial(torch_update.updates, sys.argv[1], compiled)
    serve(cases)
