"""What memory, augmentation and the chain are each worth to the general learner, beside d3rlpy's DiscreteBC.

make .venv-peers/.installed
python benchmarks/ablation.py runs/suite

It shares the suite's folder, since the suite's runs are the row with no augmentation.
"""

import argparse
import contextlib
import json
import subprocess
from functools import cache
from itertools import product
from pathlib import Path
from statistics import fmean

import numpy as np
from rates import evaluated, print_table
from suite import TASKS, score, trained

import forger
from forger.agent.repeat_penalty import RepeatPenalty
from forger.agent.storage import read_weights
from forger.algorithms.settings import LearnerSettings
from forger.evaluation.tuning import CANDIDATES
from forger.worlds import world_kind
from forger.worlds.seeds import world_seeds

EPISODES, VALIDATION_EPISODES, CODES = 200, 32, 11
MIRRORED = {"world.symmetries": [{"axis": 0, "swap": [0, 1]}]}  # of MiniGrid's view, with turning left and right
ARMS = {  # the folder's suffix, whether the agent is flat, and the keys
    "With the view's symmetry declared": ("-mirrored", False, MIRRORED),
    "No memory": ("-no-memory", False, MIRRORED | {"network.memory": False}),
    "No augmentation": ("", False, {}),
    "No chain": ("-mirrored", True, MIRRORED),
    "No chain and no memory": ("-no-memory", True, MIRRORED | {"network.memory": False}),
}


def ours(folder, name, suffix, is_flat, keys):
    name = f"{name}-flat" if is_flat and TASKS[name].goal else name
    weights = trained(TASKS[name], folder / f"{name}-0{suffix}", 0, keys)
    return score(TASKS[name], evaluated(weights, weights.parent, EPISODES, trust=True))


def features_of(image, held):
    """One-hot codes and the milestones, so that it sees what our network sees."""
    return np.append(np.eye(CODES)[image], [count for _, count in sorted(held.items())]).astype(np.float32)


def peers(run, python):
    """It samples and pays the repeat penalty as ours does, with the best of the same settings on validation seeds."""
    rows = [
        (features_of(image, {item: counts[t] for item, counts in demo.inventory.items()}), demo.actions[t])
        for demo in forger.read_demos(run / "demos.h5")
        for t, image in enumerate(demo.observations["image"][:-1])
        if not demo.ignored[t]
    ]
    np.savez(run / "peer.npz", features=[row[0] for row in rows], actions=[row[1] for row in rows])
    settings = read_weights(run / "weights").world
    kind, command = world_kind(settings), [python, Path(__file__).with_name("peer_cloning.py"), run / "peer.npz"]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as peer,
        contextlib.closing(kind.start(settings, 0)) as world,
    ):

        @cache
        def q_values(features):
            peer.stdin.write(features)
            peer.stdin.flush()
            return LearnerSettings.temperature * np.frombuffer(peer.stdout.read(4 * len(kind.actions)), np.float32)

        def wins(seed, temperature, penalty):
            step, rng, repeats = world.reset(seed), np.random.default_rng(seed), RepeatPenalty()
            while not step.ending:
                q = q_values(
                    features_of(kind.layout.observation_of(step.observation)["image"], step.inventory).tobytes()
                )
                action = repeats.choose(q, q + temperature * rng.gumbel(size=len(q)), penalty, step.observation)
                before, step = step, world.step(action)
                if step.inventory != before.inventory:
                    repeats.clear()
            return step.reward > 0

        def rate(purpose, episodes, pair):
            return fmean(wins(seed, *pair) for seed in world_seeds(purpose, 0, episodes, settings))

        best = max(product(*CANDIDATES.values()), key=lambda pair: rate("validation", VALIDATION_EPISODES, pair))
        return f"{rate('evaluation', EPISODES, best):.1%}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peers-python", default=Path(__file__).parents[1] / ".venv-peers/bin/python")
    args = parser.parse_args()

    worlds = "KeyCorridor", "Memory"
    table = [[arm, *(ours(args.folder, name, *how) for name in worlds)] for arm, how in ARMS.items()]
    for run in (runs := [args.folder / f"{name}-0" for name in worlds]):
        if not (run / "peer.json").exists():
            (run / "peer.json").write_text(json.dumps(peers(run, args.peers_python)))
    print_table(["Agent", *worlds], *table, ["DiscreteBC", *(json.loads((r / "peer.json").read_text()) for r in runs)])
