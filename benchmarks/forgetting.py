"""The paper's claim, under Q-learning: with flawed demonstrations, forgetting them beats keeping them.

python benchmarks/forgetting.py runs/forgetting

Finished parts are kept, so an interrupted run goes on where it stopped.
"""

import argparse
import itertools
from pathlib import Path
from statistics import fmean

from rates import evaluated, print_table

import forger

GOAL, TIME_LIMIT, DEMONSTRATIONS = "stone_pickaxe", 120, 10
QUALITIES = {"good": {}, "flawed": {"corrupt": 0.4, "stumble": 0}}
ARMS = {
    "a constant half": {"online.schedule": "constant", "online.demo_share": 0.5},
    "forgetting": {"online.schedule": "linear"},
    "none in play": {"demos": None},
}


def train(folder: Path, quality: str, seed: int, steps: int) -> dict[str, Path]:
    """The weights of each arm. Forged ones are the last, so that no arm gains by a lucky choice."""
    files, pretrained = {"demos": folder / "demos.h5", "chain": folder / "chain.json"}, folder / "weights"
    if not pretrained.exists():
        forger.record(demos=files["demos"], episodes=DEMONSTRATIONS, goal=GOAL, seed=seed, **QUALITIES[quality])
        forger.extract(goal=GOAL, **files)
        forger.pretrain(run_dir=folder, seed=seed, updates=300, world={"max_steps": TIME_LIMIT}, **files)
    start = {"demos": files["demos"], "weights": pretrained, "seed": seed, "online": "dqfd", "online.retries": 0}
    for name, keys in ARMS.items():
        forger.forge(run_dir=folder / name, steps=steps, validations=1, validation_episodes=1, **start | keys)
    return {"pretraining only": pretrained} | {name: folder / name / "forging" / "last" for name in ARMS}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=30_000)
    parser.add_argument("--episodes", type=int, default=300)
    args = parser.parse_args()

    rates: dict[tuple[str, str], list[float]] = {}
    for seed, quality in itertools.product(range(args.seeds), QUALITIES):
        for arm, weights in train(args.folder / f"{quality}-{seed}", quality, seed, args.steps).items():
            rates.setdefault((quality, arm), []).append(
                evaluated(weights, weights.parent, args.episodes)["success"]["rate"]
            )
    print_table(
        [
            "Demonstrations",
            f"{GOAL} within {TIME_LIMIT} steps",
            *(f"Seed {seed}" for seed in range(args.seeds)),
            "Mean",
        ],
        *([*arm, *(f"{rate:.1%}" for rate in (*row, fmean(row)))] for arm, row in rates.items()),
    )
