"""forger's side of `make bench`: updates through the trainer that pretraining uses, and actions through `Agent.act`."""

import sys
import tempfile
from dataclasses import replace
from functools import cache, partial
from itertools import cycle
from pathlib import Path

import default_update
import numpy as np
from timing import serve

import forger
from forger.agent.agent import Agent
from forger.agent.snapshot import Snapshot
from forger.agent.subagents import SubAgents
from forger.algorithms.learner.trainer import Trainer
from forger.algorithms.objectives.table import Loss
from forger.chains.chain import FLAT
from forger.chains.rules import NO_RULES
from forger.commands.settings.schemas import PretrainSettings
from forger.config.compose import compose
from forger.io import process
from forger.networks.backend import tf
from forger.replay.buffer import Buffer
from forger.replay.frames import FrameFile
from forger.replay.sampler import BatchShare, Replay
from forger.replay.transitions import make_transitions
from forger.worlds import world_kind

EPISODES, ACTIONS = 50, 10
# d3rlpy's Double DQN has no noise, no n-step return and no L2 term.
PLAIN = {"network.noisy": False, "learner.n_step": 1, "learner.l2": 0}
rng = np.random.default_rng(0)


def blank_agent(keys):
    settings = compose(
        PretrainSettings, {"world": "minerl", "network": "minerl_dqfd", "learner": "paper"} | keys
    ).settings
    return settings, SubAgents(Snapshot(settings.world, settings.network, settings.control, (), NO_RULES), [FLAT])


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
    demos = Buffer(np.concatenate(parts), [FLAT], learner.priority_exponent, learner)
    demos.add(FLAT, np.arange(len(demos.transitions)))
    replay = Replay(demos, frames, subagents.export().inputs, learner)
    return partial(
        Trainer(subagents, replay, Loss(learner), 0).update, {FLAT: BatchShare(1)}, learner.learning_rate, True
    )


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
    process.take_over()  # as the command line does
    default_update.write_case(sys.argv[1])
    serve(
        {
            "default_update": default_update.updates,
            "default_update_in_xla": partial(default_update.updates, as_graph=True),
            "plain_update": partial(updates, PLAIN),
            "plain_act": partial(acts, PLAIN),
            "dqfd_update": partial(updates, {}),
            "dqfd_act": partial(acts, {}),
            "tf1_update": partial(updates, {"network": "tf1_minerl_dqfd"}),
            "numpy_matmul": partial(matmul, np.matmul),
            "tensorflow_matmul": partial(matmul, tf.matmul, tf.constant),
        }
    )
