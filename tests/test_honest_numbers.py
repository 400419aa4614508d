"""A figure means what it seems to."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from helpers import blank_weights

import forger
from forger.chains.rules import NO_RULES
from forger.chains.sequences import sequence_of
from forger.cli import main
from forger.evaluation.comparison import Run, group_runs
from forger.evaluation.scores import print_rates, summarise
from forger.rollout.failures import LOST
from forger.rollout.outcome import Outcome, value_of

FLAT = replace(blank_weights(), chain=())


def test_each_unit_of_a_subtask_counts_towards_a_score():
    weights = blank_weights("wood:8 stone:2")
    outcomes = Outcome(0, held={"wood": 1}), Outcome(0, held={"wood": 6}), Outcome(0, passed=[9], held={"stone": 1})
    assert [value_of(outcome, weights) for outcome in outcomes] == [1 / 16, 6 / 16, 3 / 4]


def test_the_table_has_each_subtask_with_its_steps_and_skips_those_that_nobody_came_to(capsys):
    outcomes = [Outcome(0, passed=[10, 1500]), Outcome(1, passed=[20]), Outcome(2, passed=[60]), Outcome(3)]
    print_rates(summarise(outcomes, blank_weights("wood:1 stone:1 wood:2 coal:1 iron:1")))
    rows = [line.split() for line in capsys.readouterr().out.splitlines() if "/4" in line]
    assert [(row[1], row[2], *row[7:]) for row in rows] == [
        ("wood:1", "3/4", "20"),
        ("stone:1", "1/4", "1,500"),
        ("wood:2", "0/4"),
        ("iron:1", "0/4"),
    ]


def test_a_lost_episode_has_no_reward():
    summary = summarise([Outcome(0, reward=-6), Outcome(1, ending=LOST), Outcome(2, reward=-8)], FLAT, -7)
    assert (summary["mean_reward"], summary["success"]["count"], summary["episodes"][1]["reward"]) == (-7, 1, None)
    assert Run("", summary, {}, (0,), {}).reward == -7


def test_the_worlds_own_verdict_is_a_flat_agents_success(tmp_path):
    world = {"name": "gymnasium", "id": "own_worlds:Judged-v0"}
    episode = {"observations": np.zeros((2, 1)), "actions": [0]}
    demos = forger.add_demos([episode], world=world, demos=tmp_path / "d.h5")
    weights = forger.pretrain(demos=demos, updates=1, network={"hidden": 4}, run_dir=tmp_path)
    keys = {"weights": weights, "episodes": 4, "trust": True, "workers": 1, "run_dir": tmp_path}
    summary = forger.evaluate(**keys)
    assert [one["success"] for one in summary["episodes"]] == [one["seed"] % 2 == 0 for one in summary["episodes"]]
    assert "is_success" in summary["success_rule"] and forger.evaluate(success_reward=1, **keys)["success"]["rate"] == 1


def test_a_negative_count_is_no_gain():
    assert [
        *map(str, sequence_of({"coin": np.array([0, -2, -1, 0]), "gem": np.array([-1, 0, 0, 1])}, (), NO_RULES))
    ] == ["gem:1"]


def run(weights, training_seed, evaluation_seed=0, chain=("gem:1",), **settings):
    episodes = [{"seed": 4 * evaluation_seed + n, "reward": 1.0, "ending": "goal", "success": True} for n in range(4)]
    summary = {"weights": weights, "chain": chain, "episodes": episodes}
    return Run(weights, summary, settings, (training_seed, evaluation_seed), {"weights": weights})


def test_seeds_that_agree_have_the_interval_of_their_episodes():
    (group,) = group_runs([run("a", 0), run("b", 1)])
    assert group.success == pytest.approx((1, 0.6756, 1), abs=1e-4) and group.reward == (1, None, None)


@pytest.mark.parametrize(
    ("other", "seeds"),
    [
        (run("a", 0), [1]),
        (run("a", 0, 1), [2]),
        (run("b", 1, 1), [2]),
        (run("b", 0, 1), [1, 1]),
        (run("b", 1, chain=("key:1",)), [1, 1]),
        (run("b", 1, **{"forge.minutes": 5}), [1, 1]),
    ],
)
def test_runs_are_seeds_of_one_setting_only_if_nothing_else_differs(other, seeds):
    assert [len(group.runs) for group in group_runs([run("a", 0), other])] == seeds


def test_jobs_of_an_earlier_sweep_are_not_counted(small_run, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(small_run, tmp_path / "run"))
    for seeds in ("0,1,2", "5,6"):
        assert (
            main(f"evaluate -m weights=weights trust=yes workers=1 episodes=1 seed={seeds} run_dir=sweep".split()) == 0
        )
    assert [row["runs"] for row in forger.compare(runs=["sweep"])] == ["sweep/0 sweep/1"]
    assert json.loads((tmp_path / "run/sweep/0/earlier/1/evaluation.json").read_text())["seed"] == 0
