"""Segments and replay, on whatever play hypothesis comes up with."""

from itertools import pairwise

import numpy as np
import pytest
from helpers import chain_of, trajectory
from hypothesis import given, settings
from hypothesis import strategies as st

from forger.algorithms.segments import cut_segments
from forger.chains.rules import load_rules
from forger.config.sections import WorldSettings
from forger.replay.preprocess import Preprocessing, join
from forger.replay.priorities import Priorities
from forger.replay.transitions import make_transitions

RULES = load_rules("crafter")
seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)


@seeded
@given(st.lists(st.tuples(*[st.integers(-1, 1)] * 2, st.integers(-4, 4)), min_size=1, max_size=40), st.booleans())
def test_segments_are_in_order_and_end_on_a_gain_or_are_cut_short(changes, died):
    held = [np.array([0, 0, 9])]
    for change in changes:
        held.append(np.clip(held[-1] + change, 0, 9))
    demo = trajectory(terminal=died, **dict(zip(("wood", "sapling", "drink"), np.array(held).T, strict=True)))
    (segments,) = cut_segments([demo], chain_of("wood:2 sapling:2", RULES), RULES, WorldSettings())
    assert all(0 <= piece.start < piece.end <= len(demo) for piece in segments)
    assert all(one.end <= other.start for one, other in pairwise(segments))
    over = min([len(demo), *np.flatnonzero(demo.inventory["sapling"] >= 2)])
    for piece in (piece for piece in segments if piece.terminal and piece.end < over):
        assert demo.inventory[piece.item][piece.end] > demo.inventory[piece.item][piece.end - 1]
    thirsty = {step for piece in segments if piece.item == "drink" for step in range(piece.start, piece.end)}
    assert thirsty >= set(np.flatnonzero(demo.inventory["drink"][:over] <= RULES.needs["drink"].at))


@seeded
@given(st.lists(st.integers(0, 3), min_size=1, max_size=20), st.booleans(), *[st.integers(1, 4)] * 3)
def test_n_step_returns_are_those_of_stepping_one_action_at_a_time(rewards, terminal, skip, stack, n_step):
    preprocessing, end = Preprocessing(skip, stack), len(rewards)
    rows = make_transitions(np.zeros(end), np.array(rewards), terminal, preprocessing, 0.5, n_step)
    for start, row in enumerate(rows):
        for horizon, steps in enumerate((1, n_step)):
            now, total, discount = start, 0.0, 1.0
            for _ in range(steps):
                if now < end:
                    total += discount * sum(rewards[now : now + skip])
                    now, discount = min(now + skip, end), discount / 2
            assert row["rewards"][horizon] == pytest.approx(total)
            assert row["discounts"][horizon] == (0 if terminal and now == end else discount)
            assert row["frames"][1 + horizon].tolist() == [max(now - skip * back, 0) for back in range(stack)][::-1]


@seeded
@given(st.lists(st.tuples(st.integers(0, 99), st.none() | st.floats(0, 50)), min_size=1, max_size=60))
def test_draws_match_a_plain_list_of_priorities_through_any_changes(changes):
    priorities, plain = Priorities(100, 1, 1.0, 0.5), np.zeros(100)
    for row, error in [*changes, (changes[0][0], 1.0)]:
        if error is None:
            priorities.remove(np.array([row]))
        else:
            priorities.update(np.array([row]), np.array([error]))
        plain[row] = 0 if error is None else error + 0.5
    restored = Priorities(100, 1, 1.0, 0.5)
    restored.restore(priorities.state())
    rows, weights = restored.sample(0, 2000, np.random.default_rng(0), 1.0)
    assert np.abs(np.bincount(rows, minlength=100) - 2000 * plain / plain.sum()).max() < 2  # draws are stratified
    assert weights == pytest.approx(plain[plain > 0].min() / plain[rows])


@pytest.mark.parametrize("shape", [(2, 3, 2, 4, 5, 3), (2, 4, 5, 7), (0, 2, 4, 5, 3), (1, 4, 5, 3)])
def test_frames_are_joined_oldest_first_along_the_channels(shape):
    frames = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    assert np.array_equal(join(frames), np.concatenate(list(np.moveaxis(frames, -4, 0)), axis=-1))
