"""Other ways to learn Crafter in the diamond recipe's learning time, and what fewer demonstrations give.

forger run recipe=diamond
python benchmarks/crafter_variants.py runs/diamond runs/variants

Finished arms are kept, so an interrupted run goes on where it stopped.
"""

import argparse
import json
from dataclasses import replace
from functools import partial
from pathlib import Path

from rates import print_table, with_interval

import forger
from forger.agent.loading import open_weights
from forger.config.sections import WorkerSettings
from forger.evaluation.scores import rate
from forger.rollout.actor import Actor, split_seeds, start_actors
from forger.rollout.failures import Lost, play_each
from forger.worlds.seeds import world_seeds

HERE = Path(__file__).parent
ITEMS = ("stone_pickaxe", "iron_pickaxe", "diamond")
ON_THE_SAME_DEMOS = {
    "flat": {
        "chain": HERE / "flat-chain.json",
        "world": {"rules": str(HERE / "flat-rules.yaml"), "gather_patience": 1000},
    },
    "pixels": {"network": "tiles", "learner": {"batch_size": 96, "td_share": 0.125}, "pretrain.tune": []},
}


def trained(folder, **keys):
    forger.run(**{"recipe": "diamond", "run_dir": folder, "evaluate": {"episodes": 1}} | keys)
    return folder / "weights"


def played(folder, seeds, **control):
    """The items of each episode. `forger evaluate` would give only those of the chain, and the flat one has one."""
    weights = open_weights(folder)
    weights = replace(weights, control=replace(weights.control, **control))
    jobs = split_seeds(seeds, weights.world)
    with start_actors(WorkerSettings(), weights, len(jobs)) as workers:
        return [
            [] if isinstance(one, Lost) else list(one[0].reached) for one in play_each(workers, Actor.evaluate, jobs)
        ]


def arms(recipe_run, folder, seeds):
    def variant(name, **keys):
        return played(trained(folder / name, **keys), seeds)

    demos = recipe_run / "demos.h5"
    return {
        "recipe": partial(played, recipe_run / "weights", seeds),
        "strict": partial(played, recipe_run / "weights", seeds, mode="strict"),
        **{name: partial(variant, name, demos=demos, **keys) for name, keys in ON_THE_SAME_DEMOS.items()},
        **{f"{n}-demos": partial(variant, f"{n}-demos", record={"episodes": n}) for n in (10, 100)},
    }


def cell(item, episodes):
    return with_interval(rate(sum(item in items for items in episodes), len(episodes)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe_run", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="*", help="the names of some arms")
    parser.add_argument("--episodes", type=int, default=320)
    args = parser.parse_args()

    args.folder.mkdir(parents=True, exist_ok=True)
    seeds, rows = world_seeds("evaluation", 0, args.episodes), []
    for name, play in arms(args.recipe_run, args.folder, seeds).items():
        if args.only and name not in args.only:
            continue
        result = args.folder / f"{name}-{args.episodes}.json"
        if not result.exists():
            result.write_text(json.dumps(play()))
        episodes = json.loads(result.read_text())
        rows.append([name, *(cell(item, episodes) for item in ITEMS)])
    print_table(["Arm", *ITEMS], *rows)
