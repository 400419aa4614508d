import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import pytest

import forger
from forger.errors import ForgerError
from forger.files import owning, write_text
from forger.stages import checkpoint

RUN = {
    "recipe": "smoke",
    "goal": "wood_pickaxe",
    "world": {"max_steps": 40, "copies": 1},
    "network": {"channels": 8, "hidden": 16},
    "learner": {"batch_size": 8, "target_every": 3},
    "online": {
        "round": 2,
        "retries": 0,
        "batch_size": 8,
        "td_share": 0.125,
        "start": 20,
        "capacity": 200,
        "updates_per_step": 0.03,
    },
    "pretrain": {"updates": 8},
    "forge": {"steps": 560, "validations": 2, "validation_episodes": 1},
    "evaluate": {"episodes": 1},
    "workers": 1,
}


def contents(folder):
    files = [*folder.glob("weights/*"), *folder.glob("forging/*/*"), folder / "evaluation.json"]
    return {file.relative_to(folder): file.read_bytes() for file in files}


def test_a_run_stopped_in_each_stage_ends_as_an_undisturbed_one_does(tiny_run, tmp_path, monkeypatch):
    keys, whole, stopped = RUN | {"demos": tiny_run / "demos.h5"}, tmp_path / "whole", tmp_path / "stopped"
    forger.run(run_dir=whole, **keys)
    assert "<h2>Forging</h2>" in (whole / "report.html").read_text()

    save, saves = checkpoint.Checkpoint.save_if_due, []

    def save_and_stop(self, state):
        save(self, state)
        saves.append(self._path.name)
        if saves.count(self._path.name) == 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN", 0)
    monkeypatch.setattr(checkpoint.Checkpoint, "save_if_due", save_and_stop)
    for _ in ("pretrain", "forge"):
        with pytest.raises(KeyboardInterrupt):
            forger.run(run_dir=stopped, **keys)
    forger.run(run_dir=stopped, **keys | {"workers": 2})
    assert saves.count("pretrain-checkpoint.h5") == 8  # no update was done twice
    assert contents(stopped) == contents(whole)
    assert not list(stopped.rglob("*checkpoint*"))
    updates = json.loads((whole / "weights" / "manifest.json").read_text())["training"]["validation"][-1]["update"]
    assert updates > 10


def test_a_checkpoint_of_other_settings_or_inputs_or_a_newer_or_damaged_one_is_refused(tmp_path, monkeypatch):
    from forger.settings import PretrainSettings

    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN", 0)
    path, taken = tmp_path / "c.h5", []

    def restore(store="a", **keys):
        checkpoint.Checkpoint(path, PretrainSettings(**keys), {"the store": store}).restore(taken.append)

    checkpoint.Checkpoint(path, PretrainSettings(), {"the store": "a"}).save_if_due(lambda: {"done": [3]})
    restore(demos="moved.h5")
    assert taken == [{"done": [3]}]
    with pytest.raises(ForgerError, match="updates was 7000 and is now 5, the store was a and is now b"):
        restore("b", updates=5)
    with h5py.File(path, "a") as file:
        file.attrs["version"] = 2
    with pytest.raises(ForgerError, match="format version 2"):
        restore()
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(ForgerError, match=r"c\.h5 is damaged"):
        restore()


def test_a_version_1_checkpoint_goes_on(tmp_path, monkeypatch, capsys):
    shutil.copytree(Path(__file__).parent / "formats" / "v1" / "stopped", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    forger.run(recipe="config.yaml", run_dir=".")
    assert "Going on from forge-checkpoint.h5" in capsys.readouterr().out
    assert forger.read_demos("demos.h5")[0].observations[2].tolist() == [1, 1.125, 1.25, 1.375]


def test_a_second_process_is_kept_out_of_a_folder(tmp_path):
    command = [sys.executable, "-m", "forger", "evaluate", "weights=crafter-pretrained", f"run_dir={tmp_path}"]
    with owning(tmp_path), owning(tmp_path):
        second = subprocess.run(command, capture_output=True, text=True)
    assert second.returncode == 2 and "Another forger is working in" in second.stderr


def test_the_draft_of_a_killed_process_is_cleared_and_a_living_ones_is_not(tmp_path):
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        pass
    dead, living = (tmp_path / f".a[1].txt.{pid}.partial" for pid in (ended.pid, os.getppid()))
    dead.touch(), living.touch()
    write_text(tmp_path / "a[1].txt", "whole")
    assert not dead.exists() and living.exists()
