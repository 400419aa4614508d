"""Files written by earlier releases must go on opening. Nothing in tests/formats/ is ever rewritten."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import forger
from forger.agent.storage import read_weights
from forger.commands.table import COMMANDS
from forger.config.keys import value_of

V1 = Path(__file__).parent / "formats" / "v1"
RELEASED = V1 / "released"  # whole runs, written by commit 40fe931 with the keys below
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


def still_says(new, old):
    """Fields may have been added."""
    if isinstance(old, dict):
        return all(still_says(new[name], value) for name, value in old.items())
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


@pytest.mark.parametrize("stopped", ["crafter-in-forge", "lights-in-pretrain", "lights-in-forge", "lights-in-evaluate"])
def test_a_stopped_run_goes_on_to_where_its_release_took_it(stopped, tmp_path, capsys):
    world, _, stage = stopped.split("-")
    folder, finished = shutil.copytree(RELEASED / stopped, tmp_path / "run"), RELEASED / f"{world}-finished"
    for _ in range(2):
        result = forger.run(run_dir=folder, **SMALL, **KEYS[world])
    assert f"{stage}-checkpoint.h5" in capsys.readouterr().out
    assert still_says(result["episodes"], json.loads((finished / "evaluation.json").read_text())["episodes"])
    ours, theirs = read_weights(folder / "weights"), read_weights(finished / "weights")
    assert ours.training["forge_settings"]["updates"] == theirs.training["forge_settings"]["updates"] > 0
    for name, tensor in theirs.trunk.items():  # another processor adds in another order
        assert np.median(np.abs(ours.trunk[name] - tensor)) < 1e-5, name


@pytest.mark.parametrize("world", KEYS)
def test_a_finished_runs_files_open_and_play(world, tmp_path, capsys):
    folder = shutil.copytree(RELEASED / f"{world}-finished", tmp_path / "run")
    measured = json.loads((folder / "evaluation.json").read_text())
    forger.inspect(source=folder, sheet=tmp_path / "sheet.png")
    assert "2 episodes of" in capsys.readouterr().out
    keys = {"weights": folder / "weights", "chain": folder / "chain.json", "trust": True, "workers": 1}
    assert still_says(forger.evaluate(episodes=len(measured["episodes"]), run_dir=tmp_path, **keys), measured)
    assert still_says(forger.run(recipe=folder / "config.yaml", run_dir=folder), measured)
    (row,) = forger.compare(runs=[folder], run_dir=tmp_path)
    assert row["mean reward"] == pytest.approx(measured["mean_reward"], abs=1e-4)


def test_every_released_name_preset_and_key_still_works(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    released = json.loads((RELEASED / "interface.json").read_text())
    assert set(released["names"]) <= set(forger.__all__) <= set(dir(forger))
    for group, names in released["choices"].items():
        for name in names:
            COMMANDS["run"].configure({group: name})
    for command, keys in released["keys"].items():
        settings = COMMANDS[command].configure(keys).settings
        renamed = {"online.loss": "ppo"} if "online.loss" in keys else {}
        assert {name: value_of(settings, name) for name in keys} == keys | renamed


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_stopped_quick_start_keeps_the_recipe_that_it_began_with(version, tmp_path):
    (tmp_path / "config.yaml").write_text(
        f"defaults_version: {version}\npretrain: {{updates: 3500}}\nlearner: {{batch_size: 256}}"
    )
    settings = COMMANDS["run"].configure({"run_dir": tmp_path}).settings
    expected = (1000, 512, "muon") if version == 3 else (3500, 256, "adam")
    assert (settings.pretrain.updates, settings.learner.batch_size, settings.learner.optimiser) == expected
