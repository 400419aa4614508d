import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from helpers import blank_weights

import forger
from forger.agent.storage import read_weights
from forger.chains.chain import Subtask
from forger.config.sections import LoggerSettings
from forger.errors import ForgerError
from forger.evaluation.report import Origin, render_report
from forger.evaluation.scores import rate, score_subagents, summarise
from forger.hub.logger import logging_to
from forger.rollout.outcome import Attempt, Clip, Outcome


@pytest.fixture
def inputs(tiny_run, tmp_path):
    return {"demos": tiny_run / "demos.h5", "chain": tiny_run / "chain.json", "run_dir": tmp_path, "updates": 3}


def test_a_run_leaves_its_files(tiny_run):
    names = {path.name for path in tiny_run.glob("[!.]*")}
    assert names == {"config.yaml", "demos.h5", "chain.json", "weights", "evaluation.json", "report.html"}
    page = (tiny_run / "report.html").read_text()
    assert page.count("data:video/mp4") == 2 and "data:image/svg" in page
    assert not re.search(r'(src|href)="(?!data:)', page)


def test_evaluation_repeats_on_workers_and_leaves_the_weights_alone(tiny_run, tmp_path):
    before = {file: file.read_bytes() for file in (tiny_run / "weights").iterdir()}
    keys = {"weights": tiny_run / "weights", "episodes": 34, "world": {"max_steps": 20}, "run_dir": tmp_path}
    assert forger.evaluate(workers=2, **keys) == forger.evaluate(workers=1, **keys)
    assert len(json.loads((tmp_path / "evaluation.json").read_text())["episodes"]) == 34
    assert before == {file: file.read_bytes() for file in (tiny_run / "weights").iterdir()}


def test_the_report_films_the_best_and_the_worst_episode_of_all_jobs(tmp_path):
    keys = {"goal": "stone", "episodes": 9, "world": {"copies": 3, "max_steps": 60}, "workers": 1}
    episodes = forger.evaluate(weights="crafter-pretrained", run_dir=tmp_path, **keys)["episodes"]
    merit = {one["seed"]: (one["subtasks_passed"], -one["steps"]) for one in episodes}
    filmed = [int(seed) for seed in re.findall(r"episode\.</b> Seed (\d+)", (tmp_path / "report.html").read_text())]
    assert filmed[0] == max(merit, key=merit.get) and merit[filmed[1]][0] == min(merit.values())[0]
    assert merit[filmed[0]] > merit[filmed[1]]


def test_a_runs_config_is_a_recipe_and_a_changed_one_is_named(tiny_run, tmp_path, capsys):
    folder = shutil.copytree(tiny_run, tmp_path / "run")
    with pytest.raises(ForgerError, match=r"pretrain\.updates was 60 and is now 61"):
        forger.run(recipe=folder / "config.yaml", run_dir=folder, pretrain={"updates": 61})
    result = forger.run(recipe=folder / "config.yaml", run_dir=folder, evaluate={"episodes": 1})
    assert "trained already" in capsys.readouterr().out
    assert len(result["episodes"]) == 1


def test_separate_networks_can_be_trained_one_at_a_time(inputs):
    keys = inputs | {"network": {"shared": False, "channels": 8, "hidden": 16}, "learner": "paper"}
    first = read_weights(forger.pretrain(items=["wood"], **keys))
    second = read_weights(forger.pretrain(items=["stone"], item_updates={"stone": 2}, **keys))
    assert (list(first.items), list(second.items), second.trunk) == (["wood"], ["wood", "stone"], {})
    assert all(np.array_equal(tensor, second.items["wood"][name]) for name, tensor in first.items["wood"].items())
    assert second.training["pretrain"]["stone"][-1]["update"] == 2
    with pytest.raises(ForgerError, match="exists already"):
        forger.pretrain(**keys)


def test_an_item_with_no_demonstrations_is_an_error(inputs):
    with pytest.raises(ForgerError, match=r"No demonstration .* gains .*diamond"):
        forger.pretrain(**inputs | {"chain": "crafter-diamond"})


def test_weights_for_another_world_are_refused(tiny_run, tmp_path):
    with pytest.raises(ForgerError, match="for the world crafter, not minerl"):
        forger.evaluate(weights=tiny_run / "weights", world="minerl", run_dir=tmp_path)


def test_wilson_intervals():
    assert rate(50, 100)["interval"] == [0.4038, 0.5962]
    assert rate(0, 10)["interval"] == [0, 0.2775]


def test_sub_agents_are_scored_over_the_episodes_that_gave_them_a_turn():
    outcomes = [
        Outcome(0, attempts=[Attempt("wood", 10), Attempt("wood", 5, True), Attempt("stone", 99, longest_repeat=90)]),
        Outcome(1, attempts=[Attempt("wood", 40)]),
    ]
    wood, stone = score_subagents(outcomes, blank_weights("wood:1 stone:1"))
    assert (wood.visits, wood.success, wood.frames, wood.repeats_itself) == (2, 0.5, 15, False)
    assert (stone.visits, stone.success, stone.frames, stone.repeats_itself) == (1, 0, None, True)


def test_a_sub_agent_is_scored_on_each_visit_to_its_item():
    outcome = Outcome(0, attempts=[Attempt("wood", 10, True), Attempt("stone", 5, True), Attempt("wood", 99)])
    wood, _ = score_subagents([outcome], blank_weights("wood:1 stone:1 wood:2"))
    assert (wood.visits, wood.success, wood.frames) == (2, 0.5, 10)


def test_names_stay_text_in_the_report():
    name = "<script>$\\x$"
    weights = replace(
        blank_weights(), chain=(Subtask(name, 1),), training={"pretrain": {name: [{"update": 1, "q": 1}]}}
    )
    outcome, clip = Outcome(0, ending=name, attempts=[Attempt(name)]), Clip()
    clip.finish(np.zeros((64, 64, 3), np.uint8), name)
    page = render_report(
        summarise([outcome], weights), [outcome], [(outcome, clip)] * 2, weights, Origin({name: (name, name)}, {})
    )
    assert "&lt;script&gt;" in page and "<script>" not in page


def test_a_long_episode_is_thinned_evenly():
    clip = Clip()
    for _ in range(2000):
        clip.add(None, "")
    assert [number for number, *_ in clip.frames] == list(range(0, 2000, 4))


def test_tensorboard_gets_a_scalar_for_each_item_and_metric(tmp_path):
    from forger.networks.backend import tf

    with logging_to(LoggerSettings("tensorboard"), "forge", tmp_path, {}) as logger:
        logger.log({"wood": {"update": 7, "success": 0.25}})
    (file,) = (tmp_path / "tensorboard" / "forge").iterdir()
    events = tf.compat.v1.train.summary_iterator(str(file))
    found = {
        value.tag: (event.step, float(tf.make_ndarray(value.tensor)), value.metadata.plugin_data.plugin_name)
        for event in events
        for value in event.summary.value
    }
    assert found["wood/success"] == (7, 0.25, "scalars")
