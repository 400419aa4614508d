"""A flat agent, the chain, and the chain after forging, from the demonstrations of `recipe=luanti-iron`.

forger run recipe=luanti-iron
python benchmarks/luanti_arms.py runs/luanti-iron runs/luanti-arms

None of the ten actions crafts, so the controller gives the flat agent's commands too. That agent is one policy for
every block: it sees the inventory, and is not told what to gather. The forged one is the last, whether or not
validation kept it. Finished parts are kept.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from unittest import mock

from rates import evaluated, print_table, with_interval

import forger
from forger.agent.storage import read_weights, save_weights
from forger.config.presets import read_recipe
from forger.evaluation.scores import rate

ITEMS = ("wooden_pickaxe", "stone_pickaxe", "iron_ore", "iron_pickaxe")


def train_flat(run, folder):
    """Every row trains the first head, which all items then get."""
    from forger.networks.general import GeneralNetwork

    call, recipe = GeneralNetwork.call, read_recipe("luanti-iron")

    def untold(network, states, *, items, noise, history=None):
        return call(network, states, items=items * 0, noise=noise, history=history)

    files = {"demos": run / "demos.h5", "chain": run / "chain.json", "run_dir": folder / "first-head"}
    with mock.patch.object(GeneralNetwork, "call", untold):
        trained = read_weights(forger.pretrain(**recipe["pretrain"], **files))
    first_head = next(iter(trained.items.values()))
    save_weights(replace(trained, items=dict.fromkeys(trained.items, first_head)), folder / "weights")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--episodes", type=int, default=60)
    args = parser.parse_args()

    flat, rows = args.folder / "flat", []
    if not (flat / "weights").exists():
        train_flat(args.run, flat)
    arms = {
        "Flat": (flat / "weights", flat),
        "The chain": (args.run / "pretrained/weights", args.folder / "chain"),
        "The chain, forged": (args.run / "forging/last", args.folder / "forged"),
    }
    for name, places in arms.items():
        episodes = evaluated(*places, args.episodes)["episodes"][: args.episodes]
        rates = (rate(sum(item in episode["items"] for episode in episodes), len(episodes)) for item in ITEMS)
        rows.append([name, *map(with_interval, rates)])
    print_table(["Agent", *ITEMS], *rows)
