"""d3rlpy's DiscreteBC for `ablation.py`, in the peers' environment.

It trains on a store for some seconds. Then it answers each batch of frames on its input with a byte for each action.
"""

import os
import sys
import time

import d3rlpy
import h5py
import numpy as np

SHAPE, ACTIONS = (64, 64, 3), 17


def dataset_of(store):
    """Without the stumbles, which forger doesn't imitate either."""
    episodes = []
    with h5py.File(store) as file:
        for episode in file["episodes"].values():
            kept = ~episode["ignored"][:]
            images, actions = episode["images"][:-1][kept].transpose(0, 3, 1, 2), episode["actions"][:][kept, None]
            episodes.append(d3rlpy.dataset.Episode(images, actions, np.zeros(actions.shape, np.float32), True))
    buffer, discrete = d3rlpy.dataset.InfiniteBuffer(), d3rlpy.ActionSpace.DISCRETE
    return d3rlpy.dataset.ReplayBuffer(buffer, episodes=episodes, action_space=discrete, action_size=ACTIONS)


def trained(store, seconds):
    d3rlpy.seed(0)
    dataset = dataset_of(store)
    config = d3rlpy.algos.DiscreteBCConfig(observation_scaler=d3rlpy.preprocessing.PixelObservationScaler())
    agent = config.create("cpu:0")
    agent.build_with_dataset(dataset)
    stop = time.monotonic() + seconds
    while time.monotonic() < stop:
        agent.update(dataset.sample_transition_batch(config.batch_size))
    print(f"DiscreteBC made {agent.grad_step:,} updates.", flush=True)
    return agent


if __name__ == "__main__":
    answers = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # d3rlpy logs to the output
    agent = trained(sys.argv[1], float(sys.argv[2]))
    while count := sys.stdin.buffer.read(1):
        frames = np.frombuffer(sys.stdin.buffer.read(count[0] * np.prod(SHAPE)), np.uint8).reshape(-1, *SHAPE)
        answers.write(agent.predict(frames.transpose(0, 3, 1, 2).copy()).astype(np.uint8).tobytes())
