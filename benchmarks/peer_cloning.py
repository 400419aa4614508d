"""d3rlpy's DiscreteBC for `ablation.py`, in the peers' environment.

It trains on the `features` and `actions` of an npz file. Then it answers each row of features on its input with logits.
"""

import os
import sys

import d3rlpy
import numpy as np
import torch

ACTIONS, UPDATES = 7, 3000


def trained(features, actions):
    d3rlpy.seed(0)
    episode = d3rlpy.dataset.Episode(features, actions[:, None], np.zeros((len(actions), 1), np.float32), True)
    buffer, discrete = d3rlpy.dataset.InfiniteBuffer(), d3rlpy.ActionSpace.DISCRETE
    dataset = d3rlpy.dataset.ReplayBuffer(buffer, episodes=[episode], action_space=discrete, action_size=ACTIONS)
    config = d3rlpy.algos.DiscreteBCConfig()
    agent = config.create("cpu:0")
    agent.build_with_dataset(dataset)
    for _ in range(UPDATES):
        agent.update(dataset.sample_transition_batch(config.batch_size))
    return agent.impl.modules.imitator


if __name__ == "__main__":
    answers = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # d3rlpy logs to the output
    data = dict(np.load(sys.argv[1]))
    policy = trained(**data)
    with torch.no_grad():
        while row := sys.stdin.buffer.read(data["features"][0].nbytes):
            answers.write(policy(torch.frombuffer(bytearray(row), dtype=torch.float32)[None]).logits.numpy().tobytes())
