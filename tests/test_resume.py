import os
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import pytest

import forger
from forger.commands.resuming import checkpoint_of
from forger.errors import ForgerError
from forger.io import checkpoint
from forger.io.files import owning, write_text


def test_separate_networks_stopped_in_mid_job_end_as_undisturbed_ones_do(tiny_run, tmp_path, monkeypatch):
    keys = {"demos": tiny_run / "demos.h5", "chain": tiny_run / "chain.json", "items": ["wood", "stone"], "updates": 8}
    keys |= {"network": "minerl_dqfd", "learner": "paper", "learner.batch_size": 4, "learner.target_every": 3}
    whole = forger.pretrain(run_dir=tmp_path / "whole", **keys)
    save, saves = checkpoint.Checkpoint.save_if_due, []

    def save_and_stop(self, state):
        saves.append(len(saves) + 1)
        if saves[-1] in (2, 7):
            save(self, state)
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint.Checkpoint, "save_if_due", save_and_stop)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            forger.pretrain(run_dir=tmp_path, checkpoint_every=0, **keys)
    stopped = forger.pretrain(run_dir=tmp_path, **keys)
    assert len(saves) == 8  # no update was done twice
    assert (stopped / "manifest.json").read_text() == (whole / "manifest.json").read_text()


def test_a_checkpoint_of_other_settings_or_inputs_or_a_newer_or_damaged_one_is_refused(tmp_path, monkeypatch):
    from forger.commands.settings.schemas import PretrainSettings

    path, taken = tmp_path / "pretrain-checkpoint.h5", []

    def restore(store="a", **keys):
        checkpoint_of(PretrainSettings(run_dir=str(tmp_path), **keys), {"the store": store}).restore(taken.append)

    checkpoint_of(PretrainSettings(run_dir=str(tmp_path), checkpoint_every=0), {"the store": "a"}).save_if_due(
        lambda: {"done": [3]}
    )
    restore(demos="moved.h5")
    assert taken == [{"done": [3]}]
    with pytest.raises(ForgerError, match="updates was None and is now 5, the store was a and is now b"):
        restore("b", updates=5)
    with h5py.File(path, "a") as file:
        file.attrs["version"] = 99
    with pytest.raises(ForgerError, match="format version 99"):
        restore()
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(ForgerError, match=r"pretrain-checkpoint\.h5 is damaged"):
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
