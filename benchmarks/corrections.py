"""One round of scripted corrections, against as many more steps of plain demonstration.

Both add as many steps as the first demonstrations have, and both agents are pretrained afresh with the defaults.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
from controls import world_of
from rates import evaluated, print_table
from suite import TASKS, Task, score, trained

import forger

WORLDS = {
    "LunarLander": Task(world_of("LunarLander"), 10),
    "Pendulum": Task(world_of("Pendulum"), 10),
    "Crafter": Task({"name": "crafter"}, 20, "diamond"),
    "KeyCorridor": TASKS["KeyCorridor"]._replace(demonstrations=5),
}


def doubled(first, folder, record):
    """The store `first`, and what `record(store, round)` adds to it, up to twice its steps."""
    if (store := folder / "demos.h5").exists():
        return store
    folder.mkdir(exist_ok=True)
    whole, steps, rounds = shutil.copy(first, folder / "whole.h5"), 2 * sum(map(len, forger.read_demos(first))), 0
    while (ends := np.cumsum([0, *map(len, forger.read_demos(whole))]))[-1] < steps:
        record(whole, rounds := rounds + 1)
    last = int(np.searchsorted(ends, steps)) - 1
    spare = list(range(last + 1, len(ends) - 1))
    return forger.edit(demos=whole, drop=spare, trim={last: [0, int(steps - ends[last])]}, into=store)


def scores(task, folder, seed, episodes):
    clone, count = trained(task, folder, seed, {}), task.demonstrations
    script = {key: value for key, value in task.world.items() if key == "demonstrator"}
    ways = {
        "plain": lambda demos, n: forger.record(world=task.world, episodes=count * (n + 1), seed=seed, demos=demos),
        "corrected": lambda demos, _: forger.record(
            weights=clone, world=script, episodes=count, seed=seed, demos=demos, trust=True
        ),
    }
    agents, chain = [clone], {"chain": folder / "chain.json"} if task.goal else {}
    for way, record in ways.items():
        demos = doubled(folder / "demos.h5", folder / way, record)
        agents.append(forger.pretrain(demos=demos, seed=seed, run_dir=folder / way, trust=True, **chain))
    return [score(task, evaluated(weights, weights.parent, episodes, seed=seed, trust=True)) for weights in agents]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="*", choices=WORLDS, default=WORLDS)
    parser.add_argument("--seeds", type=int, nargs="*", default=[0, 1, 2])
    parser.add_argument("--episodes", type=int, default=100)
    args = parser.parse_args()

    rows = [
        [name, str(seed), *scores(WORLDS[name], args.folder / f"{name}-{seed}", seed, args.episodes)]
        for name in args.only
        for seed in args.seeds
    ]
    print_table(["World", "Seed", "The first demonstrations", "As many again", "As many steps of corrections"], *rows)
