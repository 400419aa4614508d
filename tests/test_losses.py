import math

import numpy as np
import pytest
from helpers import blank_weights

from forger.algorithms import losses
from forger.algorithms.objectives.ppo import lambda_returns
from forger.algorithms.rewards import PseudoReward
from forger.algorithms.settings import OnlineSettings
from forger.networks.backend import tf
from forger.replay.preprocess import Preprocessing
from forger.replay.transitions import make_transitions

EVERY_FRAME = Preprocessing(skip=1, stack=1)


def test_the_online_network_chooses_and_the_target_network_values():
    online, target = tf.constant([[1.0, 2.0], [5.0, 0.0]]), tf.constant([[100.0, 3.0], [7.0, 100.0]])
    assert losses.double_q_target([1.0, 2.0], [0.5, 0.0], online, target).numpy() == pytest.approx([2.5, 2.0])


def test_huber_is_square_inside_delta_and_linear_outside():
    assert losses.huber(tf.constant([0.2, -1.0]), 0.4).numpy() == pytest.approx([0.02, 0.32])


def test_the_hinge_is_what_the_demonstrated_action_lacks_of_its_lead():
    q = tf.constant([[2.0, 1.8, -9.0], [3.0, 0.0, 1.0], [0.0, 0.0, 5.0]])
    assert losses.hinge_margin(q, [0, 2, 2], 0.4).numpy() == pytest.approx([0.2, 2.4, 0.0])


def test_the_cloning_loss_is_the_cross_entropy_of_scaled_q():
    q = tf.constant([[0.1 * math.log(3), 0.0]] * 2)  # odds of 3 to 1
    assert losses.cloning_loss(q, [0, 1], 0.1).numpy() == pytest.approx([math.log(4 / 3), math.log(4)])


def pseudo_rewards(counts):
    return PseudoReward("wood").pay({"wood": counts})


def test_returns_pay_each_unit_gained_from_the_first_frame_and_stop_at_the_end():
    rows = make_transitions(np.zeros(4), pseudo_rewards([3, 4, 2, 2, 6]), True, EVERY_FRAME, gamma=0.5, n_step=3)
    assert rows["rewards"].tolist() == [[1, 1], [0, 0.5], [0, 1], [2, 2]]
    assert rows["discounts"].tolist() == [[0.5, 0.125], [0.5, 0], [0.5, 0], [0, 0]]
    assert rows["frames"][..., 0].tolist() == [[0, 1, 3], [1, 2, 4], [2, 3, 4], [3, 4, 4]]


def test_a_time_limit_is_bootstrapped_over_the_steps_that_are_left():
    rows = make_transitions(np.zeros(3), np.zeros(3), False, EVERY_FRAME, gamma=0.5, n_step=10)
    assert rows["discounts"].tolist() == [[0.5, 0.125], [0.5, 0.25], [0.5, 0.5]]


def test_with_frame_skip_rewards_add_up_in_a_window_and_discounts_count_windows():
    rows = make_transitions(
        np.zeros(6), pseudo_rewards([0, 1, 1, 2, 2, 2, 3]), True, Preprocessing(4, 2), 0.5, n_step=10
    )
    assert rows["rewards"][0].tolist() == [2, 2.5]
    assert rows["discounts"][0].tolist() == [0.5, 0]
    assert rows["frames"][1].tolist() == [[0, 1], [1, 5], [2, 6]]


def test_in_play_an_item_cannot_be_farmed_by_spending_it():
    levels = {"wood": [4, 2, 3, 4], "stone": [5, 5, 1, 1], "health": [9, 9, 9, 7]}
    levels = {name: np.array(counts) for name, counts in levels.items()}
    weights = blank_weights("wood:10 stone:5 wood_pickaxe:1")
    online = OnlineSettings(harm_penalty=0.01, waste_penalty=0.01, time_penalty=0)
    assert PseudoReward.of("wood", weights, None).pay(levels).tolist() == [0, 0, 0]
    assert PseudoReward.of("wood", weights, online).pay(levels) == pytest.approx([-2, 0.6, 0.8])
    making = PseudoReward.of("wood_pickaxe", weights, online)
    assert making.pay(levels | {"wood_pickaxe": [0, 0, 1, 1]}) == pytest.approx([0, 1, -0.02])


@pytest.mark.parametrize(("trace", "expected"), [(0, [2, 4]), (1, [3, 4]), (0.5, [2.5, 4])])
def test_lambda_returns_run_from_one_step_to_the_whole_rollout(trace, expected):
    assert lambda_returns(np.array([1, 0]), np.array([99, 2, 8]), 0.5, trace) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("probability_now", "advantage", "loss", "slope"),
    [(0.11, 2, -2.2, -20), (0.2, 2, -2.5, 0), (0.2, -2, 4, 20), (0.05, -2, 1.6, 0), (0.6, -1, 3, 5)],
)
def test_the_policy_step_stops_once_a_probability_has_moved_far_enough(probability_now, advantage, loss, slope):
    probability = tf.constant(probability_now)
    with tf.GradientTape() as tape:
        tape.watch(probability)
        value = losses.clipped_surrogate(probability, 0.1, float(advantage), clip=0.25)
    assert (float(value), float(tape.gradient(value, probability))) == pytest.approx((loss, slope), rel=1e-5)
