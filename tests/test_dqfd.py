"""Forging by Q-learning: its schedule, its rewards, its clock and its loss."""

import math
from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from helpers import blank_weights, chain_of, collected
from test_forge import Script

import forger
from forger.agent.adaptive import AdaptiveController
from forger.agent.storage import read_weights
from forger.algorithms.experience import to_experience
from forger.algorithms.learner.trainer import Trainer
from forger.algorithms.losses import in_own_units, self_imitation_loss, tf
from forger.algorithms.objectives.cloning import Cloning
from forger.algorithms.objectives.dqfd import DQfD
from forger.algorithms.objectives.protocol import Losses, Values
from forger.algorithms.resources import capacity_of
from forger.algorithms.rewards import PseudoReward
from forger.algorithms.schedule import Progress, Round, Schedule
from forger.algorithms.settings import ForgeStage, LearnerSettings, OnlineSettings
from forger.config.sections import WorldSettings
from forger.evaluation.validation import Validation
from forger.networks.layers import Outputs
from forger.replay.agent_buffers import AgentBuffers, Experience
from forger.replay.buffer import Buffer
from forger.replay.frames import FrameFile
from forger.replay.preprocess import Preprocessing
from forger.replay.sampler import Batch, BatchShare, Replay
from forger.replay.transitions import make_transitions, transition_type
from forger.rollout.collect import Assignment
from forger.rollout.outcome import Attempt, Outcome


def pace_of(steps, first_length=400, minutes=None, **online):
    objective = DQfD(LearnerSettings(), OnlineSettings(**{"capacity": 10**6, "saved_starts": False} | online))
    return Schedule(ForgeStage(steps, minutes), objective, 1, first_length)


@pytest.mark.parametrize(
    ("steps", "length", "first"),
    [(200_000, 400, Round(10, 20_000)), (3_500_000, 400, Round(64, 54_687)), (1000, 10_000, Round(1, 1000))],
)
def test_a_round_is_a_fiftieth_of_the_budget_and_cannot_pass_it(steps, length, first):
    assert pace_of(steps, length).next_round(Progress()) == first


def test_the_pace_follows_the_episodes_so_far_unless_it_is_given():
    at = Progress(episodes=100, steps=10_000, spent=0.05)
    assert pace_of(200_000).next_round(at).environments == pace_of(None, minutes=5).next_round(at).environments == 40
    assert pace_of(200_000, capacity=1000).next_round(at).environments == 10
    assert pace_of(200_000).forget_over(at) == 500  # a quarter of 2,000 episodes
    given = pace_of(200_000, round=3, forget_over=7, updates_per_step=0.5)
    assert (given.next_round(at), given.forget_over(at), given.updates_per_step(at)) == (Round(3), 7, 0.5)


def test_a_round_from_saved_starts_is_short_however_long_a_game_is():
    rounds = [pace_of(steps, 9000, saved_starts=True).next_round(Progress()) for steps in (10**7, 16_000, None)]
    assert rounds == [Round(32, 128), Round(32, 10), Round(32, 128)]
    assert pace_of(10**7, 9000, saved_starts=True, round=4).next_round(Progress()) == Round(4, 1024)


def test_the_buffers_hold_a_small_budget_whole_and_a_large_one_as_far_as_2_gib_go():
    objective, weights = DQfD(None, OnlineSettings(saved_starts=False)), blank_weights()
    assert [capacity_of(objective, weights, steps) for steps in (10_000, 50_000, 200_000)] == [11_000, 36_000, 80_000]
    assert capacity_of(objective, weights, 10**7) * 12_288 == pytest.approx(2 * 2**30, rel=0.05)


def test_a_visit_lasts_until_its_success():
    stuck, death = [Attempt("stone")] * 10, Attempt("iron")
    attempts = [*stuck, Attempt("drink", succeeded=True), Attempt("stone", succeeded=True), death, Attempt("iron")]
    assert Outcome(0, attempts=attempts).visits == Counter(stone=1, drink=1, iron=1)


@pytest.mark.parametrize("net", [True, False])
def test_spending_an_item_and_gaining_it_back_earns_nothing(net):
    for walk in np.random.default_rng(0).integers(-1, 2, (50, 100)):
        levels = np.abs(np.cumsum([0, *walk]))
        assert PseudoReward("stone", net).pay({"stone": levels}).sum() <= levels.max()
    assert PseudoReward("stone", net).pay({"stone": np.arange(101) % 2}).sum() == (0 if net else 1)


def test_nor_does_it_renew_the_controllers_patience(crafter_rules):
    controller = AdaptiveController(chain_of("wood:5", crafter_rules), crafter_rules, WorldSettings(gather_patience=6))
    assert any(controller.decide(Counter(wood=frame % 2)).interrupts for frame in range(10))


def experience_of(steps, most_steps=math.inf):
    weights = replace(blank_weights("wood:5", WorldSettings(gather_patience=3)), items={"wood": {}})
    objective, paying = DQfD(LearnerSettings(), OnlineSettings()), {"wood": PseudoReward("wood")}
    finish = partial(to_experience, objective, paying, weights.preprocessing)
    assignment = Assignment(["wood"], finish, weights.preprocessing, most_steps=most_steps)
    return [one.transitions for one in collected(weights, Script(steps), assignment)]


def test_nor_does_it_pay_again_after_a_give_up():
    rollouts = experience_of([*(({"wood": frame % 2}, None) for frame in range(20)), ({}, "time limit")])
    assert len(rollouts) > 2 and sum(rows["rewards"][:, 0].sum() for rows in rollouts) == 1


def test_an_episode_that_the_budget_cuts_off_is_not_terminal():
    (rows,) = experience_of([({}, None)] * 9, most_steps=2)
    assert len(rows) == 2 and rows["discounts"][-1, 0] > 0


def test_advantages_are_taken_in_their_own_units():
    for scale in (1.0, 100.0):
        advantages = in_own_units(scale * tf.constant([-1.0, 3.0, 8.0]), tf.constant([1.0, 1.0, 0.0]))
        assert advantages.numpy() == pytest.approx([-0.5, 1.5, 4])


def test_a_move_is_imitated_by_its_advantage_and_pushed_away_if_it_did_far_worse():
    q = tf.constant([[math.log(3), 0.0]] * 4)  # the move had a probability of 3/4
    losses = self_imitation_loss(q, tf.zeros(4, tf.int32), tf.constant([0.0, 9.0, -11.0, -99.0]), 1.0)
    assert losses.numpy() == pytest.approx(
        [math.log(4 / 3), 5 * math.log(4 / 3), math.log(4), 2 * math.log(4)], abs=1e-4
    )


def test_the_loss_in_play_by_hand():
    """Two rows of the agent's, which took a move with Q = 1 of a best 1. Their targets are 0.5 * 6 and 0.5 * -2."""
    q, later = tf.ones((2, 2)), tf.constant([[[6.0, 0.0], [-2.0, -4.0]]] * 2)
    ones, zeros, halves = tf.ones(2), tf.zeros(2), tf.fill((2, 2), 0.5)
    batch = Batch(
        None, None, *[tf.zeros(2, tf.int32)] * 2, zeros, ones, None, 0 * halves, halves, ones, None, {"scale": 2 * ones}
    )

    def total(**online):
        objective = DQfD(LearnerSettings(huber_delta=9), OnlineSettings(**online))
        objective.add_to(losses := Losses(), Values(Outputs(None, None, None, q=q), -later, later), batch)
        return float(losses.total)

    assert total(self_imitation=0, scale_errors=False) == 4  # errors of 2, each for 1 and for n steps
    assert total(self_imitation=0, scale_errors=False, double_q=True) == (1 + 9) / 2  # the other move is chosen
    assert total(self_imitation=0) == 1
    assert total() == pytest.approx(1 + math.log(2) * (math.e + 1 / math.e) / 2)


def test_td_leaves_the_gap_between_actions_to_the_policy():
    """The move taken has Q = 0.5 of a best 1, and leads to a state worth 1."""
    q, ones, both = tf.constant([[1.0, 0.5]]), tf.ones(1), tf.ones((2, 1))
    batch = Batch(
        None, None, *[tf.ones(1, tf.int32)] * 2, 0 * ones, ones, None, 0 * both, both, ones, None, {"scale": ones}
    )

    def error(action_gap):
        objective, later = DQfD(LearnerSettings(), OnlineSettings(action_gap=action_gap)), tf.ones((2, 1, 2))
        objective.add_to(losses := Losses(), Values(Outputs(None, None, None, q=q), later, later), batch)
        return float(losses.errors[0])

    assert [error(share) for share in (0, 0.5, 1)] == [0.5, 0.25, 0]


def test_a_borrowed_gain_is_avoided_by_hand():
    q, zeros = tf.constant([[0.1 * math.log(3), 0.0]] * 2), tf.zeros(2)  # the first move has a probability of 3/4
    batch = Batch(
        None, None, *[tf.zeros(2, tf.int32)] * 2, zeros, tf.ones(2), None, None, None, zeros, tf.constant([32.0, 0])
    )
    losses = Losses(errors=zeros)
    Cloning(LearnerSettings()).add_to(losses, Values(Outputs(None, None, None, q=q), None, None), batch)
    assert float(losses.total) == pytest.approx(0.1 * 32 * math.log(4) / 2)


@pytest.mark.parametrize("temperature", [0.05, 0.1, 0.4])
def test_average_moves_leave_the_policy_that_made_them_as_it_is(temperature):
    q, ones = tf.constant([[0.0, -temperature * math.log(3)]] * 4), tf.ones(4)  # it takes the first move 3 times in 4
    nothing, later = tf.zeros((2, 4)), tf.zeros((2, 4, 2))
    batch = Batch(
        None,
        None,
        *[tf.constant([0, 0, 0, 1])] * 2,
        0 * ones,
        ones,
        None,
        nothing,
        nothing,
        ones,
        None,
        {"scale": ones},
    )
    with tf.GradientTape() as tape:
        tape.watch(q)
        objective = DQfD(LearnerSettings(td_weight=0), OnlineSettings(temperature=temperature))
        objective.add_to(losses := Losses(), Values(Outputs(None, None, None, q=q), later, later), batch)
    by_row = tape.gradient(losses.total, q).numpy()
    assert by_row.all() and by_row.sum(axis=0) == pytest.approx([0, 0], abs=1e-5)


def test_sequences_are_drawn_by_priority_and_weighted_back(tmp_path):
    inputs, learner = blank_weights().inputs, LearnerSettings(batch_size=64, sequence_length=2, td_share=1)
    online = OnlineSettings(capacity=33, priority_floor=1e-9)
    with FrameFile(inputs.layout.frame_shape, tmp_path) as frames:
        buffers = AgentBuffers("a", frames, transition_type(1), 1.0, online, state_size=1)
        for action, error in enumerate([1, 1, 1, 8]):  # the last is written over the first
            rows = make_transitions(np.full(10, action), np.zeros(10), True, Preprocessing(1, 1), 0.9, 1)
            buffers.store(Experience("a", np.zeros((11, 64, 64, 3), np.uint8), rows), np.full(10, error))
        no_demos = Buffer(buffers.transitions[:0], [], 1.0, learner)
        replay, rng = Replay(no_demos, frames, inputs, learner, buffers, state_size=1), np.random.default_rng(0)
        batches = [replay.sample("a", {"a": BatchShare(1, 0)}, rng) for _ in range(30)]
        actions, weights = (np.concatenate([getattr(b, name) for b, _ in batches]) for name in ("actions", "weights"))
        actions, weights = actions[weights > 0], weights[weights > 0]  # a last frame has no transition
        assert set(actions) == {1, 2, 3} and np.mean(actions == 3) == pytest.approx(0.77, abs=0.05)
        assert np.average(actions == 3, weights=weights) == pytest.approx(1 / 3, abs=0.05)
        for _, draws in batches:
            replay.feed_back(draws, np.full(64, 2.0), np.zeros((32, 1)))
        assert buffers.priorities.totals == pytest.approx([60])


@pytest.fixture
def forge(tiny_run, tmp_path):
    def forge(**keys):
        files = {"demos": tiny_run / "demos.h5", "weights": tiny_run / "weights", "run_dir": tmp_path}
        small = {"online": "dqfd", "online.batch_size": 8, "online.start": 5, "workers": 1, "validations": 1}
        return read_weights(forger.forge(**files | small | keys))

    return forge


def test_forging_keeps_to_its_steps_and_says_so_if_it_hands_back_the_start(forge, monkeypatch, capsys, tiny_run):
    played = Validation._play
    monkeypatch.setattr(
        Validation, "_play", lambda self, weights: [Outcome(0)] * 30 if self.scores else played(self, weights)
    )
    weights = forge(steps=250)
    assert weights.training["forge_settings"]["steps"] == 250
    assert weights.training["validation"][0]["episodes"] == 30
    assert weights.fingerprint() == read_weights(tiny_run / "weights").fingerprint()
    assert "didn't beat the agent that it began with" in capsys.readouterr().out


def test_a_round_that_outgrows_the_buffers_is_learned_from_in_pieces(forge, monkeypatch):
    added, seen, add, update = [], set(), AgentBuffers.store, Trainer.update

    def adding(buffers, experience, errors):
        add(buffers, experience, errors)
        added.append((buffers, buffers._held[-1]))

    def updating(trainer, *arguments):
        seen.update(id(held) for held in added[0][0]._held)
        update(trainer, *arguments)

    monkeypatch.setattr(AgentBuffers, "store", adding)
    monkeypatch.setattr(Trainer, "update", updating)
    forge(steps=100, validation_episodes=1, **{"online.round": 6, "online.capacity": 110})
    assert sum(held.end - held.start for _, held in added) > 3 * 110 and seen == {id(held) for _, held in added}


def test_a_network_is_updated_by_its_own_play_alone(forge, monkeypatch, tmp_path):
    updated, update = Counter(), Trainer.update
    monkeypatch.setattr(
        Trainer, "update", lambda self, own, *rest: (updated.update(list(own)), update(self, own, *rest))
    )
    keys = {"weights": None, "demos": None, "chain": "crafter-diamond", "network.shared": False, "network.hidden": 4}
    forge(steps=40, validation_episodes=1, **keys, **{"world.max_steps": 10, "online.updates_per_step": 0.3})
    assert updated == Counter(wood=12)
