"""Fixed pairs of temperature and repeat penalty, for the suite's agents on the same validation seeds.

python benchmarks/play_settings.py runs/suite
"""

import sys
from dataclasses import replace
from pathlib import Path

from rates import print_table
from suite import TASKS, score, trained

from forger.agent.storage import read_weights
from forger.config.sections import WorkerSettings
from forger.evaluation.validation import played
from forger.rollout.actor import start_actors
from forger.worlds.seeds import world_seeds

PAIRS, EPISODES = ((0.03, 0.0), (0.03, 0.03), (0.1, 0.03), (0.03, 0.1)), 32


def cell(task, weights, temperature, penalty):
    control, world = replace(weights.control, temperature=temperature), replace(weights.world, rut_penalty=penalty)
    weights = replace(weights, control=control, world=world)
    with start_actors(WorkerSettings(count=1), weights, 1) as workers:
        rewards = [one.reward for one in played(workers, weights, world_seeds("validation", 0, EPISODES, world))]
    return score(task, {"mean_reward": sum(rewards) / EPISODES, "episodes": [{"reward": r} for r in rewards]})


if __name__ == "__main__":
    agents = {name: read_weights(trained(task, Path(sys.argv[1], f"{name}-0"), 0, {})) for name, task in TASKS.items()}
    rows = ([name, *(cell(TASKS[name], weights, *pair) for pair in PAIRS)] for name, weights in agents.items())
    print_table(["World", *(f"{temperature:g} and {penalty:g}" for temperature, penalty in PAIRS)], *rows)
