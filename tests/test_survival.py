"""Kills, full disks, failing worlds and diverging losses."""

import json
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import kill_runs
import numpy as np
import pytest
from helpers import blank_weights

import forger
from forger.agent.storage import read_weights, save_weights
from forger.config.sections import WorldSettings
from forger.errors import ForgerError
from forger.io import checkpoint, hdf5
from forger.worlds.seeds import world_seeds

WORLDS = Path(__file__).with_name("own_worlds.py")
SMALL_RUN = [
    *("goal=wood_pickaxe", "world.max_steps=40", "world.copies=1", "record.episodes=8", "pretrain.updates=60"),
    *("network.channels=8", "network.hidden=16", "learner.batch_size=8", "online.batch_size=8", "online.round=2"),
    *("online.start=20", "online.capacity=200", "online.updates_per_step=0.03", "forge.steps=500"),
    *("forge.validation_episodes=1", "evaluate.episodes=6", "checkpoint_every=0"),
]


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="orphans are looked for in /proc")
def test_a_run_killed_in_each_stage_ends_as_an_undisturbed_one_does(tmp_path):
    from forger.cli import main

    whole, folder = tmp_path / "whole", tmp_path / "killed"
    assert main(["run", "recipe=smoke", *SMALL_RUN, "checkpoint_every=99", "workers=1", f"run_dir={whole}"]) == 0
    for sign, how in [
        ("demos.h5.unfinished/*1.h5", signal.SIGKILL),
        ("pretrained/.pretrain-checkpoint.h5.*.partial", signal.SIGKILL),
        ("forge-checkpoint.h5", signal.SIGKILL),
        ("evaluate-checkpoint.h5", signal.SIGTERM),
    ]:
        process, mark = kill_runs.start(folder, [*SMALL_RUN, "workers=2" if "demos" in sign else "workers=1"])
        while not any(folder.glob(sign)):
            assert process.poll() is None, kill_runs.log_of(folder).read_text()
            time.sleep(0.002)
        kill_runs.kill(process, mark, folder, how)
    assert main(["run", "recipe=smoke", *SMALL_RUN, "workers=1", f"run_dir={folder}"]) == 0
    assert kill_runs.results(folder) == kill_runs.results(whole)
    assert "<h2>Forging</h2>" in (whole / "report.html").read_text()
    assert read_weights(whole / "weights").training["validation"][-1]["update"] > 8
    assert "Traceback" not in kill_runs.log_of(folder).read_text()
    assert not [*folder.rglob("*.partial"), *folder.rglob("*checkpoint*")]


def unreliable(fault, seed, **more):
    arguments = {"fault": fault, "seed": seed, **more}
    world = {"name": "custom", "id": f"{WORLDS}:Unreliable", "demonstrator": f"{WORLDS}:press_the_lit"}
    return world | {"arguments": arguments, "timeout": 0.2, "max_steps": 4}


@pytest.mark.parametrize(("fault", "workers"), [("raise", 1), ("hang", 1), ("die", None), ("spin", None)])
def test_a_world_that_fails_once_costs_nothing(fault, workers, tmp_path):
    seeds = world_seeds("demonstration", 0, 3, WorldSettings("custom"))
    world = unreliable(fault, seeds[1], until=str(tmp_path / "failed"))
    demos = forger.read_demos(forger.record(world=world, episodes=3, workers={"count": workers}))
    assert (tmp_path / "failed").exists() and [demo.seed for demo in demos] == list(seeds)


@pytest.mark.parametrize("fault", ["raise", "die"])
def test_a_seed_that_always_fails_costs_one_episode(fault, capsys):
    seeds = world_seeds("demonstration", 0, 3, WorldSettings("custom"))
    keys = {"world": unreliable(fault, seeds[1]), "episodes": 3}
    for _ in range(2):
        assert [demo.seed for demo in forger.read_demos(forger.record(**keys))] == [seeds[0], seeds[2]]
    assert capsys.readouterr().out.count(f"Seed {seeds[1]} is given up") == 1


def test_a_lost_episode_is_a_failure_in_an_evaluation_and_a_broken_world_is_an_error():
    seeds = world_seeds("evaluation", 0, 3)
    world = unreliable("raise", seeds[1])
    forger.record(world=world, episodes=3, workers=1)
    forger.extract()
    keys = {"weights": forger.pretrain(updates=2, network={"hidden": 16}), "trust": True, "workers": 1, "episodes": 3}
    endings = [episode["ending"] for episode in forger.evaluate(**keys)["episodes"]]
    assert [ending == "world lost" for ending in endings] == [False, True, False]
    with pytest.raises(ForgerError, match=r"lost 9 times in a row \(ZeroDivisionError.* in .*own_worlds.py, line"):
        forger.evaluate(world={"arguments": {"seed": "all"}}, **keys)


def test_a_loss_that_stops_being_finite_keeps_the_last_good_weights(tiny_run):
    keys = {"demos": tiny_run / "demos.h5", "chain": tiny_run / "chain.json", "run_dir": "run", "updates": 20}
    with pytest.raises(ForgerError, match=r"stopped being finite.*run/last-good.*Lower learner.learning_rate"):
        forger.pretrain(learner={"batch_size": 32, "learning_rate": 1e14}, **keys)
    states = forger.read_demos(keys["demos"])[0].images[:1]
    assert np.isfinite(forger.load("run/last-good").q_values("wood", states)).all() and not Path("run/weights").exists()


FILL_THE_DISK = """
import resource, sys
from forger.cli import main
resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))
sys.exit(main(["record", "episodes=4", "workers=1", "world.max_steps=30"]))
"""


def test_a_full_disk_leaves_the_store_whole_and_the_same_command_goes_on():
    keys = {"workers": 1, "world": {"max_steps": 30}}
    before = forger.record(episodes=2, **keys).read_bytes()
    for size in (100, 20_000, len(before) + 5000):  # before an episode, inside one, and in the merge
        result = subprocess.run([sys.executable, "-c", FILL_THE_DISK.format(size=size)], capture_output=True, text=True)
        assert result.returncode == 2 and "the disk" in result.stderr and "Traceback" not in result.stderr
        assert Path("demos.h5").read_bytes() == before
    assert len(list(Path("demos.h5.unfinished").iterdir())) == 2
    assert [demo.seed for demo in forger.read_demos(forger.record(episodes=4, **keys))] == list(
        world_seeds("demonstration", 0, 4)
    )


def test_a_full_disk_leaves_the_last_weights_and_checkpoint():
    saver = checkpoint.Checkpoint(Path(), "any", 0, {})

    def save(size):
        weights = blank_weights()
        weights.items["wood"] = {"bias": np.ones(size, "f4")}
        yield lambda: save_weights(weights, Path("weights"))
        yield lambda: saver.save_if_due(lambda: weights.items)

    for write in save(1):
        write()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for write in save(10**7):
        resource.setrlimit(resource.RLIMIT_FSIZE, (10**7, limits[1]))
        try:
            with pytest.raises(OSError, match="too large"):
                write()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    saver.restore((restored := []).append)
    assert len(restored[0]["wood"]["bias"]) == len(read_weights(Path("weights")).items["wood"]["bias"]) == 1


def test_weights_come_back_after_a_kill_between_the_two_renames(tiny_run):
    shutil.copytree(tiny_run / "weights", ".weights.previous")
    assert read_weights(Path("weights")).fingerprint() == read_weights(tiny_run / "weights").fingerprint()


def test_a_finished_stage_is_skipped_and_other_settings_are_named(tiny_run, capsys):
    keys = {"demos": tiny_run / "demos.h5", "chain": tiny_run / "chain.json", "learner": {"batch_size": 32}}
    manifest = forger.pretrain(updates=2, **keys) / "manifest.json"
    written = manifest.stat().st_mtime_ns
    assert forger.pretrain(updates=2, **keys) == manifest.parent and manifest.stat().st_mtime_ns == written
    with pytest.raises(ForgerError, match="updates was 2 and is now 3"):
        forger.pretrain(updates=3, **keys)
    run = shutil.copytree(tiny_run, "run")
    assert forger.run(recipe="run/config.yaml", run_dir=run) == json.loads((tiny_run / "evaluation.json").read_text())
    assert "measured already" in capsys.readouterr().out


def test_ctrl_c_inside_a_write_waits_until_hdf5_is_done_and_is_not_lost(request):
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    with pytest.raises(KeyboardInterrupt), hdf5.writing(Path("file.h5")) as file:
        signal.raise_signal(signal.SIGINT)
        file["went on"] = went_on = 1
    assert went_on and not any(Path().iterdir())
