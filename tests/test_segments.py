"""From a recording to rows: where it is cut, and that play gives the same."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from helpers import blank_weights, chain_of, collected, trajectory

import forger
from forger.algorithms.demo_buffers import load_demonstrations
from forger.algorithms.experience import to_experience
from forger.algorithms.objectives.table import Loss
from forger.algorithms.rewards import PseudoReward
from forger.algorithms.segments import Segment, cut_segments
from forger.algorithms.settings import LearnerSettings, OnlineSettings
from forger.chains.rules import NO_RULES
from forger.config.sections import WorldSettings
from forger.demos.appending import appending
from forger.replay.frames import FrameFile
from forger.rollout.collect import Assignment
from forger.step import Step
from forger.worlds import world_kind


@pytest.fixture
def cut(crafter_rules):
    def cut(chain, rules=crafter_rules, **demo):
        return cut_segments([trajectory(**demo)], chain_of(chain, rules), rules, WorldSettings())[0]

    return cut


def test_a_segment_includes_its_last_gain_and_play_past_the_goal_is_left_out(cut):
    segments = cut("wood:2 sapling:1", wood=[0, 0, 1, 2, 2, 2, 2, 3], sapling=[0, 0, 0, 0, 0, 1, 1, 1])
    assert segments == [Segment("wood", 0, 3, True), Segment("sapling", 3, 5, True)]


def test_what_is_gained_on_the_way_ends_no_search(cut):
    segments = cut("wood:1 sapling:2", wood=[0, 1, 1, 2, 2, 2], sapling=[0, 0, 1, 1, 1, 2])
    assert segments == [Segment("wood", 0, 1, True), Segment("sapling", 1, 5, True)]


@pytest.mark.parametrize("died", [True, False])
def test_a_failed_search_is_terminal_after_a_death_but_not_at_a_time_limit(cut, died):
    segments = cut("wood:1 sapling:1", terminal=died, wood=[0, 1, 1, 1], sapling=[0] * 4)
    assert segments[-1] == Segment("sapling", 1, 3, died)


def test_a_need_interrupts_a_segment(cut):
    segments = cut("wood:1", wood=[0, 0, 0, 0, 0, 0, 1], drink=[3, 3, 2, 5, 9, 9, 9])
    assert segments == [Segment("wood", 0, 2, False), Segment("drink", 2, 4, True), Segment("wood", 4, 6, True)]


def test_a_recording_in_another_order_teaches_each_item_its_own_skill(cut):
    segments = cut("a:1 b:1 c:1", NO_RULES, a=[0, 0, 0, 0, 1, 1], b=[0, 0, 1, 1, 1, 1], c=[0, 0, 0, 0, 0, 1])
    assert segments == [Segment("b", 0, 2, True), Segment("a", 2, 4, True), Segment("c", 4, 5, True)]


class Replayed:
    """A world that goes as a recording went."""

    def __init__(self, demo):
        self.demo, self.row = demo, -1

    def reset(self, seed):
        return self.step(None)

    def step(self, action):
        self.row += 1
        ending = ("died" if self.demo.terminal else "time limit") if self.row == len(self.demo) else None
        held = {item: int(counts[self.row]) for item, counts in self.demo.inventory.items()}
        return Step(self.demo.images[self.row], held, ending=ending)


@pytest.mark.parametrize("died", [True, False])
@pytest.mark.parametrize("last", [3, 2], ids=["won", "lost"])
def test_an_episode_gives_the_same_rows_recorded_and_played(last, died, tmp_path):
    """Wood takes three gains with a sapling between them, and thirst interrupts it."""
    wood, drink = [0, 0, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3], [3, 3, 3, 2, 5, 9, 9, 9, 9, 8, 8, 8]
    saplings = [0, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, last]
    demo = trajectory(terminal=died, wood=wood, sapling=saplings, drink=drink, health=[9] * 11 + [0 if died else 9])
    items = ("wood", "sapling", "drink")
    weights = replace(blank_weights("wood:3 sapling:3"), items={item: {} for item in items})
    loss = Loss(LearnerSettings(n_step=3), OnlineSettings(loss="dqfd"))
    paying = {item: PseudoReward.of(item, weights, loss.online.online) for item in items}

    world, moves = Replayed(demo), np.eye(17)[[*demo.actions, 0]]
    finish = partial(to_experience, loss.online, paying, weights.preprocessing)
    played = collected(
        weights, world, Assignment(items, finish, weights.preprocessing), lambda: 1e3 * moves[[world.row]]
    )

    with appending(tmp_path / "d.h5", WorldSettings(), world_kind("crafter").layout) as store:
        store.add(demo)
    with FrameFile(world_kind("crafter").frame_shape, tmp_path) as frames:
        (recorded,) = load_demonstrations(forger.read_demos(tmp_path / "d.h5"), weights, loss, frames).training
        assert [one.item for one in recorded] == ["wood", "drink", "wood", "sapling"]
        assert recorded[0].transitions["scale"].tolist() == [3, 3, 3]
        for theirs, ours in zip(recorded, played, strict=True):
            assert theirs.item == ours.item
            assert np.array_equal(frames.read(theirs.transitions["frames"]), ours.frames[ours.transitions["frames"]])
            for column in ("action", "rewards", "discounts", "scale"):
                assert np.array_equal(theirs.transitions[column], ours.transitions[column]), column
