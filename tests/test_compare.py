"""Statistics, comparisons, and what a report says of its agent."""

import base64
import csv
import json
import re

import numpy as np
import pytest

import forger
from forger.agent.storage import read_weights
from forger.cli import main
from forger.errors import ForgerError
from forger.evaluation.statistics import paired_t_test, sign_test, student, wilson
from forger.rollout.actor import Actor

BOT = {"name": "gymnasium", "id": "minigrid:MiniGrid-Empty-5x5-v0", "observe": ["image"]}


def test_the_statistics_by_hand():
    assert student([1, 2, 3]) == pytest.approx((2, 2 - 4.3027 / 3**0.5, 2 + 4.3027 / 3**0.5), abs=1e-4)
    assert student([5]) == (5, None, None)
    assert wilson(8, 10) == pytest.approx((0.8, 0.4902, 0.9433), abs=1e-4)
    assert wilson(0, 10) == pytest.approx((0, 0, 3.8415 / 13.8415), abs=1e-4)
    assert sign_test([1, 1, 1, 1, 0.5, -1, 0, 0]) == pytest.approx(2 * (1 + 6) / 64)
    assert sign_test([0]) == sign_test([1, -1]) == paired_t_test([0, 0]) == 1
    assert paired_t_test([1, 2, 3]) == pytest.approx(1 - (12 / 14) ** 0.5)  # t = sqrt(12), with 2 degrees of freedom


def write_run(folder, rate, seed, successes, first_world=0, **more):
    """Ten worlds, of which the first few are successes."""
    episodes = [{"seed": first_world + n, "reward": float(n < successes), "ending": "", "items": []} for n in range(10)]
    validation = [{"steps": steps + seed, "reward": steps / 100, "rates": {}} for steps in (0, 100)]
    settings = {"learner.learning_rate": rate, "pretrain.seed": seed, "goal": None, **more}
    summary = {"version": 1, "world": "w", "chain": [], "items": {}, "weights": folder.name, "seed": first_world}
    folder.mkdir(parents=True)
    (folder / "evaluation.json").write_text(
        json.dumps(summary | {"episodes": episodes, "settings": settings, "validation": validation})
    )
    return folder


def test_two_settings_by_three_seeds_give_two_rows(tmp_path):
    for number, (rate, seed) in enumerate((rate, seed) for seed in range(3) for rate in (0.1, 0.2)):
        write_run(tmp_path / "sweep" / str(number), rate, seed, 1 + seed + 5 * (rate == 0.2))
    low, high = forger.compare(runs=[tmp_path / "sweep"], run_dir=tmp_path)
    assert [(row["learner.learning_rate"], row["seeds"], row["success rate"]) for row in (low, high)] == [
        (0.1, 3, 0.2),
        (0.2, 3, 0.7),
    ]
    assert (high["success rate low"], high["success rate high"], low["success rate low"]) == (0.4516, 0.9484, 0)
    assert (high["paired worlds"], high["success difference"], high["success p"]) == (10, 0.5, 2 / 2**7)
    with (tmp_path / "comparison.csv").open() as file:
        assert [row["mean reward"] for row in csv.DictReader(file)] == ["0.2", "0.7"]
    assert "data:image/svg" in (tmp_path / "comparison.html").read_text()


def test_runs_that_differ_in_many_settings_go_by_their_folders(tmp_path):
    runs = [write_run(tmp_path / name, 0.1, 0, 5, **{f"key{n}": name for n in range(40)}) for name in ("ours", "paper")]
    forger.compare(runs=runs, run_dir=tmp_path)
    page = (tmp_path / "comparison.html").read_text()
    assert f"<th>{runs[1]}" in page and "<td>key39<td>ours<td>paper" in page and "key39=" not in page


def test_other_worlds_are_not_paired_and_users_text_stays_text(tmp_path):
    runs = [write_run(tmp_path / str(n), 0.1, 0, 5, 100 * n, name=name) for n, name in enumerate(["=1+1", "<b>"])]
    rows = forger.compare(runs=runs, run_dir=tmp_path)
    assert len(rows) == 2 and "success p" not in rows[1]
    assert "'=1+1" in (tmp_path / "comparison.csv").read_text()
    assert "name=&lt;b&gt;" in (tmp_path / "comparison.html").read_text()


def test_agents_with_the_same_settings_and_seed_are_told_apart_by_their_weights(tmp_path):
    rows = forger.compare(runs=[write_run(tmp_path / name, 0.1, 0, 5) for name in "ab"], run_dir=tmp_path)
    assert [row["weights"] for row in rows] == ["a", "b"]


@pytest.mark.parametrize(("text", "message"), [(None, "holds no evaluation.json"), ("[]", "is damaged")])
def test_a_run_that_cannot_be_read_is_named(text, message, tmp_path):
    if text:
        (tmp_path / "evaluation.json").write_text(text)
    with pytest.raises(ForgerError, match=message):
        forger.compare(runs=[tmp_path], run_dir=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_sweep_ends_with_it_and_can_hold_its_worlds_fixed(tiny_run, tmp_path):
    keys = f"recipe=smoke demos={tiny_run}/demos.h5 pretrain.updates=2 forge.steps=null world.max_steps=5 workers=1"
    sweep = f"seed=0,1 learner.learning_rate=0.001,0.01 evaluate.seed=7 evaluate.episodes=1 run_dir={tmp_path}"
    assert main(["run", "--multirun", *keys.split(), *sweep.split()]) == 0
    with (tmp_path / "comparison.csv").open() as file:
        assert [(row["job"], row["seeds"]) for row in csv.DictReader(file)] == [("0 2", "2"), ("1 3", "2")]
    rows = forger.compare(runs=[tmp_path], run_dir=tmp_path / "again")
    assert [(row["learner.learning_rate"], row["seeds"]) for row in rows] == [(0.001, 2), (0.01, 2)]
    assert rows[1]["paired worlds"] == 1 and read_weights(tmp_path / "3/weights").training["settings"]["seed"] == 1


def test_a_report_says_how_its_agent_was_made_and_holds_its_data(tiny_run):
    page = (tiny_run / "report.html").read_text()
    text = " ".join(re.sub("<.*?>", " ", page).split())
    for words in ("0 in pretraining", "Demonstrations 5", "Pretraining took", "of 2 unseen worlds", "is gathered"):
        assert words in text
    assert "learner.batch_size=32 (default: unset)" in text and "learner.gamma" not in text
    data = re.search(r'download="evaluation.json" href="data:.*?,(.*?)"', page)[1]
    assert json.loads(base64.b64decode(data)) == json.loads((tiny_run / "evaluation.json").read_text())


def test_a_flat_agent_has_a_success_rate_and_its_report_the_worlds_own_limit_and_pictures(tmp_path, monkeypatch):
    episode = {"observations": {"image": np.ones((3, 7, 7, 3), "u1")}, "actions": [0, 0], "rewards": [0, 1]}
    demos = forger.add_demos([episode], world=BOT, demos=tmp_path / "demos.h5")
    keys = {"network": {"hidden": 4, "channels": 4, "blocks": 0, "memory": False}, "learner": {"batch_size": 4}}
    weights = forger.pretrain(demos=demos, updates=20, tune=[], run_dir=tmp_path, world={"rut_penalty": 0}, **keys)
    clips, render = [], Actor.render
    monkeypatch.setattr(Actor, "render", lambda *given: (clips.append(render(*given)), clips[-1])[1])
    keys = {
        "weights": weights,
        "trust": True,
        "episodes": 2,
        "workers": 1,
        "control.temperature": 0,
        "run_dir": tmp_path,
    }
    assert forger.evaluate(**keys)["success"] == {"count": 0, "rate": 0, "interval": [0, 0.6576], "median_steps": None}
    page = (tmp_path / "report.html").read_text()
    assert "cut off after 100 steps" in page and "with 100% success" in page
    assert {image.shape for _, image, _ in clips[0].frames} == {(320, 320, 3)}
    assert forger.evaluate(success_reward=0, **keys)["success"]["rate"] == 1
