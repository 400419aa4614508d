"""Waypoints along a recording, and what forging pays for them."""

from functools import partial

import numpy as np
import pytest

import forger
from forger.agent.policy import PolicyState
from forger.agent.storage import read_weights
from forger.algorithms.curriculum import Curriculum
from forger.algorithms.experience import to_experience
from forger.algorithms.objectives.ppo import PPO
from forger.algorithms.rewards import PseudoReward
from forger.algorithms.settings import LearnerSettings, OnlineSettings
from forger.algorithms.stretches import recorded_stretches
from forger.config.sections import WorkerSettings
from forger.rollout.actor import start_actors
from forger.rollout.collect import PAUSED, STALLED, Assignment, play_starts
from forger.rollout.episode import run_in_step
from forger.rollout.outcome import GOAL
from forger.rollout.starts import Origin, SavedState, Start
from forger.rollout.waypoints import Way, located, waypoint_at
from forger.worlds import world_kind

HALL = {"name": "custom", "id": "own_worlds:Hall", "demonstrator": "own_worlds:cross_the_hall", "max_steps": 400}
LEARNER, (NOOP, LEFT, RIGHT) = LearnerSettings(gamma=0.99), range(3)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, network = tmp_path_factory.mktemp("hall"), {"hidden": 4, "channels": 4, "memory": False}
    forger.record(world=HALL, episodes=2, stumble=0, workers=1, demos=folder / "demos.h5")
    forger.extract(demos=folder / "demos.h5", chain=folder / "chain.json")
    given = {"demos": folder / "demos.h5", "chain": folder / "chain.json", "run_dir": folder, "trust": True}
    forger.pretrain(updates=1, tune=[], network=network, learner={"batch_size": 8}, **given)
    return folder


@pytest.fixture(scope="module")
def snapshot(run):
    return read_weights(run / "weights")


def stretches_of(run, snapshot, learner):
    with forger.read_demos(run / "demos.h5") as demos, start_actors(WorkerSettings(count=1), snapshot, 1) as workers:
        return recorded_stretches(demos, snapshot, learner, workers, with_waypoints=True)


@pytest.fixture(scope="module")
def stretches(run, snapshot):
    return stretches_of(run, snapshot, LEARNER)


@pytest.fixture
def curriculum(snapshot, stretches):
    return Curriculum(snapshot, ["gem"], stretches, 0)


def played(snapshot, curriculum, moves, start=None, **assignment):
    """One try, which waits once its `moves` run out, and its rewards."""
    world, moves = world_kind(snapshot.world).start(snapshot.world, 0), iter(moves)
    pay = partial(to_experience, PPO(LEARNER, OnlineSettings()), {"gem": PseudoReward("gem")}, snapshot.preprocessing)
    given = Assignment(
        ["gem"], pay, snapshot.preprocessing, by_stage=True, waypoints=curriculum.waypoints, **assignment
    )
    new_policy = partial(PolicyState, snapshot, snapshot.items, snapshot.control, np.random.default_rng(0))
    episode = play_starts(new_policy, world, 0, [start or Start()], given)
    one = run_in_step([episode], lambda *_: (9 * np.eye(3)[[next(moves, NOOP)]], np.zeros((1, 0))))[0][1]
    return one, one.experience[0].transitions["rewards"][:, 0]


def test_waypoints_are_where_the_player_moved_to_and_a_pause_lengthens_the_time_to_the_next(stretches):
    quickest, other = stretches[0]
    places = {start.waypoint: SavedState.from_bytes(start.state).world[0][0] for start in reversed(quickest.starts)}
    assert [places[number] for number in range(len(quickest.waypoints))] == [0, 4, 8, 12, *range(20, 60, 4)]
    marked = quickest.waypoints[2]["marks"][quickest.waypoints[2]["contrast"] > 0] // 3
    assert {divmod(pixel, 32) for pixel in marked.tolist()} == {(row, 8) for row in range(20, 24)}
    assert [int(one["patience"]) for one in quickest.waypoints[2:5]] == [150 + 2 * 4, 150 + 2 * 32, 150 + 2 * 4]
    assert other.frames == 88 and not other.starts


def test_a_way_there_and_back_has_neither_waypoints_nor_starts(snapshot, tmp_path):
    straying = HALL | {"demonstrator": "own_worlds:stray_in_the_hall"}
    forger.record(world=straying, episodes=1, stumble=0, workers=1, demos=tmp_path / "demos.h5")
    ((frames, starts, waypoints),) = stretches_of(tmp_path, snapshot, LEARNER)[0]
    places = [SavedState.from_bytes(start.state).world[0][0] for start in starts]
    assert frames == 144 and {*places} == {*range(-4, 64, 4)}  # the first has no marks to come back to
    assert np.diff([one["potential"] for one in waypoints]) == pytest.approx(0.04)


def test_gains_that_the_discount_can_see_need_none(run, snapshot):
    quickest, _ = stretches_of(run, snapshot, LearnerSettings(gamma=0.995))[0]
    assert quickest.starts and not quickest.waypoints


def test_a_flash_of_the_whole_screen_is_no_waypoint():
    flash, usual = np.full(3000, 255, np.uint8), np.zeros(3000, np.uint8)
    assert not waypoint_at(flash, [usual], np.ones(3000, bool))["contrast"].any()


def room(ladder, place=None, creature=0):
    frame = np.zeros(2048, np.uint8)
    frame[ladder : ladder + 40], frame[2000 : 2000 + creature] = 100, 50
    if place is not None:
        frame[1000 + 8 * place : 1008 + 8 * place] = 255
    return frame


def waypoints_along(route):
    return np.array([waypoint_at(room(*at), [room(at[0], None, *at[2:])], np.ones(2048, bool)) for at in route])


def left_of(route, gain_at=None):
    way = Way()
    for number, (at, waypoint) in enumerate(zip(route, waypoints_along(route), strict=True)):
        way.see(room(*at))
        way.add(waypoint)
        if number == gain_at:
            way.settle()
    return len(way.waypoints)


def test_turning_back_undoes_no_gain_no_short_step_and_nothing_in_a_twin_room():
    there, back = [(0, place) for place in range(7)], [(0, place) for place in reversed(range(6))]
    assert left_of(there + back) == 2  # the first place, and its return there
    assert left_of(there + back, gain_at=6) == left_of(there + [(40, place) for _, place in back]) == 13
    assert left_of(there + back[:2]) == 9


def test_a_detour_may_be_cut_short_but_not_by_turning_round_in_a_room_that_looks_alike():
    waypoints = waypoints_along([(0, 0), (0, 1), (0, 2), (40, 0), (40, 1), (40, 2), (40, 1), (40, 9)])
    assert located(waypoints, 2, room(0, 1)) == located(waypoints, 3, room(0, 1)) == 1
    assert located(waypoints, 3, room(40, 1)) == 4 and located(waypoints, 4, room(40, 9)) == 7


def test_only_another_room_leads_far_ahead_and_no_room_is_taken_for_its_twin():
    route = [(ladder, place, creature) for ladder, creature in ((0, 0), (40, 0), (0, 10)) for place in range(12)]
    waypoints = waypoints_along([*route, (0, 20, 10)])
    assert located(waypoints, 1, room(40, 3)) == 15 and located(waypoints, 23, room(0, 0, 10)) == 24
    assert located(waypoints, 5, room(0, 4, creature=10)) == located(waypoints, 5, room(0, 20)) == 5


def test_the_way_pays_whatever_the_clock_shows_and_going_back_costs_as_much(snapshot, curriculum):
    one, rewards = played(snapshot, curriculum, [NOOP] * 3 + [RIGHT] * 9 + [LEFT] * 9 + [RIGHT] * 64)
    assert one.outcome.ending == GOAL and np.flatnonzero(rewards)[:5].tolist() == [6, 10, 16, 28, 32]
    assert rewards[rewards != 0][:5] == pytest.approx([0.04, 0.04, -0.04, 0.04, 0.04])
    assert rewards.sum() == pytest.approx(1 + 13 * 4 * 0.01)


@pytest.mark.parametrize("moves", [[], [LEFT] * 30], ids=["waiting", "the same spots of another room"])
def test_play_that_reaches_none_is_paid_nothing_and_stalls(snapshot, curriculum, moves):
    one, rewards = played(snapshot, curriculum, moves)
    assert (one.outcome.ending, one.outcome.steps, rewards.any()) == (STALLED, 158, False)


def test_a_try_that_is_cut_off_goes_on_from_its_waypoint_with_the_time_that_it_had_left(snapshot, curriculum):
    first, _ = played(snapshot, curriculum, [RIGHT] * 8, most_steps=50)
    curriculum.note(first)
    rest, rewards = played(snapshot, curriculum, [], curriculum.starts(1, 128)[0][0])
    assert (first.outcome.ending, rest.start.waypoint, rest.outcome.steps) == (PAUSED, 2, 8 + 158 - 50)
    assert not rewards.any()


def test_pacing_between_waypoints_wins_no_time(snapshot, curriculum):
    one, _ = played(snapshot, curriculum, [RIGHT] * 8 + ([LEFT] * 4 + [RIGHT] * 4) * 40)
    assert (one.outcome.ending, one.outcome.steps) == (STALLED, 8 + 158)


def test_recorded_starts_are_from_all_the_way_and_more_often_from_before_a_failure(snapshot, stretches, curriculum):
    def drawn(curriculum):
        starts = (start for starts in curriculum.starts(200, 128) for start in starts)
        return np.array([start.waypoint for start in starts if start.origin == Origin.RECORDING])

    before = drawn(curriculum)
    curriculum.note(played(snapshot, curriculum, [RIGHT] * 4)[0])
    (resumed := Curriculum(snapshot, ["gem"], stretches, 0)).restore(curriculum.state())
    assert {*before.tolist()} == {*range(14)} and (before == 0).mean() < 0.1 < 0.45 < (drawn(resumed) == 0).mean()


def test_forging_follows_them_when_told_to(run, tmp_path):
    keys = {"weights": run / "weights", "trust": True, "steps": 200, "validation_episodes": 2, "validations": 1}
    online = {"waypoints": True, "gamma": 0.99, "round": 2, "batch_size": 8, "start": 10}
    forger.forge(run_dir=tmp_path, workers=1, online=online, world={"max_steps": 100}, **keys)
    (subtask,) = read_weights(tmp_path / "weights").training["subtasks"]
    assert subtask["back"] == 1
