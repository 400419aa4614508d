from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import blank_weights, q_values

from forger.agent.subagents import SubAgents
from forger.algorithms.learner.graph_step import GraphStep
from forger.algorithms.learner.optimiser import learning_rate
from forger.algorithms.learner.updates import Learner
from forger.algorithms.objectives.ppo import PPO
from forger.algorithms.objectives.protocol import Losses, Values
from forger.algorithms.objectives.table import Loss
from forger.algorithms.settings import LearnerSettings, OnlineSettings
from forger.errors import ForgerError
from forger.networks import compiled
from forger.networks.backend import tf
from forger.networks.layers import Dense, Noise, Outputs
from forger.networks.parameters import holding
from forger.replay.sampler import Batch

THIRTEEN = [f"item{number}" for number in range(13)]


def random_batch(rows, head=0, seed=0):
    rng = np.random.default_rng(seed)
    states, ones = rng.integers(256, size=(3, rows, 64, 64, 3), dtype=np.uint8), np.ones((2, rows), np.float32)
    actions = rng.integers(17, size=rows, dtype=np.int32)
    heads = np.full(rows, head, np.int32)
    return Batch(states[0], heads, actions, actions, ones[0], ones[0], states[1:], ones, 0 * ones, *0 * ones)


# A table for a network: a state is its row number.
TABLE = SimpleNamespace(
    apply=lambda parameters, states, *_: Outputs(None, None, None, q=tf.gather(parameters[0], states)),
    state_shape=(),
    names=["table", "conv0.bias"],
)


@pytest.mark.parametrize("play_loss", [None, "dqfd", "ppo"])
def test_the_whole_loss_by_hand(play_loss):
    settings = LearnerSettings(margin_loss="hinge", margin=0.4, huber_delta=0.4, l2=0.01, margin_priority=False)
    online = [tf.constant([[1.0, 0.9], [0.0, 2.0], [3.0, 0.0]]), tf.constant([100.0])]
    target = [tf.constant([[50.0, 50.0], [50.0, 0.4], [1.0, 50.0]])]
    batch = Batch(
        states=tf.constant([0, 0]),
        heads=tf.constant([0, 0]),
        actions=tf.constant([0, 1]),
        labels=tf.constant([0, 1]),
        expert=tf.constant([1.0, 0.0]),
        weights=tf.constant([1.0, 0.5]),
        next_states=tf.constant([[1, 1], [2, 2]]),
        rewards=tf.constant([[1.0, 0.0], [1.5, 0.0]]),
        discounts=tf.constant([[0.5, 0.0], [0.5, 0.0]]),
        from_agent=tf.constant([0.0, 1.0]),
        disobedient=tf.zeros(2),
        columns={
            "behaviour_probability": tf.constant([0.9, 0.25]),
            "scale": tf.constant([0.0, 1.0]),
            "return": tf.constant([50.0, 1.2]),
            "advantage": tf.constant([50.0, 2.0]),
            "value_unit": tf.constant([0.0, 0.5]),
            "temperature": tf.constant([0.0, 0.1 / np.log(3)], tf.float32),
        },
    )
    play = play_loss and OnlineSettings(
        loss=play_loss, temperature=1, value_weight=2, self_imitation=0, double_q=True, action_gap=0
    )
    step = object.__new__(GraphStep)  # with nothing compiled
    vars(step).update(_settings=settings, _subagents=TABLE, _loss=Loss(settings, play))
    total, report = step.loss(online, target, batch, [0] * 3)
    # Row 0: targets 1.2 and 2.0, so Huber 0.02 + 0.32, and a hinge of 0.3.
    # Row 1: targets 0, so Huber 0.28 twice, at half weight, and no hinge since it is no demonstration.
    # Its action's probability is still 1 in 4, so the policy loss is -2. Its value is 0.2 short, which costs 0.04.
    # Those two take the place of its TD losses.
    from_play, priority = (-2 + 2 * 0.04, 2 * 0.75) if play_loss == "ppo" else (0.56, 0.9)
    squares = 1 + 0.81 + 4 + 9  # a convolution's bias is left out
    assert float(total) == pytest.approx((0.34 + 0.3 + 0.5 * from_play) / 2 + 0.01 * squares, abs=1e-5)
    assert report.errors.numpy() == pytest.approx([0.2, priority], abs=1e-5)
    logged = {name: np.nanmean(values) for name, values in report.metrics.items()}
    expected = {"loss": float(total) - 0.01 * squares, "td_loss": 0.45, "margin_loss": 0.3, "agreement": 1, "q": 0.95}
    if play_loss == "ppo":
        entropy = np.log(4) - 0.75 * np.log(3)
        expected |= {"td_loss": 0.34, "policy_loss": -2, "value_loss": 0.04, "entropy": entropy}
        expected |= {"kl": 0, "clip_fraction": 0}
    assert logged == pytest.approx(expected, abs=1e-5)


def test_ppo_logs_how_far_the_policy_has_moved():
    q, rows = tf.zeros((3, 2)), tf.ones(3)  # every action has a probability of a half
    columns = dict.fromkeys(PPO.columns, rows) | {"behaviour_probability": tf.constant([0.25, 0.5, 0.0])}
    batch = Batch(None, None, tf.zeros(3, tf.int32), None, 0 * rows, rows, None, None, None, rows, None, columns)
    PPO(LearnerSettings(), OnlineSettings()).add_to(
        losses := Losses(errors=rows), Values(SimpleNamespace(q=q), 0, 0), batch
    )
    assert losses.metrics["kl"].numpy() == pytest.approx([1 - np.log(2), 0, np.nan], abs=1e-6, nan_ok=True)
    assert losses.metrics["clip_fraction"].numpy() == pytest.approx([1, 0, np.nan], nan_ok=True)


def train_and_play(items, shared):
    rng, subagents = np.random.default_rng(0), SubAgents(blank_weights(shared=shared), items)
    learner = Learner(subagents, Loss(LearnerSettings(target_every=2)), rng)
    for number, item in enumerate(items):
        group = next(group for group in subagents.groups if item in group)
        learner.update(group, random_batch(3 if shared and number % 2 else 2, group.index(item)), 1e-3 * number)
        subagents.load(subagents.export())
        states = random_batch(rows := (0, 3, 4, 35)[number % 4]).states
        assert q_values(subagents, item, states, rng if number % 2 else None).shape == (rows, 17)


@pytest.mark.parametrize("shared", [True, False])
def test_thirteen_items_are_traced_once(shared, traces):
    train_and_play(THIRTEEN, shared)
    assert traces == ["_step", "_q"]


def test_that_count_rises_when_a_shape_varies(traces, monkeypatch):
    """With no signature to hold the shapes, each size of batch is another trace."""

    def unbound(self, function, signature, key):
        traced = tf.function(function, autograph=False)
        self.run = lambda flat: traced(*tf.nest.pack_sequence_as(signature, flat))

    monkeypatch.setattr(compiled.Compiled, "__init__", unbound)
    monkeypatch.setattr(compiled.Compiled, "__call__", lambda self, *flat: self.run(flat))
    train_and_play(THIRTEEN[:4], shared=True)
    assert (traces.count("_q"), traces.count("_step")) == (2, 2)


def test_noise_is_fresh_on_every_call_and_row_and_can_be_turned_off():
    subagents, rng = SubAgents(blank_weights(noisy=True), ["wood"]), np.random.default_rng(0)
    states = np.zeros((2, 64, 64, 3), np.uint8)
    noisy = np.concatenate([q_values(subagents, "wood", states, rng) for _ in range(2)])
    quiet = np.concatenate([q_values(subagents, "wood", states) for _ in range(2)])
    assert (len(np.unique(noisy, axis=0)), len(np.unique(quiet, axis=0))) == (4, 1)


def test_a_noisy_layer_has_the_spread_of_a_noisy_weight_matrix():
    layer = Dense("noisy", 2, 1, np.random.default_rng(0), noisy=True)
    values = map(tf.constant, ([[1.0], [1.0]], [0.5], [[1.0], [2.0]], [3.0]))
    with holding(layer.trainable_variables, [*values]):
        y = layer(tf.ones((100_000, 2)), noise=Noise(tf.constant([1, 2]), tf.ones(()))).numpy()
    spread = np.sqrt(2 / np.pi)  # the variance of sign(z) sqrt(|z|)
    assert y.mean() == pytest.approx(2.5, abs=0.03)
    assert y.var() == pytest.approx(spread * (spread * (1 + 4) + 9), rel=0.02)


@pytest.fixture(scope="module")
def pair():
    subagents = SubAgents(blank_weights(), ["wood", "stone"])
    return subagents, Learner(subagents, Loss(LearnerSettings(target_every=5)), np.random.default_rng(0))


def test_updates_fit_both_the_reward_and_the_demonstrated_action(pair):
    subagents, learner = pair
    batch = random_batch(4)
    for _ in range(400):
        learner.update(("wood", "stone"), batch, 3e-3)
    q = q_values(subagents, "wood", batch.states)
    assert q.argmax(axis=1).tolist() == batch.actions.tolist()
    assert q.max(axis=1) == pytest.approx(1, abs=0.15)


def test_training_one_item_alone_leaves_the_others_as_they_were(pair):
    subagents, learner = pair
    batch = random_batch(4, head=1, seed=1)
    wood, stone = (q_values(subagents, item, batch.states) for item in ("wood", "stone"))
    learner.update(("wood", "stone"), batch, 1e-2, frozen={"wood"})
    assert np.array_equal(q_values(subagents, "wood", batch.states), wood)
    assert not np.allclose(q_values(subagents, "stone", batch.states), stone)


def test_the_target_network_stands_still_between_copies():
    subagents = SubAgents(blank_weights(), ["wood"])
    learner, seen = Learner(subagents, Loss(LearnerSettings(target_every=3)), np.random.default_rng(0)), []
    for _ in range(7):
        seen.append(subagents.parameters["wood",])
        learner.update(("wood",), random_batch(2), 1e-3)
        assert learner._training["wood",].target is seen[(len(seen) - 1) // 3 * 3]
    poisoned = random_batch(2)._replace(rewards=np.full((2, 2), np.nan, np.float32))
    with pytest.raises(ForgerError, match="stopped being finite"):
        learner.update(("wood",), poisoned, 1e-3)
    assert subagents.parameters["wood",] is seen[-1]  # the last whose loss was seen to be finite


def test_the_learning_rate_warms_up_and_decays():
    settings = LearnerSettings(learning_rate=2.0)
    assert [learning_rate(settings, progress) for progress in (0.01, 0.5, 1)] == pytest.approx([1, 1, 0])
    assert learning_rate(replace(settings, cosine_decay=False), 0.9) == 2.0
