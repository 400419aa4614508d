"""What the chain, forging and forgetting each add to a recipe, with the same data and budget.

python benchmarks/arms.py few-demos runs/arms --seeds 0 1 2 --items diamond

Finished runs are kept, so an interrupted one goes on where it stopped.
"""

import argparse
import itertools
from pathlib import Path

from rates import evaluated, parsed_keys, print_table

import forger

FORGED = {
    "flat": {"flat": True},
    "chain": {},
    "without-forgetting": {"online.schedule": "constant", "online.demo_share": 0.5},
}


def score(evaluation, items):
    return ", ".join(f"{evaluation['items'][item]['rate']:.1%}" for item in items) or f"{evaluation['mean_reward']:.0f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="*", choices=FORGED, default=FORGED)
    parser.add_argument("--seeds", type=int, nargs="*", default=[0])
    parser.add_argument("--items", nargs="*", default=[], help="whose rates are shown, in place of the mean reward")
    parser.add_argument("--keys", nargs="*", default=[], help="of run, as KEY=VALUE")
    args = parser.parse_args()

    keys, rows = parsed_keys("run", args.keys), {}
    for name, seed in itertools.product(args.only, args.seeds):
        folder = args.folder / f"{name}-{seed}"
        forged = forger.run(recipe=args.recipe, run_dir=folder, seed=seed, **keys | FORGED[name])
        found = {f"{name}, forged": forged}
        if name != "without-forgetting":  # whose clone is the chain's
            cloned = evaluated(folder / "pretrained/weights", folder / "pretrained", len(forged["episodes"]), seed=seed)
            found = {f"{name}, cloned": cloned, **found}
        for row, evaluation in found.items():
            rows.setdefault(row, [row]).append(score(evaluation, args.items))
    print_table(["Agent", *(f"Seed {seed}" for seed in args.seeds)], *rows.values())
