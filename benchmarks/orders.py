"""Does a sub-agent do its own subtask? Pretrain on three orders of four pick-ups, and ask for others.

Finished parts are kept, so an interrupted run goes on where it stopped.
"""

import argparse
import itertools
import json
from pathlib import Path
from statistics import fmean

from order_worlds import COLOURS, SHOWN
from rates import print_table

import forger

SCRIPTS = Path(__file__).with_name("order_worlds.py")
WORLDS = {
    "Field": {"name": "custom", "id": f"{SCRIPTS}:Field", "demonstrator": f"{SCRIPTS}:walk_the_field", "max_steps": 80},
    "Room": {
        "name": "gymnasium",
        "id": "order_worlds:Room-v0",
        "demonstrator": f"{SCRIPTS}:search_the_room",
        "observe": ["image"],
        "inventory": "info.held",
    },
}


def chain_for(order, folder):
    path = folder / f"{'-'.join(COLOURS[thing] for thing in order)}.json"
    path.write_text(json.dumps([f"{COLOURS[thing]}:1" for thing in order]))
    return path


def in_order(weights, order, episodes):
    chain = chain_for(order, weights.parent)
    keys = {"chain": chain, "run_dir": chain.with_suffix(""), "episodes": episodes, "trust": True, "workers": 1}
    return forger.evaluate(weights=weights, **keys)["routes"]["in order"]["rate"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--demonstrations", type=int, default=300)
    parser.add_argument("--episodes", type=int, default=50)
    parser.add_argument("--seeds", type=int, nargs="*", default=[0])
    args = parser.parse_args()

    rows = []
    for (name, world), seed in itertools.product(WORLDS.items(), args.seeds):
        folder, demos = args.folder / f"{name}-{seed}", args.folder / f"{name}-{seed}" / "demos.h5"
        forger.record(world=world, episodes=args.demonstrations, demos=demos, seed=seed)
        weights = forger.pretrain(demos=demos, chain=chain_for(SHOWN[0], folder), run_dir=folder, trust=True, seed=seed)
        rates = {order: in_order(weights, order, args.episodes) for order in itertools.permutations(range(4))}
        new = [rate for order, rate in rates.items() if order not in SHOWN]
        rows.append([folder.name, *(f"{rate:.1%}" for rate in (fmean(map(rates.get, SHOWN)), fmean(new), min(new)))])
    print_table(["In order", "The 3 orders shown", "The other 21", "The worst of those"], *rows)
