"""The paper's claim: with flawed demonstrations, forgetting them beats keeping them.

python benchmarks/forgetting.py runs/forgetting

Finished parts are kept, so an interrupted run goes on where it stopped.
"""

import argparse
from pathlib import Path
from statistics import fmean

from rates import evaluated, print_table

import forger

GOAL, TIME_LIMIT, CORRUPT = "stone_pickaxe", 120, 0.4
SCHEDULES = {
    "constant half": {"schedule": "constant", "demo_share": 0.5},
    "forgetting to a floor": {"schedule": "floor"},
    "forgetting": {"schedule": "linear"},
}


def train(folder: Path, seed: int, steps: int) -> dict[str, Path]:
    """The weights of each arm. Forged ones are the last, so that no arm gains by a lucky choice."""
    demos, chain, pretrained = folder / "demos.h5", folder / "chain.json", folder / "weights"
    if not pretrained.exists():
        forger.record(demos=demos, episodes=100, corrupt=CORRUPT, stumble=0, goal=GOAL, seed=seed)
        forger.extract(demos=demos, goal=GOAL, chain=chain)
        keys = {"updates": 1000, "world": {"max_steps": TIME_LIMIT}}
        forger.pretrain(demos=demos, chain=chain, run_dir=folder, seed=seed, **keys)
    for name, online in SCHEDULES.items():
        if not (folder / name / "weights").exists():
            keys = {"steps": steps, "validations": 1, "validation_episodes": 1, "online": online}
            forger.forge(demos=demos, weights=pretrained, run_dir=folder / name, seed=seed, **keys)
    return {"pretraining only": pretrained} | {name: folder / name / "forging" / "last" for name in SCHEDULES}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=200_000)
    parser.add_argument("--episodes", type=int, default=500)
    args = parser.parse_args()

    rates: dict[str, list[float]] = {}
    for seed in range(args.seeds):
        for arm, weights in train(args.folder / f"seed{seed}", seed, args.steps).items():
            rates.setdefault(arm, []).append(evaluated(weights, weights.parent, args.episodes)["items"][GOAL]["rate"])
    print_table(
        [f"{GOAL} within {TIME_LIMIT} steps", *(f"Seed {seed}" for seed in range(args.seeds)), "Mean"],
        *([arm, *(f"{rate:.1%}" for rate in (*row, fmean(row)))] for arm, row in rates.items()),
    )
