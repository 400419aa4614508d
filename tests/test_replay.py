import numpy as np
import pytest
from helpers import blank_weights, trajectory

import forger
from forger.agent.policy import PolicyState
from forger.algorithms.demo_buffers import load_demo_buffers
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
    errors, priorities = rng.normal(size=filled) * 3, Priorities(capacity, exponent=0.6, floor=0.5)
    priorities.add(np.arange(filled))
    priorities.update(np.arange(filled), errors)
    expected = (abs(errors) + 0.5) ** 0.6
    drawn = np.concatenate([priorities.sample(64, rng, 0.4)[0] for _ in range(2000)])
    assert drawn.max() == filled - 1
    assert np.bincount(drawn) / len(drawn) == pytest.approx(expected / expected.sum(), rel=0.2)


def test_importance_weights_and_new_rows():
    priorities = Priorities(3, exponent=0.5, floor=1.0)
    priorities.update(np.array([0, 1]), np.array([0.0, -15.0]))  # priorities 1 and 4
    priorities.add(np.array([2]))  # the largest error so far, to the power 0.5
    rows, weights = priorities.sample(100, np.random.default_rng(0), importance=0.5)
    assert dict(zip(rows.tolist(), weights, strict=True)) == pytest.approx({0: 1.0, 1: 0.5, 2: 15**-0.25})


@pytest.fixture
def load(tmp_path):
    with FrameFile(CRAFTER.frame_shape, tmp_path) as frames:

        def load(demo, weights, settings):
            with appending(tmp_path / "d.h5", WorldSettings(), CRAFTER.layout) as store:
                store.add(demo)
            return load_demo_buffers(
                forger.read_demos(tmp_path / "d.h5"), weights, Loss(settings), frames
            ).buffers, frames

        yield load


def test_borrowed_rows_pay_nothing_and_are_no_examples(load):
    settings = LearnerSettings(batch_size=400, td_share=1, augmentation=0.25, mirror=False)
    demo = trajectory(wood=[0, 1, 2, 3, 3, 3, 3], stone=[0, 0, 0, 0, 1, 2, 3])  # every step pays its own item
    buffers, frames = load(demo, blank_weights("wood:3 stone:3"), settings)
    replay = Replay(buffers, frames, PIXELS, settings)
    batch, _ = replay.sample(("wood", "stone"), {"stone": BatchShare(1)}, np.random.default_rng(0))
    own = batch.states[:, 0, 0, 0] >= 3
    assert set(batch.heads) == {1}
    assert own.mean() == pytest.approx(0.75, abs=0.06)
    assert batch.expert.tolist() == own.tolist() == batch.rewards[0].tolist()
    assert not batch.rewards[:, ~own].any()


def test_items_share_a_batch_by_the_square_root_of_their_data(load):
    settings = LearnerSettings(batch_size=2000, mirror=False)
    demo = trajectory(wood=[0] * 36 + [1] * 5, stone=[0] * 40 + [1])
    buffers, frames = load(demo, blank_weights("wood:1 stone:1"), settings)
    batch_shares = batch_shares_by_size({item: len(buffer) for item, buffer in buffers.items()})
    batch, _ = Replay(buffers, frames, PIXELS, settings).sample(
        ("wood", "stone"), batch_shares, np.random.default_rng(0)
    )
    assert np.mean(batch.heads == 0) == pytest.approx(6 / 8, abs=0.03)
    assert batch.next_states.shape[:2] == (2, 250)


@pytest.mark.parametrize(("skip", "stack"), [(1, 1), (4, 2), (2, 4)])
def test_demonstrations_and_play_give_the_same_states(load, skip, stack):
    weights = blank_weights("wood:3 wood_pickaxe:1", WorldSettings(frame_skip=skip, frame_stack=stack))
    demo = trajectory(wood=[0] * 11 + [3] * 9 + [0], wood_pickaxe=[0] * 20 + [1])
    buffers, frames = load(demo, weights, LearnerSettings())
    learned = [join(frames.read(buffers[item].transitions["frames"][:, 0])) for item in ("wood", "wood_pickaxe")]

    player, played = PolicyState(weights, (), weights.control, np.random.default_rng(0)), []
    for t in range(len(demo)):
        player.decide(held := {item: counts[t] for item, counts in demo.inventory.items()})
        player.see(demo.images[t], held)
        played.append(player.state())
    assert np.array_equal(np.concatenate(learned), played)
    assert played[19][0, 0, ::3].tolist() == [max(11, 19 - skip * age) for age in reversed(range(stack))]


def test_a_mirror_flips_the_map_and_the_action_together_and_leaves_the_inventory():
    states = np.zeros((64, 64, 64, 3), np.uint8)
    states[:, 0, 0] = states[:, 60, 0] = 1, 2, 3
    left, up = CRAFTER.actions.index("move_left"), CRAFTER.actions.index("move_up")
    actions = np.array([left, up] * 32)
    later = states[:8].copy()
    augment([states, later], actions, draw_variants(64, PIXELS, LearnerSettings(), np.random.default_rng(0)), PIXELS)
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
