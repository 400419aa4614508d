"""DQfD, PPO and further cloning against environment steps, from the agent that `recipe=few-demos` pretrains.

forger run recipe=few-demos
python benchmarks/few_demos.py runs/few-demos runs/few-demos-arms docs/few-demos.svg

Finished parts are kept, so an interrupted run goes on where it stopped.
"""

import argparse
import base64
from pathlib import Path

from rates import print_table

import forger
from forger.agent.storage import read_weights
from forger.evaluation.pages import plot, validation_curve

ITEMS = ("iron_pickaxe", "diamond")
ARMS = {
    "DQfD": {"online": "dqfd"},
    "PPO": {"online": "ppo"},
    "further cloning": {"online": "dqfd", "online.schedule": "constant", "online.demo_share": 1.0},
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--steps", type=int, default=200_000)
    args = parser.parse_args()

    start = {"weights": args.run / "pretrained/weights", "demos": args.run / "demos.h5", "online.retries": 0}
    budget = {"steps": args.steps, "validations": 4, "validation_episodes": 256}
    scores = {
        name: read_weights(forger.forge(run_dir=args.folder / name, **start, **budget, **keys)).training["validation"]
        for name, keys in ARMS.items()
    }
    curves = {name: validation_curve(own, ITEMS[0]) for name, own in scores.items()}
    args.picture.write_bytes(base64.b64decode(plot(curves, "iron pickaxes on validation worlds").partition(",")[2]))
    print_table(
        ["At the end", *ITEMS],
        *([name, *(f"{own[-1]['rates'][item]:.1%}" for item in ITEMS)] for name, own in scores.items()),
    )
