"""Kill the smoke run at random moments, and see that each resumes to the undisturbed run's files.

python tests/kill_runs.py runs/kills --kills 30 [key=value ...]
"""

import argparse
import os
import random
import shutil
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path

import forger
from forger.agent.storage import read_weights

RESULTS = ("evaluation.json", "chain.json", "weights/manifest.json")  # the manifest has each tensor file's checksum


def start(folder, keys):
    """Returns the process, and a mark that all it starts inherit."""
    command = [sys.executable, "-m", "forger", "run", "recipe=smoke", "checkpoint_every=1", *keys, f"run_dir={folder}"]
    mark = uuid.uuid4().hex
    folder.parent.mkdir(parents=True, exist_ok=True)
    with log_of(folder).open("a") as log:
        return subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | {"KILL_RUNS_MARK": mark}), mark


def log_of(folder):
    return folder.with_suffix(".log")


def finish(folder, keys):
    started = time.monotonic()
    assert start(folder, keys)[0].wait() == 0, log_of(folder).read_text()
    assert not [*folder.rglob("*.partial"), *folder.rglob("*checkpoint*"), *folder.glob("*.unfinished")]
    return time.monotonic() - started


def kill(process, mark, folder, how=signal.SIGKILL):
    """Only the main process gets the signal. Its workers must leave by themselves, and its files must open."""
    process.send_signal(how)
    process.wait()
    deadline = time.monotonic() + 30
    while (orphans := marked(mark)) and time.monotonic() < deadline:
        time.sleep(0.2)
    assert not orphans
    if (folder / "demos.h5").exists():
        assert all(len(demo.images[:]) for demo in forger.read_demos(folder / "demos.h5"))
    for weights in (*folder.glob("**/weights"), *folder.glob("forging/[!.]*")):
        read_weights(weights)


def marked(mark):
    found = []
    for environment in Path("/proc").glob("[0-9]*/environ"):
        try:
            found += [environment.parent.name] if mark.encode() in environment.read_bytes() else []
        except OSError:
            continue
    return found


def results(folder):
    frames = [demo.images[:].tobytes() for demo in forger.read_demos(folder / "demos.h5")]
    return {"frames": frames, **{name: (folder / name).read_bytes() for name in RESULTS}}


def stage_of(folder):
    signs = {
        "finished": "evaluation.json",
        "evaluate": "weights",
        "forge, after a checkpoint": "forge-checkpoint.h5",
        "forge": "pretrained/weights",
        "pretrain, after a checkpoint": "pretrained/pretrain-checkpoint.h5",
        "pretrain": "chain.json",
        "extract": "demos.h5",
        "record": "config.yaml",
    }
    return next((stage for stage, sign in signs.items() if (folder / sign).exists()), "start-up")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder")
    parser.add_argument("keys", nargs="*")
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_intermixed_args()
    args.folder.mkdir(parents=True)
    # With its graphs compiled already, a run spends its time, and meets its kill, on its own work.
    os.environ.setdefault("TF_XLA_FLAGS", f"--tf_xla_persistent_cache_directory={args.folder.resolve() / 'graphs'}")
    seconds, rng = finish(args.folder / "whole", args.keys), random.Random(args.seed)
    expected = results(args.folder / "whole")
    for number in range(args.kills):
        folder = args.folder / str(number)
        while True:  # a run that ends before its moment has not been killed, and doesn't count
            (process, mark), moment = start(folder, args.keys), rng.uniform(0, seconds)
            try:
                assert process.wait(moment) == 0, log_of(folder).read_text()
                shutil.rmtree(folder)
                seconds = moment
            except subprocess.TimeoutExpired:
                break
        kill(process, mark, folder)
        stage = stage_of(folder)
        finish(folder, args.keys)
        assert results(folder) == expected, f"{folder} differs"
        print(f"{number + 1}: killed after {moment:.1f} s, in {stage}; resumed to the same files", flush=True)
        shutil.rmtree(folder)
