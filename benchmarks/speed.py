"""forger beside its peers, on this machine and in one run: `make bench`.

Usage: speed.py PYTHON_OF_THE_PEERS [OUT.json]
"""

import contextlib
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from recordings import write_crafter_recordings
from timing import in_turns, server

import forger
from forger.agent.loading import open_weights
from forger.config.sections import WorkerSettings
from forger.hub.locate import locate_weights
from forger.io import console
from forger.io.files import write_text
from forger.rollout.actor import Actor, split_seeds, start_actors
from forger.worlds.seeds import world_seeds

HERE = Path(__file__).parent
TARGETS = {"update_vs_d3rlpy": 2.0, "act_vs_d3rlpy": 2.0, "share_of_matmul_peak": 0.55, "two_workers_vs_one": 1.7}
DQFD_GFLOP, MATMUL_GFLOP = 3.0, 2 * 2048**3 / 1e9
ROUNDS, EPISODES = 15, 192
# Cases that are compared run next to each other.
CASES = [
    *("d3rlpy_update", "plain_update", "sb3_update", "d3rlpy_act", "plain_act", "sb3_act", "dqfd_act"),
    *("torch_matmul", "dqfd_update", "tensorflow_matmul", "numpy_matmul", "tf1_update"),
]


def networks(peers_python):
    with (
        server(peers_python, str(HERE / "peer_cases.py")) as peers,
        server(sys.executable, str(HERE / "own_cases.py")) as ours,
    ):
        turns = {name: partial(peers if name.startswith(("d3rlpy", "sb3", "torch")) else ours, name) for name in CASES}
        seconds = in_turns(turns, ROUNDS)
    fastest = min((name for name in CASES if name.endswith("matmul")), key=lambda name: np.median(seconds[name]))
    gflops = {name.replace("matmul", "gflops"): MATMUL_GFLOP / seconds.pop(name) for name in CASES if "matmul" in name}
    by_round = {
        "update_vs_d3rlpy": seconds["d3rlpy_update"] / seconds["plain_update"],
        "act_vs_d3rlpy": seconds["d3rlpy_act"] / seconds["plain_act"],
        "share_of_matmul_peak": DQFD_GFLOP / seconds["dqfd_update"] / gflops[fastest.replace("matmul", "gflops")],
        **gflops,
        **{f"{name}_ms": 1000 * value for name, value in seconds.items()},
    }
    return {key: np.median(values) for key, values in by_round.items()}


def evaluation():
    """The rates that `workers=1` and `workers=2` settle at, once they have started and compiled."""
    weights = open_weights(locate_weights("crafter-pretrained"))
    jobs = split_seeds(world_seeds("validation", 0, EPISODES), weights.world)

    def play(workers, jobs):
        started = time.perf_counter()
        list(workers.map(Actor.evaluate, jobs))
        return time.perf_counter() - started

    with contextlib.ExitStack() as stack:
        pools = {n: stack.enter_context(start_actors(WorkerSettings(count=n), weights, len(jobs))) for n in (1, 2)}
        for count, workers in pools.items():
            play(workers, jobs[:count])
        seconds = in_turns({count: partial(play, workers, jobs) for count, workers in pools.items()}, 3)
    return {
        "two_workers_vs_one": np.median(seconds[1] / seconds[2]),
        **{f"episodes_a_minute_on_{count}": 60 * EPISODES / np.median(seconds[count]) for count in pools},
    }


def stages(folder):
    frames = write_crafter_recordings(folder / "recordings", 15_000)
    importing = seconds_for("import", f"source={folder / 'recordings'}", f"demos={folder / 'imported.h5'}")
    forger.record(episodes=20, demos=folder / "demos.h5")

    def forging(steps):
        shutil.rmtree(run := folder / "forge", ignore_errors=True)
        keys = ["weights=crafter-pretrained", f"demos={folder / 'demos.h5'}", "validations=1", "validation_episodes=1"]
        seconds = seconds_for("forge", *keys, f"steps={steps}", f"run_dir={run}")
        return open_weights(run / "weights").training["forge_settings"]["steps"], seconds

    (few, short), (many, long) = forging(1), forging(100_000)  # the difference leaves start-up out
    one_frame = ["weights=crafter-pretrained", "episodes=1", "world.max_steps=1", f"run_dir={folder / 'one'}"]
    return {
        "imported_frames_a_second": frames / importing,
        "forging_steps_a_second": (many - few) / (long - short),
        "help_seconds": seconds_for("--help"),
        "check_seconds": seconds_for("check", "chain=crafter-diamond"),
        "one_frame_evaluation_seconds": seconds_for("evaluate", *one_frame),
    }


def seconds_for(*arguments):
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "forger", *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def main(peers_python, out="runs/bench.json"):
    figures = {}
    with tempfile.TemporaryDirectory() as scratch:
        for part in (partial(networks, peers_python), evaluation, partial(stages, Path(scratch))):
            figures |= (found := part())
            console.say(", ".join(f"{key} {value:.4g}" for key, value in found.items()), stderr=True)
    figures = {key: float(f"{figures[key]:.4g}") for key in [*TARGETS, *figures]}
    verdicts = {key: f"{least} {'met' if figures[key] >= least else 'MISSED'}" for key, least in TARGETS.items()}
    console.table(
        ["Key", "Measured", "Target"], [[key, value, verdicts.get(key, "")] for key, value in figures.items()]
    )
    machine = {"machine": platform.machine(), "cores": len(os.sched_getaffinity(0))}
    write_text(Path(out), json.dumps(figures | machine, indent=1) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
