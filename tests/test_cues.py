"""Two observations that differ in the store differ to the network."""

import numpy as np
import pytest

from forger.agent.snapshot import blank_snapshot
from forger.agent.subagents import SubAgents
from forger.chains.rules import NO_RULES
from forger.config.sections import ControlSettings, NetworkSettings, WorldSettings
from forger.demos.layout import Layout
from forger.demos.trajectory import Trajectory
from forger.networks.backend import tf
from forger.replay.preprocess import join
from forger.worlds import encoders
from forger.worlds.resizing import resized


def weights_for(observations, world=None, **network):
    layout, steps = Layout.like(observations[0], "ab"), len(observations) - 1
    world = WorldSettings("custom", layout=layout.to_json(), **world or {})
    demo = Trajectory("", layout.pack(observations, (steps + 1,)), {}, np.zeros(steps, int), np.zeros(steps))
    settings = NetworkSettings("general", hidden=16, channels=8, memory=False, **network)
    weights = blank_snapshot(world, settings, ControlSettings(), (), NO_RULES, [demo])
    return weights, np.array([*encoders.frames_of(demo, weights.inputs.start())])


def changed(base, place, value):
    pair = np.array([base, base])
    pair[(1, *place)] = value
    return pair


DEPTH = np.r_[np.full((1, 16), 1000), np.ones((15, 16))].astype("f4")
RGBD = np.dstack([np.zeros((16, 16, 3)), np.tile(np.linspace(400.5, 4000, 16), (16, 1))]).astype("f4")
PAIRS = {
    "a near box under a far sky": changed(DEPTH, (8, 8), 0.5),
    "colour beside millimetres": changed(RGBD, (8, 8, 1), 1),
    "channels first": changed(RGBD.transpose(2, 0, 1), (1, 8, 8), 1),
    "tiny units": changed(np.full(3, 1e-9, "f4"), (1,), 2e-9),
    "a small step beside a huge outlier": np.array([[0.5], [0.501], [0.5], [1e12]], "f4"),
    "the corner past the last whole patch": changed(np.full((17, 19, 3), 200, "u1"), (16, 18), 0),
    "one pixel of a large screen": changed(np.full((240, 320, 3), 200, "u1"), (239, 319), 0),
}


@pytest.mark.parametrize("name", PAIRS)
def test_a_cue_reaches_the_q_values(name):
    weights, frames = weights_for(PAIRS[name])
    q, _ = SubAgents(weights, ["reward"]).step(["reward"] * 2, frames[:2], [()] * 2)
    assert np.abs(q[0] - q[1]).max() > 1e-6


@pytest.mark.parametrize(("shape", "late"), [((5, 5), 40), ((3,), 0.5), ((3,), 9), ((16, 16), 0.25)])
def test_a_value_that_shows_once_and_late_is_read(shape, late, monkeypatch):
    monkeypatch.setattr(encoders, "_SAMPLE_FRAMES", 8)
    observations = np.zeros((100, *shape), "f4")
    observations.reshape(100, -1)[:, 0] = np.arange(100) % 2
    observations.reshape(100, -1)[77, 1] = late
    weights, frames = weights_for(observations)
    q, _ = SubAgents(weights, ["reward"]).step(["reward"] * 2, frames[[75, 77]], [()] * 2)
    assert np.abs(q[0] - q[1]).max() > 1e-6


@pytest.mark.parametrize(("size", "shape"), [(96, (72, 96, 3)), (32, (24, 32, 3)), (None, (240, 320, 3))])
def test_a_large_picture_is_shrunk_to_the_size_asked_for(size, shape):
    _, frames = weights_for(np.full((2, 3, 240, 320), 99, "u1"), picture_size=size)
    assert frames.shape[1:] == shape and (frames == 99).all()


def test_resizing_takes_means_and_leaves_no_pixel_out():
    line = np.array([0, 10, 20, 60, 100], "u1").reshape(1, 5, 1)
    assert resized(line, 1, 2).ravel().tolist() == [10, 80]
    assert resized(line, 2, 6)[1].ravel().tolist() == [0, 10, 20, 20, 60, 100]


def test_stacked_and_mirrored_floats_mean_the_same_on_both_backends():
    pictures = np.random.default_rng(0).normal(size=(2, 34, 21, 2)).astype("f4")
    world = {"frame_stack": 2, "symmetries": [{"axis": 1, "swap": ["a", "b"]}]}
    weights, frames = weights_for(np.concatenate([pictures, pictures[:, :, ::-1]]), world)
    subagents, states = SubAgents(weights, ["reward"]), join(frames.reshape(2, 2, *frames.shape[1:]))
    parameters = [*map(tf.constant, subagents.parameters["reward",])]
    in_tensorflow = subagents.apply(parameters, tf.constant(states), tf.zeros(2, tf.int32), None, None).q
    assert subagents.step(["reward"] * 2, states, [()] * 2)[0] == pytest.approx(in_tensorflow.numpy(), abs=1e-4)
    weights.inputs.mirrors[0].flip(states, np.array([0]))
    assert np.array_equal(states[0], states[1])
