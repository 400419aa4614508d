import os
from dataclasses import replace

import numpy as np
import pytest
from helpers import blank_weights, trajectory

import forger
from forger.agent.policy import PolicyState
from forger.algorithms.demo_buffers import load_demonstrations
from forger.algorithms.objectives.table import Loss
from forger.algorithms.settings import LearnerSettings
from forger.config.sections import WorldSettings
from forger.demos.appending import appending
from forger.replay.augmentation import augment, draw_variants
from forger.replay.frames import FrameFile
from forger.replay.preprocess import join
from forger.replay.priorities import Priorities
from forger.replay.sampler import BatchShare, Replay, batch_shares_by_size
from forger.worlds import world_kind
from forger.worlds.protocol import Mirror

CRAFTER, PIXELS = world_kind("crafter"), blank_weights().inputs


@pytest.mark.parametrize(("capacity", "filled"), [(1, 1), (7, 7), (200, 200), (200, 37)])
def test_rows_are_drawn_in_proportion_to_their_priority(capacity, filled):
    rng = np.random.default_rng(0)
    errors, priorities = rng.normal(size=filled) * 3, Priorities(capacity, 1, exponent=0.6, floor=0.5)
    priorities.add(0, np.arange(filled))
    priorities.update(np.arange(filled), errors)
    expected = (abs(errors) + 0.5) ** 0.6
    drawn = np.concatenate([priorities.sample(0, 64, rng, 0.4)[0] for _ in range(2000)])
    assert drawn.max() == filled - 1
    assert np.bincount(drawn) / len(drawn) == pytest.approx(expected / expected.sum(), rel=0.2)


def test_importance_weights_and_new_rows():
    priorities = Priorities(3, 1, exponent=0.5, floor=1.0)
    priorities.update(np.array([0, 1]), np.array([0.0, -15.0]))  # priorities 1 and 4
    priorities.add(0, np.array([2]))  # the largest error so far, to the power 0.5
    rows, weights = priorities.sample(0, 100, np.random.default_rng(0), importance=0.5)
    assert dict(zip(rows.tolist(), weights, strict=True)) == pytest.approx({0: 1.0, 1: 0.5, 2: 15**-0.25})


def test_each_item_is_drawn_from_its_own_rows_alone():
    priorities = Priorities(100, 2, exponent=1.0, floor=1.0)
    for item in (0, 1):
        priorities.add(item, np.arange(item, 100, 2))
    priorities.update(np.array([7]), np.array([48.0]))  # as much as its item's 49 others
    even, odd = (priorities.sample(item, 1000, np.random.default_rng(0), 1.0)[0] for item in (0, 1))
    assert not (even % 2).any() and (odd % 2).all() and np.mean(odd == 7) == pytest.approx(0.5, abs=0.01)


@pytest.fixture
def load(tmp_path):
    with FrameFile(CRAFTER.frame_shape, tmp_path) as frames:

        def load(demo, weights, settings):
            with appending(tmp_path / "d.h5", WorldSettings(), CRAFTER.layout) as store:
                store.add(demo)
            loaded = load_demonstrations(forger.read_demos(tmp_path / "d.h5"), weights, Loss(settings), frames)
            return loaded.buffer(loaded.training, list(loaded.frames_taken), weights.world.frame_skip), frames

        yield load


def test_a_frame_that_repeats_is_kept_once_and_is_read_in_each_of_its_rows(tmp_path):
    with FrameFile((2,), tmp_path) as frames:
        first = frames.append(np.array([[1, 2], [1, 2], [1, 3], [1, 3], [1, 2]], np.uint8))
        frames.write(later := frames.reserve(2), np.array([[4, 4], [4, 4]]))
        frames.write(later, np.array([[5, 5]]))
        assert (first, frames.read(np.arange(7))[:, 1].tolist()) == (0, [2, 2, 3, 3, 2, 5, 4])
        assert os.fstat(frames._file.fileno()).st_size == 5 * 2


def test_a_rare_action_weighs_more_with_no_memory_too(load):
    settings = LearnerSettings(batch_size=100, rare_actions=0.5, mirror=False)
    demo = replace(trajectory(wood=range(6)), actions=np.array([0] * 4 + [1]))
    demos, frames = load(demo, blank_weights("wood:5"), settings)
    replay = Replay(demos, frames, PIXELS, settings)
    batch, _ = replay.sample(("wood",), {"wood": BatchShare(1)}, np.random.default_rng(0))
    assert batch.weights == pytest.approx(np.where(batch.actions, 5 / 3, 5 / 6)) and batch.actions.any()


def test_borrowed_rows_pay_nothing_and_are_no_examples(load):
    settings = LearnerSettings(batch_size=400, td_share=1, augmentation=0.25, mirror=False)
    demo = trajectory(wood=[0, 1, 2, 3, 3, 3, 3], sapling=[0, 0, 0, 0, 1, 2, 3])  # every step pays its own item
    demos, frames = load(demo, blank_weights("wood:3 sapling:3"), settings)
    replay = Replay(demos, frames, PIXELS, settings)
    batch, _ = replay.sample(("wood", "sapling"), {"sapling": BatchShare(1)}, np.random.default_rng(0))
    own = batch.states[:, 0, 0, 0] >= 3
    assert set(batch.heads) == {1}
    assert own.mean() == pytest.approx(0.75, abs=0.06)
    assert batch.expert.tolist() == own.tolist() == batch.rewards[0].tolist()
    assert not batch.rewards[:, ~own].any()


@pytest.fixture
def with_memory(load):
    """Four steps of each item in one episode, and each step pays."""

    def with_memory(**keys):
        settings = LearnerSettings(batch_size=400, sequence_length=8, td_share=1, mirror=False, **keys)
        demo = trajectory(wood=[0, 1, 2, 3, 4, 4, 4, 4, 4], sapling=[0, 0, 0, 0, 0, 1, 2, 3, 4])
        demos, frames = load(demo, blank_weights("wood:4 sapling:4"), settings)
        replay, rng = Replay(demos, frames, PIXELS, settings, state_size=1), np.random.default_rng(0)
        return replay, lambda: replay.sample(demos.names, batch_shares_by_size(demos.sizes), rng)

    return with_memory


def test_a_network_with_memory_borrows_rows_too(with_memory):
    _, sample = with_memory(augmentation=0.5)
    batch, _ = sample()
    borrowed = batch.heads != (batch.states[:, 0, 0, 0] >= 4)
    assert 50 < borrowed.sum() < 150 and batch.weights[borrowed].all()
    assert not batch.rewards[:, borrowed].any() and not batch.expert[borrowed].any()
    assert np.array_equal(batch.expert > 0, ~borrowed & (batch.weights > 0))


def test_and_learns_more_from_a_demonstrations_step_that_it_gets_wrong(with_memory):
    replay, sample = with_memory(augmentation=0, priority_exponent=1, priority_floor=1, importance_exponent=0)
    batch, drawn = sample()
    replay.feed_back(drawn, 4.0 * (batch.states[:, 0, 0, 0] == 1), np.zeros((50, 1)))
    assert sample()[0].weights[:8] == pytest.approx([0.5, 2.5, 0.5, 0.5, 1, 1, 1, 1])


def test_items_share_a_batch_by_the_square_root_of_their_data(load):
    settings = LearnerSettings(batch_size=2000, mirror=False)
    demo = trajectory(wood=[0] * 36 + [1] * 5, sapling=[0] * 40 + [1])
    demos, frames = load(demo, blank_weights("wood:1 sapling:1"), settings)
    batch_shares = batch_shares_by_size(demos.sizes)
    batch, _ = Replay(demos, frames, PIXELS, settings).sample(
        ("wood", "sapling"), batch_shares, np.random.default_rng(0)
    )
    assert np.mean(batch.heads == 0) == pytest.approx(6 / 8, abs=0.03)
    assert batch.next_states.shape[:2] == (2, 250)


@pytest.mark.parametrize(("skip", "stack"), [(1, 1), (4, 2), (2, 4)])
def test_demonstrations_and_play_give_the_same_states(load, skip, stack):
    weights = blank_weights("wood:3 wood_pickaxe:1", WorldSettings(frame_skip=skip, frame_stack=stack))
    demo = trajectory(wood=[0] * 11 + [3] * 9 + [0], wood_pickaxe=[0] * 20 + [1])
    demos, frames = load(demo, weights, LearnerSettings())
    learned = join(frames.read(demos.transitions["frames"][:, 0]))
    learned = learned[np.argsort(learned[:, 0, 0, -1])]

    player, played = PolicyState(weights, (), weights.control, np.random.default_rng(0)), []
    for t in range(len(demo)):
        player.decide(held := {item: counts[t] for item, counts in demo.inventory.items()})
        player.see(demo.images[t], held)
        played.append(player.state())
    assert np.array_equal(learned, played)
    assert played[19][0, 0, ::3].tolist() == [max(11, 19 - skip * age) for age in reversed(range(stack))]


def test_a_mirror_flips_the_map_and_the_action_together_and_leaves_the_inventory():
    states = np.zeros((64, 64, 64, 3), np.uint8)
    states[:, 0, 0] = states[:, 60, 0] = 1, 2, 3
    left, up = CRAFTER.actions.index("move_left"), CRAFTER.actions.index("move_up")
    actions = np.array([left, up] * 32)
    later = states[:8].copy()
    augment([states, later], [actions], draw_variants(64, PIXELS, LearnerSettings(), np.random.default_rng(0)), PIXELS)
    corners = [tuple(np.argwhere(state[:49, :, 0])[0]) for state in states]
    assert set(corners) == {(0, 0), (0, 62), (48, 0), (48, 62)}
    for row, (y, x) in enumerate(corners):
        towards_the_mark = ("move_down" if y else "move_up") if row % 2 else ("move_right" if x else "move_left")
        assert CRAFTER.actions[actions[row]] == towards_the_mark
        assert states[row, y, x].tolist() == states[row, 60, 0].tolist() == [1, 2, 3]
    assert np.array_equal(later, states[:8])


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("stack", [1, 2])
def test_a_mirror_flips_its_area_of_the_chosen_states_and_nothing_else(axis, stack):
    states = np.random.default_rng(0).integers(256, size=(4, 1, 5 + 7 * 9 * 3 + 2, stack), dtype=np.uint8)
    expected, span, chosen = states.copy(), slice(5, -2), np.array([3, 1])
    area = expected[:, 0, span].reshape(4, 7, 9, 3 * stack)[:, :6, :5]
    area[chosen] = np.flip(area[chosen], axis + 1)
    assert not np.array_equal(states, expected)
    Mirror(axis, 6, 5, (), within=(span, (7, 9))).flip(states, chosen)
    assert np.array_equal(states, expected)
