import math

import numpy as np
import pytest

from forger.agents import losses
from forger.agents.backend import tf
from forger.agents.preprocess import Preprocessing
from forger.agents.transitions import make_transitions

EVERY_FRAME = Preprocessing(skip=1, stack=1)


def test_the_online_network_chooses_and_the_target_network_values():
    online, target = tf.constant([[1.0, 2.0], [5.0, 0.0]]), tf.constant([[100.0, 3.0], [7.0, 100.0]])
    assert losses.double_q_target([1.0, 2.0], [0.5, 0.0], online, target).numpy() == pytest.approx([2.5, 2.0])


def test_huber_is_square_inside_delta_and_linear_outside():
    assert losses.huber(tf.constant([0.2, -1.0]), 0.4).numpy() == pytest.approx([0.02, 0.32])


def test_the_hinge_is_what_the_demonstrated_action_lacks_of_its_lead():
    q = tf.constant([[2.0, 1.8, -9.0], [3.0, 0.0, 1.0], [0.0, 0.0, 5.0]])
    assert losses.hinge_margin(q, [0, 2, 2], 0.4).numpy() == pytest.approx([0.2, 2.4, 0.0])


def test_the_soft_margin_is_the_cross_entropy_of_scaled_q():
    q = tf.constant([[0.1 * math.log(3), 0.0]] * 2)  # odds of 3 to 1
    assert losses.soft_margin(q, [0, 1], 0.1).numpy() == pytest.approx([math.log(4 / 3), math.log(4)])


def test_returns_pay_each_unit_gained_from_the_first_frame_and_stop_at_the_end():
    rows = make_transitions(np.zeros(4), np.array([3, 4, 2, 2, 4]), True, EVERY_FRAME, gamma=0.5, n_step=3)
    assert rows["rewards"].tolist() == [[1, 1], [0, 0.5], [0, 1], [2, 2]]
    assert rows["discounts"].tolist() == [[0.5, 0.125], [0.5, 0], [0.5, 0], [0, 0]]
    assert rows["frames"][..., 0].tolist() == [[0, 1, 3], [1, 2, 4], [2, 3, 4], [3, 4, 4]]


def test_a_time_limit_is_bootstrapped_over_the_steps_that_are_left():
    rows = make_transitions(np.zeros(3), np.zeros(4), False, EVERY_FRAME, gamma=0.5, n_step=10)
    assert rows["discounts"].tolist() == [[0.5, 0.125], [0.5, 0.25], [0.5, 0.5]]


def test_with_frame_skip_rewards_add_up_in_a_window_and_discounts_count_windows():
    rows = make_transitions(np.zeros(6), np.array([0, 1, 1, 2, 2, 2, 3]), True, Preprocessing(4, 2), 0.5, n_step=10)
    assert rows["rewards"][0].tolist() == [2, 2.5]
    assert rows["discounts"][0].tolist() == [0.5, 0]
    assert rows["frames"][1].tolist() == [[0, 1], [1, 5], [2, 6]]
