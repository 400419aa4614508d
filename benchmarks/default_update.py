"""The default update on 64x64 pictures, its operations, and what `torch_update.py` needs in order to repeat it."""

import contextlib
import tempfile
from functools import cache, partial
from pathlib import Path
from unittest import mock

import numpy as np

import forger
from forger.agent.snapshot import blank_snapshot
from forger.agent.subagents import SubAgents
from forger.algorithms.demo_buffers import load_demonstrations
from forger.algorithms.learner.graph_step import GraphStep
from forger.algorithms.learner.trainer import Trainer
from forger.algorithms.objectives.table import Loss
from forger.chains.forms import read_chain
from forger.chains.rules import load_rules
from forger.commands.settings.schemas import PretrainSettings
from forger.config.compose import compose
from forger.networks.cpu_kernels import grids, muon, ops, patches
from forger.replay.frames import FrameFile
from forger.replay.sampler import batch_shares_by_size

SETTINGS = compose(PretrainSettings, {"network": "general", "learner.weight_decay": 1.0}).settings
RATE = SETTINGS.learner.learning_rate / 4
# The multiply-adds of each kernel, from its arguments and its result. What is worked out twice counts once, and a
# square that is skipped as a repeat doesn't count.
COUNTS = {
    (muon, "step"): lambda _, gradient, *rest: muons_count(gradient, rest[-1]),
    (ops, "matmul"): lambda out, left, *_: out.size * left.shape[1],
    (ops, "matmul_by_head"): lambda out, x, *_: out.size * x.shape[1],
    (ops, "add_affine_gradients"): lambda _, x, upstream, *__: upstream.size * x.shape[1],
    (ops, "add_gradients_by_head"): lambda _, x, upstream, *__: upstream.size * x.shape[1],
    (patches, "read_and_halve"): lambda out, squares, *_: squares_count(squares, out.shape[1], 1),
    (patches, "gradients"): lambda _, squares, first, *__: squares_count(squares, len(first[1]), 2),
    (grids, "residual"): lambda out, _, __, view, ___: out.size * len(view.patch),
    (grids, "residual_gradients"): lambda _, x, __, view, *___: 2 * x.size * len(view.patch),
    (grids, "summary"): lambda _, x, __, layer: x.size * len(layer[1]),
    (grids, "summary_gradients"): lambda _, x, __, kernel, *___: 2 * x.size * kernel.shape[1],
}


def squares_count(squares, width, second_layers):
    return width * (squares.pixels.size + second_layers * 4 * len(squares.pixels) * width)


def muons_count(gradient, how):
    """For each block: its Gram matrix, four small products an iteration but for three, and the result."""
    short = min(gradient.shape)
    width = short if short % how.block else how.block
    return 2 * gradient.size * width + (4 * how.iterations - 3) * short * width**2


@cache
def demonstrations():
    rules, loss = load_rules("crafter"), Loss(SETTINGS.learner)
    with tempfile.TemporaryDirectory() as folder:
        demos = forger.read_demos(forger.record(episodes=20, workers=1, demos=f"{folder}/demos.h5"))
        chain = read_chain("crafter-diamond", rules)
        start = blank_snapshot(SETTINGS.world, SETTINGS.network, SETTINGS.control, chain, rules, demos)
        frames = FrameFile(start.inputs.layout.frame_shape, Path(tempfile.gettempdir()))
        return start, loss, frames, load_demonstrations(demos, start, loss, frames)


def trainer_and_shares():
    start, loss, _, loaded = demonstrations()
    replay = loaded.replay(subagents := SubAgents(start, list(loaded.frames_taken)))
    return Trainer(subagents, replay, loss, 0), batch_shares_by_size(replay.demos.sizes)


def updates(as_graph=False):
    """Each call draws sequences, reads and mirrors their frames, takes the step, and keeps the new memories."""
    trainer, batch_shares = trainer_and_shares()
    if as_graph:
        trainer._learner.step = GraphStep(trainer.subagents, demonstrations()[1])
    return partial(trainer.update, batch_shares, RATE, True)


def write_case(path):
    """A batch, the parameters before and after a first update on it, and the operations of its products."""
    trainer, batch_shares = trainer_and_shares()
    subagents, (group,), done = trainer.subagents, trainer.subagents.groups, []
    batch, _ = trainer._replay.sample(group, batch_shares, np.random.default_rng(0))
    before = subagents.parameters[group]

    def counted(kernel, count, *arguments):
        result = kernel(*arguments)
        done.append(count(result, *arguments))
        return result

    with contextlib.ExitStack() as stack:
        for (module, name), count in COUNTS.items():
            stack.enter_context(mock.patch.object(module, name, partial(counted, getattr(module, name), count)))
        trainer._learner.update(group, batch, RATE)
    seen = demonstrations()[0].inputs.layout.unpack(batch.states)
    arrays = {name: value for name, value in batch._asdict().items() if isinstance(value, np.ndarray)}
    arrays |= batch.sequences._asdict() | {"states": seen["observation"], "counts": seen["inventory"]}
    for when, tensors in (("before", before), ("after", subagents.parameters[group])):
        arrays |= {f"{when} {name}": tensor for name, tensor in zip(subagents.names, tensors, strict=True)}
    names = "temperature", "obedience", "huber_delta", "td_weight", "l2", "weight_decay", "max_gradient_norm"
    np.savez(
        path, **arrays, **{name: getattr(SETTINGS.learner, name) for name in names}, rate=RATE, operations=2 * sum(done)
    )
