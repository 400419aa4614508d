"""The general learner on worlds that others wrote, all with the same defaults.

python benchmarks/suite.py runs/suite --seeds 0 1 2
python benchmarks/suite.py runs/no-memory --only Memory --keys network.memory=false

Finished runs are kept, so an interrupted one goes on where it stopped.
"""

import argparse
import itertools
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from rates import evaluated, parsed_keys, print_table

import forger

SCRIPTS = Path(__file__).with_name("suite_worlds.py")


class Task(NamedTuple):
    """The chain is mined to `goal`. Without one the agent is flat, and in MiniGrid it succeeds if it is paid."""

    world: dict
    demonstrations: int
    goal: str | None = None


def world(name, demonstrator, **more):
    return {"name": "gymnasium", "id": name, "demonstrator": f"{SCRIPTS}:{demonstrator}", **more}


def grid(level, demonstrator):
    return world(f"minigrid:{level}", demonstrator, observe=["image"])


def wrapped(wrapper, demonstrator, inventory=None, **arguments):
    return world(f"suite_worlds:{wrapper}", demonstrator, observe=["image"], inventory=inventory, arguments=arguments)


def with_milestones(level, prize):
    return wrapped("Milestones-v0", "Bot", "info.held", level=level, prize=prize)


TASKS = {
    "KeyCorridor": Task(with_milestones("BabyAI-KeyCorridorS3R3-v0", "ball"), 20, "ball"),
    "KeyCorridor-flat": Task(grid("BabyAI-KeyCorridorS3R3-v0", "Bot"), 20),
    "UnlockPickup": Task(with_milestones("BabyAI-UnlockPickup-v0", "box"), 20, "box"),
    "Memory": Task(grid("MiniGrid-MemoryS13Random-v0", "CueReader"), 200),
    "LavaCrossing": Task(grid("MiniGrid-LavaCrossingS9N1-v0", "to_the_goal"), 50),
    "GoToRedBall-pictures": Task(wrapped("Pictures-v0", "Bot", level="BabyAI-GoToRedBallGrey-v0"), 200),
    "CartPole": Task(world("CartPole-v1", "balance"), 10),
    "Acrobot": Task(world("Acrobot-v1", "swing"), 10),
    "MountainCar": Task(world("MountainCar-v0", "rock"), 10),
}


def trained(task, folder, seed, keys):
    files = {"demos": folder / "demos.h5"} | ({"chain": folder / "chain.json"} if task.goal else {})
    forger.record(world=task.world, episodes=task.demonstrations, seed=seed, demos=files["demos"])
    if task.goal:
        forger.extract(goal=task.goal, **files)
    return forger.pretrain(seed=seed, run_dir=folder, trust=True, **files, **keys)


def score(task, evaluation):
    if task.world["name"] == "crafter":
        return f"{evaluation['success']['rate']:.1%}"
    if "observe" not in task.world:
        return f"{evaluation['mean_reward']:.1f}"
    return f"{fmean(episode['reward'] > 0 for episode in evaluation['episodes']):.1%}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="*", choices=TASKS, default=TASKS)
    parser.add_argument("--seeds", type=int, nargs="*", default=[0])
    parser.add_argument("--episodes", type=int, default=200)
    parser.add_argument("--demonstrations", type=int, help="in place of each world's own number")
    parser.add_argument("--forge", type=int, metavar="STEPS", help="also forge for that many steps")
    parser.add_argument("--online", default="dqfd", help="the objective of that")
    parser.add_argument("--keys", nargs="*", default=[], help="of pretrain, as KEY=VALUE")
    args = parser.parse_args()

    keys, rows = parsed_keys("pretrain", args.keys), {}
    for name, seed in itertools.product(args.only, args.seeds):
        task, folder = TASKS[name], args.folder / f"{name}-{seed}"
        task = task._replace(demonstrations=args.demonstrations or task.demonstrations)
        agents = {name: trained(task, folder, seed, keys)}
        if args.forge:
            start = {"weights": agents[name], "demos": folder / "demos.h5", "seed": seed, "trust": True}
            agents[f"{name}, forged"] = forger.forge(
                steps=args.forge, online=args.online, run_dir=folder / args.online, **start
            )
        for row, weights in agents.items():
            evaluation = evaluated(weights, weights.parent, args.episodes, trust=True)
            rows.setdefault(row, [row, str(task.demonstrations)]).append(score(task, evaluation))
    print_table(["World", "Demonstrations", *(f"Seed {seed}" for seed in args.seeds)], *rows.values())
