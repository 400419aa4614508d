"""forger beside its peers, on this machine and in one run: `make bench`.

Usage: speed.py PYTHON_OF_THE_PEERS OUT.json [PART ...]
"""

import contextlib
import json
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from recordings import write_crafter_recordings
from timing import in_turns, machine, server
from whole_runs import atari, first_action, forging, seconds_for, solving

from forger.agent.loading import open_weights
from forger.config.sections import WorkerSettings
from forger.hub.locate import locate_weights
from forger.io import console
from forger.io.files import write_text
from forger.rollout.actor import Actor, split_seeds, start_actors
from forger.worlds.seeds import world_seeds

HERE = Path(__file__).parent
TARGETS = {
    "default_update_vs_torch": 2,
    "default_share_of_peak": 0.6,
    "forge_steps_vs_sb3": 3,
    "atari_steps_vs_sb3": 3,
    "atari_share_of_emulator": 0.4,
    "time_to_solve_vs_sb3": 5,
    "first_action_vs_import": 2,
    "update_vs_d3rlpy": 2,
    "act_vs_d3rlpy": 2,
    "two_workers_vs_one": 1.7,
}
MATMUL_GFLOP = 2 * 2048**3 / 1e9
ROUNDS, EPISODES = 11, 384
# Cases that are compared run next to each other.
CASES = [
    *("d3rlpy_update", "plain_update", "sb3_update", "d3rlpy_act", "plain_act", "sb3_act", "dqfd_act"),
    *("dqfd_update", "tf1_update", "default_update_in_xla", "torch_eager_update", "torch_compiled_update"),
    *("default_update", "torch_matmul", "numpy_matmul", "tensorflow_matmul"),
]


def networks(peers_python, folder):
    with (
        server(peers_python, str(HERE / "peer_cases.py"), str(case := folder / "update.npz")) as peers,
        server(sys.executable, str(HERE / "own_cases.py"), str(case)) as ours,
    ):
        ours("default_update")  # writes the case
        turns = {name: partial(peers if name.startswith(("d3rlpy", "sb3", "torch")) else ours, name) for name in CASES}
        seconds = in_turns(turns, ROUNDS)
    gflops = {name.replace("matmul", "gflops"): MATMUL_GFLOP / seconds.pop(name) for name in CASES if "matmul" in name}
    in_torch = min(seconds["torch_eager_update"], seconds["torch_compiled_update"], key=np.median)
    counted = np.load(case)["operations"] / 1e9
    by_round = {
        "default_update_vs_torch": in_torch / seconds["default_update"],
        "default_share_of_peak": counted / seconds["default_update"] / max(gflops.values(), key=np.median),
        "default_update_gflop": counted,
        "update_vs_d3rlpy": seconds["d3rlpy_update"] / seconds["plain_update"],
        "act_vs_d3rlpy": seconds["d3rlpy_act"] / seconds["plain_act"],
        **gflops,
        **{f"{name}_ms": 1000 * value for name, value in seconds.items()},
    }
    return {key: np.median(values) for key, values in by_round.items()}


def evaluation(_peers_python, _folder):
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


def stages(_peers_python, folder):
    frames = write_crafter_recordings(folder / "recordings", 15_000)
    importing = seconds_for("import", f"source={folder / 'recordings'}", f"demos={folder / 'imported.h5'}")
    one_frame = ["weights=crafter-pretrained", "episodes=1", "world.max_steps=1", f"run_dir={folder / 'one'}"]
    return {
        "imported_frames_a_second": frames / importing,
        "help_seconds": seconds_for("--help"),
        "check_seconds": seconds_for("check", "chain=crafter-diamond"),
        "one_frame_evaluation_seconds": seconds_for("evaluate", *one_frame),
    }


PARTS = {part.__name__: part for part in (networks, evaluation, forging, atari, solving, first_action, stages)}


def main(peers_python, out, *parts):
    figures = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name in parts or PARTS:
            figures |= (found := PARTS[name](peers_python, Path(scratch)))
            console.say(", ".join(f"{key} {value:.4g}" for key, value in found.items()), stderr=True)
    figures = {key: float(f"{figures[key]:.4g}") for key in [*TARGETS, *figures] if key in figures}
    verdicts = {key: f"{least} {'met' if figures.get(key, 0) >= least else 'MISSED'}" for key, least in TARGETS.items()}
    console.table(
        ["Key", "Measured", "Target"], [[key, value, verdicts.get(key, "")] for key, value in figures.items()]
    )
    known = {key: None if np.isnan(value) else value for key, value in figures.items()}
    write_text(Path(out), json.dumps(known | {"machine": machine()}, indent=1) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
