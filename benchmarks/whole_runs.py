"""The parts of `make bench` that time whole processes: forging, solving a task, and the first action."""

import json
import math
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import forger
from forger.agent.storage import read_weights
from forger.hub.locate import locate_weights
from forger.io.process import usable_cores

HERE = Path(__file__).parent
ROWS_A_STEP, OUR_BATCH, THEIR_BATCHES = 8, 512, (32, 512)  # DQN's published 32 rows for every 4 steps
ATARI_STEPS = 2_500  # of a game, so that validation takes as long in each run
SIDES, SEEDS, LONGEST = (6, 8), (0, 1, 2), 400  # of DoorKey; seconds
TRIES = [[(settings, seed) for seed in (0, 1)] for settings in ("starter", "zoo")]  # two at a time, a core each
SOLVED, DEMONSTRATIONS, UPDATES = 0.9, 40, 100
FIRST_ACTION = (
    "import os, numpy, forger; "
    "forger.load('crafter-pretrained').act(numpy.arange(12288).astype('u1').reshape(64, 64, 3)); os._exit(0)"
)


def timed(*command):
    """Its seconds, and the last line that it prints."""
    started = time.perf_counter()
    output = subprocess.run([*map(str, command)], check=True, stdout=subprocess.PIPE, text=True).stdout
    return time.perf_counter() - started, output.strip().rpartition("\n")[2]


def seconds_for(*arguments):
    return timed(sys.executable, "-m", "forger", *arguments)[0]


def our_steps_a_second(folder, keys, few, many):
    """The first run compiles, and the difference between the others leaves start-up out."""
    keys = [*keys, "validations=1", "validation_episodes=1"]

    def forge(steps):
        shutil.rmtree(run := folder / "forge", ignore_errors=True)
        seconds = seconds_for("forge", *keys, f"steps={steps}", f"run_dir={run}")
        return read_weights(run / "weights").training["forge_settings"]["steps"], seconds

    _, (few, short), (many, long) = forge(200), forge(few), forge(many)
    return (many - few) / (long - short)


def forging(peers_python, folder):
    """Q-learning from Crafter's pixels."""
    demos = forger.record(episodes=10, demos=folder / "forging.h5")
    keys = [f"demos={demos}", "chain=crafter-diamond", "network=general", "online=dqfd", "online.retries=0"]
    keys += [f"online.updates_per_step={ROWS_A_STEP / OUR_BATCH}"]
    rate = our_steps_a_second(folder, [*keys, "weights=null"], 2_000, 22_000)
    theirs = {
        f"sb3_steps_a_second_at_batch_{batch}": float(
            timed(peers_python, HERE / "peer_training.py", "stepping", batch, ROWS_A_STEP)[1]
        )
        for batch in THEIR_BATCHES
    }
    return {"forge_steps_vs_sb3": rate / max(theirs.values()), "forging_steps_a_second": rate, **theirs}


def atari(peers_python, folder):
    """PPO in Montezuma's Revenge. A smaller budget would have shorter rounds than a long run has."""
    weights = read_weights(locate_weights("montezuma-pretrained"))
    online, game = weights.training["forge_settings"]["online"], weights.world.id
    keys = ["weights=montezuma-pretrained", "demos=null", f"world.max_steps={ATARI_STEPS}"]
    rate, peer = our_steps_a_second(folder, keys, 2_000, 205_000), (peers_python, HERE / "peer_training.py")
    learning = online["batch_size"], round(online["batch_size"] * online["updates_per_step"])
    theirs = {
        f"sb3_atari_steps_a_second_{how}": float(timed(*peer, "atari", game, how, *learning)[1])
        for how in ("in_one_process", "in_many")
    }
    with ThreadPoolExecutor(cores := usable_cores()) as threads:
        bare = sum(threads.map(lambda _: float(timed(*peer, "emulating", game)[1]), range(cores)))
    return {
        "atari_steps_vs_sb3": rate / max(theirs.values()),
        "atari_share_of_emulator": rate / bare,
        "atari_steps_a_second": rate,
        "emulator_steps_a_second": bare,
        **theirs,
    }


def solving(peers_python, folder):
    """The ratio is that of the largest world that they solve."""
    figures = {"time_to_solve_vs_sb3": math.nan}
    for side in SIDES:
        task = f"MiniGrid-DoorKey-{side}x{side}-v0"
        ours, theirs = our_seconds_to_solve(task, folder), their_seconds_to_solve(task, peers_python)
        figures |= {f"seconds_to_solve_{side}x{side}": ours, f"sb3_seconds_to_solve_{side}x{side}": theirs}
        if not math.isnan(theirs):
            figures["time_to_solve_vs_sb3"] = theirs / ours
    return figures


def our_seconds_to_solve(task, folder):
    """The slowest of its seeds, from the process's start to its score. Every one must solve it."""
    script, seconds = HERE.parent / "examples" / "doorkey.py", []
    keys = ["world=gymnasium", f"world.id=minigrid:{task}", "world.observe=[image]", "workers=1", "pretrain.tune=[]"]
    keys += [f"world.{name}={script}:{name}" for name in ("inventory", "demonstrator")]
    keys += [f"record.episodes={DEMONSTRATIONS}", f"pretrain.updates={UPDATES}", "world.rut_penalty=0.03"]
    for seed in SEEDS:
        run = folder / f"{task}-{seed}"
        seconds.append(
            seconds_for("run", "recipe=quickstart", *keys, "evaluate.episodes=100", f"seed={seed}", f"run_dir={run}")
        )
        if json.loads((run / "evaluation.json").read_text())["items"]["goal"]["rate"] < SOLVED:
            return math.nan
    return max(seconds)


def their_seconds_to_solve(task, peers_python):
    """The quickest of its tries. One that falls behind that is cut off."""
    solved = []
    for pair in TRIES:
        most = min(solved, default=LONGEST)
        commands = [(peers_python, HERE / "peer_training.py", "solving", task, *one, most) for one in pair]
        with ThreadPoolExecutor(len(pair)) as threads:
            solved += [seconds for seconds, won in threads.map(lambda words: timed(*words), commands) if float(won)]
    return min(solved, default=math.nan)


def first_action(_peers_python, _folder):
    """Both leave at once, so that Python's shutdown isn't counted. The first turn fills the caches."""
    scripts = FIRST_ACTION, "import os; os.environ['TF_CPP_MIN_LOG_LEVEL'] = '3'; import tensorflow; os._exit(0)"
    turns = [[timed(sys.executable, "-c", script)[0] for script in scripts] for _ in range(6)][1:]
    return {
        "first_action_vs_import": median(theirs / ours for ours, theirs in turns),
        "first_action_seconds": median(ours for ours, _ in turns),
        "tensorflow_import_seconds": median(theirs for _, theirs in turns),
    }
