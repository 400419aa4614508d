"""Forging from saved states: of the recordings, of hand-overs and of lost lives."""

import pickle
from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from helpers import blank_weights, chain_of, trajectory

import forger
from forger.agent.policy import PolicyState
from forger.agent.storage import read_weights
from forger.algorithms.curriculum import Curriculum
from forger.algorithms.settings import LearnerSettings
from forger.algorithms.stretches import Stretch, _stages_played, recorded_stretches
from forger.chains.rules import NO_RULES
from forger.config.sections import WorkerSettings, WorldSettings
from forger.demos.pickles import plain_only
from forger.errors import ForgerError
from forger.io.checkpoint import Checkpoint
from forger.rollout.actor import start_actors
from forger.rollout.collect import LOST_LIFE, PAUSED, STALLED, Assignment, Try, play_starts
from forger.rollout.episode import run_in_step
from forger.rollout.outcome import GOAL, Outcome
from forger.rollout.starts import Origin, SavedState, Start
from forger.worlds import world_kind

LADDER = {"name": "custom", "id": "own_worlds:Ladder", "max_steps": 60}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, world = tmp_path_factory.mktemp("ladder"), LADDER | {"demonstrator": "own_worlds:climb"}
    sizes = {"record.episodes": 2, "record.stumble": 0, "network.hidden": 4, "pretrain.updates": 2}
    forger.run(world=world, run_dir=folder, workers=1, evaluate={"episodes": 1}, **sizes)
    return folder


@pytest.fixture(scope="module")
def snapshot(run):
    return read_weights(run / "weights")


@pytest.fixture(scope="module")
def stretches(run, snapshot):
    with forger.read_demos(run / "demos.h5") as demos, start_actors(WorkerSettings(count=1), snapshot, 1) as workers:
        return recorded_stretches(demos, snapshot, LearnerSettings(), workers)


def tries_from(snapshot, starts, slip_at=(), **assignment):
    """Of a player who climbs well, but for the rungs that it slips at."""
    world, rng = world_kind(snapshot.world).start(snapshot.world, 0), np.random.default_rng(0)
    given = Assignment(snapshot.items, lambda one: one, snapshot.preprocessing, by_stage=True, **assignment)

    def network(*_):
        rung = world.inner.env.rung
        return 9 * np.eye(2)[[(rung + (rung in slip_at)) % 2]], np.zeros((1, 0))

    new_policy = partial(PolicyState, snapshot, snapshot.items, snapshot.control, rng)
    return run_in_step([play_starts(new_policy, world, 0, starts, given)], network)[0][1:]


def test_a_world_is_found_to_save_and_restore_unless_it_means_another_thing_or_is_told_not_to():
    def can(name, **keys):
        return world_kind(WorldSettings(**LADDER | {"id": f"own_worlds:{name}"}, **keys)).rewindable()

    assert can("Ladder") and not (can("Lights") or can("LadderOnDisk") or can("Ladder", rewindable=False))


def test_recorded_starts_are_the_recordings_own_states_with_the_memory_of_having_played_them(stretches):
    assert {stage: [len(one.starts) for one in own] for stage, own in stretches.items()} == {0: [5, 0], 1: [5, 0]}
    states = [SavedState.from_bytes(start.state) for start in stretches[1][0].starts]
    assert [start.back for start in stretches[1][0].starts] == [20, 16, 12, 8, 4]
    assert [state.world[0].tolist() for state in states] == [[rung, 2] for rung in (20, 24, 28, 32, 36)]
    assert all(state.inventory["rope"] and state.policy["memory"].any() for state in states)


def test_a_recording_that_turns_off_the_route_gives_no_starts_from_the_stage_before_that():
    weights = replace(blank_weights(), rules=NO_RULES, chain=chain_of("key:1 door:1 gem:1 key:2", NO_RULES))
    along = trajectory(key=[0, 1, 1, 1, 1], door=[0, 0, 0, 1, 1], gem=[0, 0, 0, 0, 1])
    off = trajectory(key=[0, 1, 1, 1, 2], door=[0, 0, 0, 1, 1], gem=[0] * 5)
    assert dict(_stages_played(along, weights)) == {0: range(1), 1: range(1, 3), 2: range(3, 4)}
    assert dict(_stages_played(off, weights)) == {0: range(1)}  # it may have been another door


def test_a_try_ends_with_its_stage_and_hands_over_and_one_that_is_cut_off_goes_on(snapshot, stretches):
    first, second = tries_from(snapshot, [stretches[0][0].starts[-1], Start()], most_steps=10)
    assert [(one.outcome.ending, one.outcome.steps) for one in (first, second)] == [(GOAL, 4), (PAUSED, 6)]
    assert first.experience[0].last_q is None and second.experience[0].last_q is not None
    rest, bell = tries_from(snapshot, [Start(0, second.state), Start(1, first.state)])
    assert (rest.outcome.steps, bell.outcome.steps, bell.experience[0].item, bell.state) == (14, 20, "bell", None)


def test_a_try_plays_on_through_a_stage_that_is_the_controllers_own(snapshot):
    (whole,) = tries_from(snapshot, [Start()], commanded=[1])
    assert (whole.outcome.ending, whole.outcome.passed) == (GOAL, [20, 40])


def test_recordings_that_dont_repeat_give_their_lengths_and_no_starts(run, snapshot, monkeypatch):
    kind = replace(world_kind(snapshot.world), repeats=False)
    monkeypatch.setattr("forger.algorithms.stretches.world_kind", lambda _: kind)
    with forger.read_demos(run / "demos.h5") as demos, start_actors(WorkerSettings(count=1), snapshot, 1) as workers:
        assert recorded_stretches(demos, snapshot, LearnerSettings(), workers)[1] == [Stretch(20, [], [])] * 2


def test_a_lost_life_is_terminal_and_play_can_go_on_after_it_but_a_stall_is_only_cut_off(snapshot):
    (slip,) = tries_from(snapshot, [Start()], slip_at=[3])
    assert (slip.outcome.ending, slip.outcome.steps, slip.experience[0].last_q) == (LOST_LIFE, 4, None)
    (last,) = tries_from(snapshot, [Start(0, slip.state)], slip_at=[5])
    assert (last.outcome.ending, last.outcome.steps, last.state) == ("fell", 3, None)
    (slow,) = tries_from(snapshot, [Start(frames=4, patience=9)])
    assert (slow.outcome.ending, slow.outcome.steps, slow.state) == (STALLED, 5, None)
    assert slow.experience[0].last_q is not None


def ended(start, ending, steps=10):
    passed = [0] * start.stage + [steps] * (ending == GOAL)
    return Try(start._replace(state=None), Outcome(0, steps, ending=ending, passed=passed), [], pickle.dumps(steps))


def curriculum_of(stages, length=200):
    weights = replace(blank_weights(" ".join(f"wood:{count + 1}" for count in range(stages))), rules=NO_RULES)
    own = {
        stage: [Stretch(length, [Start(stage, b"", Origin.RECORDING, back) for back in range(length, 0, -4)], [])]
        for stage in range(stages)
    }
    return Curriculum(weights, ["wood"], own, 0)


def test_starts_move_back_as_far_as_they_succeed_and_no_further():
    curriculum, reach = curriculum_of(1), [100] * 60 + [200] * 30
    backs = []
    for most in reach:
        for start in curriculum.starts(1, 128)[0]:
            curriculum.note(ended(start, GOAL if start.back <= most else STALLED)._replace(state=None))
        backs.append(curriculum.stages[0].back)
    assert backs[0] <= 12 and 80 < min(backs[40:60]) <= max(backs[:60]) <= 100 and backs[-1] == 200
    assert curriculum.progress() == [{"subtask": "1. wood:1", "tries": 0, "success": None, "back": 1, "failures": []}]


def test_the_budget_goes_to_the_stages_that_fail_and_that_play_comes_to():
    curriculum = curriculum_of(4)
    for _ in range(50):
        for stage, ending in enumerate([GOAL, LOST_LIFE, LOST_LIFE]):
            curriculum.note(ended(Start(stage), ending))
    drawn = Counter(starts[0].stage for starts in curriculum.starts(2000, 128))
    assert [drawn[stage] / drawn[1] for stage in range(4)] == pytest.approx([0.05, 1, 0.5, 0.25], abs=0.05)
    assert curriculum.progress()[1]["failures"] == [(LOST_LIFE, 1, 10)]
    origins = {start.origin for starts in curriculum.starts(50, 128) for start in starts if start.stage == 1}
    assert origins == set(Origin)


def test_a_lost_life_costs_a_stage_less_than_a_stall_since_the_game_goes_on():
    curriculum = curriculum_of(3)
    for ending in (GOAL, None) * 10:
        curriculum.note(ended(Start(0), ending or LOST_LIFE))
        curriculum.note(ended(Start(1), ending or STALLED))
    assert [stage.passes for stage in curriculum.stages[:2]] == pytest.approx([0.5 / (1 - 0.5 * 0.8), 0.5])


def test_a_try_has_twice_the_time_that_the_recording_took_from_its_start_and_so_has_its_retry(snapshot):
    starts = [start for starts in curriculum_of(1).starts(1, 128) for start in starts]
    assert all(start.back <= 12 and start.patience == 2 * start.back + 100 for start in starts)
    (curriculum := curriculum_of(1)).stages[0].stretches = []
    assert curriculum.starts(1, 128)[0][0].patience == 500
    (slip,) = tries_from(snapshot, [Start()], slip_at=[3])
    _, retry = tries_from(snapshot, [Start(0, slip.state, patience=50)], slip_at=[5], retries=1)
    assert (retry.start.origin, retry.start.patience) == (Origin.SETBACK, 50)


def test_a_try_that_spans_rounds_counts_once_with_all_its_frames():
    curriculum = curriculum_of(2)
    assert curriculum.note(ended(Start(), PAUSED, 128)) == []
    assert curriculum.note(ended(curriculum.starts(3, 128)[0][0], GOAL, 30)) == [(0, True, 158)]


def test_a_checkpoint_gives_back_only_states_that_run_no_code_and_what_cannot_travel_is_refused():
    state = {"board": np.arange(6).reshape(2, 3), "seen": {1, 2}, "blob": b"x"}
    np.testing.assert_equal(pickle.loads(plain_only(pickle.dumps(state, 5))), state)
    assert plain_only(pickle.dumps(Counter())) is None
    with pytest.raises(ForgerError, match=r"online\.saved_starts=false"):
        SavedState(lambda: 0, {}, {}).to_bytes()


def test_it_is_the_default_and_a_stopped_run_with_other_workers_ends_the_same(run, tmp_path, monkeypatch):
    keys = {"weights": run / "weights", "trust": True, "steps": 1500, "validation_episodes": 2, "world.copies": 2}
    keys |= {"online": {"round": 4, "batch_size": 32, "start": 10}}
    whole, save, saves = forger.forge(run_dir=tmp_path / "whole", workers=2, **keys), Checkpoint.save, []

    def save_and_stop(self, state):
        saves.append(None)
        if len(saves) == 20:
            save(self, state)
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save_if_due", save_and_stop)
    with pytest.raises(KeyboardInterrupt):
        forger.forge(run_dir=tmp_path, workers=1, **keys)
    assert (forger.forge(run_dir=tmp_path, workers=1, **keys) / "manifest.json").read_text() == (
        whole / "manifest.json"
    ).read_text()
    assert read_weights(whole).training["subtasks"][0]["back"] is not None
    forger.evaluate(weights=whole, trust=True, episodes=1, workers=1, run_dir=tmp_path)
    assert "Way back through the recordings" in (tmp_path / "report.html").read_text()
