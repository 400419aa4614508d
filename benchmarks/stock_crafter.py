"""Score weights in the unmodified `crafter.Env`, through the public interface alone.

python benchmarks/stock_crafter.py runs/quickstart/weights
"""

import argparse
import multiprocessing
import os
from collections import Counter
from functools import cache, partial

import crafter
from scipy.stats import binomtest

import forger
from forger.io.process import usable_cores

load_once = cache(forger.load)


def play(weights: str, seed: int) -> set[str]:
    """The items held at some point of one life."""
    agent, env = load_once(weights), crafter.Env(seed=seed)
    agent.reset(seed=seed)
    image, inventory, done, held = env.reset(), {}, False, set()
    while not done and "diamond" not in held:
        image, _, done, info = env.step(agent.act(image, inventory))
        inventory = info["inventory"]
        held |= {item for item, count in inventory.items() if count}
    return held


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights")
    parser.add_argument("--episodes", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=1_000_000)
    args = parser.parse_args()

    seeds = range(args.first_seed, args.first_seed + args.episodes)
    os.environ.update(TF_NUM_INTRAOP_THREADS="1", TF_NUM_INTEROP_THREADS="1")
    with multiprocessing.get_context("spawn").Pool(usable_cores()) as workers:
        counts = Counter(item for held in workers.imap_unordered(partial(play, args.weights), seeds) for item in held)
    for item in ("wood_pickaxe", "stone_pickaxe", "iron", "iron_pickaxe", "diamond"):
        low, high = binomtest(counts[item], len(seeds)).proportion_ci(method="wilson")
        print(f"{item:14} {counts[item] / len(seeds):6.1%}  ({low:.1%} to {high:.1%})")
