"""forger's side of `make bench`: updates through the trainer that pretraining uses, and actions through `Agent.act`."""

import tempfile
from dataclasses import replace
from functools import cache, partial
from itertools import cycle
from pathlib import Path

import numpy as np
from timing import serve

import forger
from forger.agents.agent import Agent
from forger.agents.backend import tf
from forger.agents.frames import FrameFile
from forger.agents.replay import Buffer, Portion, Replay
from forger.agents.subagents import SubAgents
from forger.agents.trainer import Trainer
from forger.agents.transitions import make_transitions
from forger.agents.weights import Weights
from forger.chains.chain import FLAT
from forger.chains.rules import NO_RULES
from forger.config import compose
from forger.settings import PretrainSettings
from forger.worlds import world_kind

EPISODES, ACTIONS = 50, 10
# d3rlpy's Double DQN has no noise, no n-step return and no L2 term.
PLAIN = {"network.noisy": False, "learner.n_step": 1, "learner.l2": 0}
rng = np.random.default_rng(0)


def blank_agent(keys):
    settings = compose(PretrainSettings, {"world": "minerl"} | keys)
    return settings, SubAgents(Weights(settings.world, settings.network, settings.control, (), NO_RULES), [FLAT])


@cache
def episodes():
    """Crafter play, since the time depends on how many units a batch leaves at zero. Its frames are MineRL's size."""
    with tempfile.TemporaryDirectory() as folder:
        demos = forger.read_demos(forger.record(episodes=EPISODES, workers=1, demos=f"{folder}/demos.h5"))
        return [(demo.images[:], demo.actions % ACTIONS, demo.rewards) for demo in demos]


def updates(keys):
    """Each call is one update: a prioritised draw, reading its frames, the step, and new priorities."""
    (settings, subagents), kind = blank_agent(keys), world_kind("minerl")
    learner, frames, parts = settings.learner, FrameFile(kind.frame_shape, Path(tempfile.gettempdir())), []
    preprocessing = subagents.export().preprocessing
    for images, actions, rewards in episodes():
        parts.append(make_transitions(actions, rewards, True, preprocessing, learner.gamma, learner.n_step))
        parts[-1]["frames"] += (row := frames.reserve(len(images)))
        frames.write(row, images)
    replay = Replay({FLAT: Buffer.of_demonstrations(np.concatenate(parts), learner)}, frames, kind, learner)
    return partial(next, Trainer(subagents, replay, 0).train({FLAT: Portion(1)}, [learner.learning_rate] * 10**6))


def acts(keys):
    """Each call stacks a new frame, runs the network and gives Minecraft's action: none is a held one."""
    weights = blank_agent(keys | {"world.frame_skip": 1})[1].export()
    agent = Agent(replace(weights, control=replace(weights.control, temperature=0.0)))
    images = cycle(episodes()[0][0])
    return lambda: agent.act(next(images))


def matmul(multiply, wrap=np.asarray):
    matrix = wrap(rng.random((2048, 2048), np.float32))
    return lambda: multiply(matrix, matrix)


if __name__ == "__main__":
    serve(
        {
            "plain_update": partial(updates, PLAIN),
            "plain_act": partial(acts, PLAIN),
            "dqfd_update": partial(updates, {}),
            "dqfd_act": partial(acts, {}),
            "tf1_update": partial(updates, {"network": "tf1_minerl_dqfd"}),
            "numpy_matmul": partial(matmul, np.matmul),
            "tensorflow_matmul": partial(matmul, tf.matmul, tf.constant),
        }
    )
