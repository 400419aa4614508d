"""Files written by earlier releases must go on opening. Nothing in tests/formats/ is ever rewritten."""

import json
import shutil
from copy import deepcopy
from pathlib import Path

import h5py
import numpy as np
import pytest

import forger
from forger.agent.storage import read_weights
from forger.algorithms.learner.updates import Learner
from forger.commands.table import COMMANDS
from forger.replay.agent_buffers import AgentBuffers

FORMATS = Path(__file__).parent / "formats"
V1, V2 = FORMATS / "v1", FORMATS / "v2"
RELEASED = {1: V1 / "released", 2: V2}  # whole runs, written by the commits 40fe931 and 9dfd5c1 with the keys below
SMALL = {"record": {"episodes": 2}, "learner": {"batch_size": 8}, "pretrain": {"updates": 6}, "workers": 1}
KEYS = {
    "crafter": {
        "recipe": "smoke",
        "goal": "wood",
        "world": {"max_steps": 30, "copies": 2},
        "network": {"channels": 4, "hidden": 4},
        "online": {"round": 2, "batch_size": 8, "start": 10, "capacity": 200, "updates_per_step": 0.05},
        "forge": {"steps": 240, "validation_episodes": 1},
        "evaluate": {"episodes": 2},
    },
    "lights": {
        "world": {"name": "custom", "id": "own_worlds:Slow", "demonstrator": "own_worlds:press_the_lit"},
        **{"world.max_steps": 4, "world.copies": 1, "network.hidden": 4, "online": "paper", "online.start": 5},
        **{"online.capacity": 40, "online.round": 4, "online.batch_size": 8, "evaluate.episodes": 3},
        "forge": {"steps": 60, "validation_episodes": 1},
    },
}


def keys_of(world, version):
    return SMALL | KEYS[world] | ({"online": "dqfd"} if (world, version) == ("lights", 2) else {})


def still_says(new, old):
    """Fields may have been added."""
    if isinstance(old, dict):
        return all(
            still_says(new[name], value) for name, value in old.items() if name not in ("version", "reward_interval")
        )
    return len(new) == len(old) and all(map(still_says, new, old)) if isinstance(old, list) else new == old


def test_a_version_1_store_opens_whole():
    (demo,) = forger.read_demos(V1 / "demos.h5")
    assert (demo.name, demo.source, demo.seed, demo.terminal) == ("first", "scripted", 7, True)
    assert demo.images[:, 0, 0, 0].tolist() == [0, 1, 2]
    assert (demo.actions.tolist(), demo.rewards.tolist(), demo.inventory["wood"].tolist()) == (
        [5, 8],
        [1, 0],
        [1, 2, 0],
    )
    assert (demo.commands, demo.ignored.tolist()) == ([(1, ("place", "table"))], [False, True])


def test_version_1_weights_give_the_values_they_gave():
    agent = forger.load(V1 / "weights")
    states = (np.arange(64 * 64 * 3) % 251).astype(np.uint8).reshape(1, 64, 64, 3)
    assert [str(step) for step in agent.chain] == ["wood:3", "wood_pickaxe:1"]
    assert agent.q_values("wood_pickaxe", states) == pytest.approx(np.loadtxt(V1 / "q.txt", ndmin=2), abs=1e-5)


def state_in(checkpoint):
    """As it is stored, with no upgrade."""
    with h5py.File(checkpoint) as file:

        def array_in(part):
            return file[next(iter(part.values()))][()] if part.keys() & {"$array", "$frames"} else part

        return json.loads(file["state"][()].tobytes(), object_hook=array_in)


def note_restored(monkeypatch, kind, state_of):
    states, restore = [], kind.restore
    monkeypatch.setattr(kind, "restore", lambda self, saved: (restore(self, saved), states.append(state_of(self))))
    return states


@pytest.mark.parametrize("stopped", ["crafter-in-forge", "lights-in-pretrain", "lights-in-forge"])
@pytest.mark.parametrize("version", RELEASED)
def test_stopped_training_goes_on_with_all_that_it_had_learned_and_played(version, stopped, tmp_path, monkeypatch):
    """Its later batches differ from its release's, which cut the demonstrations into other rows."""
    world, _, stage = stopped.split("-")
    folder = shutil.copytree(RELEASED[version] / stopped, tmp_path / "run")
    stored = state_in(next(folder.rglob(f"{stage}-checkpoint.h5")))
    learners = note_restored(monkeypatch, Learner, lambda own: deepcopy(own.state(own._subagents.groups)))
    buffers = note_restored(monkeypatch, AgentBuffers, lambda own: (own.state()["frames"][:], own.transitions.copy()))
    result = forger.run(run_dir=folder, **keys_of(world, version))
    assert forger.run(run_dir=folder, **keys_of(world, version))["episodes"] == result["episodes"]

    np.testing.assert_equal(
        learners[0], (stored["lessons"][0] if stage == "pretrain" else stored)["trainer"]["learner"]
    )
    if stage == "forge":
        (frames, rows), theirs = buffers[0], stored["played"]["transitions"]
        assert len(theirs) and np.array_equal(frames, stored["played"]["frames"])
        assert all(
            np.array_equal(rows[name][: len(theirs)], theirs[name]) for name in ("action", "rewards", "discounts")
        )
    ours, theirs = (read_weights(run / "weights") for run in (folder, RELEASED[version] / f"{world}-finished"))
    assert ours.network == theirs.network and still_says(ours.training["settings"], theirs.training["settings"])
    assert ours.training["forge_settings"]["updates"] == pytest.approx(
        theirs.training["forge_settings"]["updates"], abs=1
    )


@pytest.mark.parametrize("version", RELEASED)
def test_a_stopped_evaluation_ends_as_its_release_ended_it(version, tmp_path, capsys):
    folder = shutil.copytree(RELEASED[version] / "lights-in-evaluate", tmp_path / "run")
    result = forger.run(run_dir=folder, **keys_of("lights", version))
    assert "evaluate-checkpoint.h5" in capsys.readouterr().out
    finished = json.loads((RELEASED[version] / "lights-finished" / "evaluation.json").read_text())
    assert still_says(result["episodes"], finished["episodes"])


@pytest.mark.parametrize("world", KEYS)
@pytest.mark.parametrize("version", RELEASED)
def test_a_finished_runs_files_open_and_play(version, world, tmp_path, capsys):
    folder = shutil.copytree(RELEASED[version] / f"{world}-finished", tmp_path / "run")
    measured = json.loads((folder / "evaluation.json").read_text())
    forger.inspect(source=folder, sheet=tmp_path / "sheet.png")
    assert "2 episodes of" in capsys.readouterr().out
    keys = {"weights": folder / "weights", "chain": folder / "chain.json", "trust": True, "workers": 1}
    again = forger.evaluate(episodes=len(measured["episodes"]), run_dir=tmp_path, **keys)
    assert still_says(again, measured)
    assert still_says(forger.run(recipe=folder / "config.yaml", run_dir=folder), measured)
    (row,) = forger.compare(runs=[folder], run_dir=tmp_path)
    assert row["mean reward"] == pytest.approx(measured["mean_reward"], abs=1e-4)


@pytest.mark.parametrize("name", ["lights-finished/weights", "export", "combined"])
def test_version_2_agents_give_the_values_they_gave_and_play(name, tmp_path):
    agent = forger.load(V2 / name, trust=True)
    for item, q in json.loads((V2 / "q.json").read_text())[name].items():
        assert agent.q_values(item, list(np.eye(3))) == pytest.approx(np.array(q), abs=1e-5)
    assert forger.evaluate(weights=V2 / name, trust=True, episodes=2, workers=1, run_dir=tmp_path)["episodes"][1][
        "steps"
    ]


def test_code_that_an_earlier_releases_run_names_is_not_taken_over_without_trust(tmp_path):
    shutil.copy(V2 / "lights-finished" / "config.yaml", tmp_path)
    worlds = (
        COMMANDS["run"].configure({"run_dir": tmp_path, "trust": trust}).settings.world for trust in (False, True)
    )
    assert [world.id for world in worlds] == [None, "own_worlds:Slow"]


def test_an_earlier_releases_run_keeps_its_settings_but_for_those_that_are_given(tmp_path):
    shutil.copy(V2 / "crafter-finished" / "config.yaml", tmp_path)
    settings = COMMANDS["run"].configure({"run_dir": tmp_path, "pretrain.updates": 7}).settings
    assert (settings.pretrain.updates, settings.learner.batch_size, settings.learner.before_death) == (7, 8, 0)
    assert COMMANDS["run"].configure({"run_dir": tmp_path, "recipe": "diamond"}).settings.learner.batch_size is None
