"""Clone people's Atari games with the defaults, and find which of those matter.

Clone gabrieledcjr/atari_human_demo and openai/atari-reset into FOLDER/recordings first. A stopped run goes on.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import forger
from forger.agent.storage import read_weights
from forger.config.sections import WorkerSettings
from forger.evaluation.statistics import student
from forger.evaluation.validation import played
from forger.rollout.actor import start_actors
from forger.worlds.seeds import world_seeds

GAMES = ("MontezumaRevenge", "Pong", "Pitfall")
EPISODES, STEPS = 64, 1500  # of the ablation, on validation seeds
SHORT = {"updates": 1500, "learner.batch_size": 128, "learner.held_out": 0, "tune": []}
ARMS = {
    "the defaults": {},
    "memory": {"network.memory": True},
    "steps before a death": {"learner.before_death": 0},
    "worthless episodes": {"learner.drop_worthless": False},
    "no idle steps": {"learner.longest_idle": 0},
}


def clone(game, recordings, folder):
    files, started = {"demos": folder / "demos.h5", "chain": folder / "chain.json"}, time.monotonic()
    forger.import_demos(source=recordings, world={"id": f"ALE/{game}-v5"}, demos=files["demos"])
    forger.extract(**files)
    weights = forger.pretrain(run_dir=folder, **files)
    print(f"{game}: import, extract and pretrain took {time.monotonic() - started:.0f} s", flush=True)
    forger.evaluate(weights=weights, episodes=100, run_dir=folder)


def validate(name, folder, temperature=0.1):
    weights = read_weights(folder)
    control, world = replace(weights.control, temperature=temperature), replace(weights.world, max_steps=STEPS)
    weights = replace(weights, control=control, world=world)
    with start_actors(WorkerSettings(), weights, EPISODES) as workers:
        outcomes = played(workers, weights, world_seeds("validation", 0, EPISODES, world))
    score, scoring = student([one.reward for one in outcomes]), sum(one.reward > 0 for one in outcomes)
    interval = "in every game" if score.low is None else f"({score.low:.0f} to {score.high:.0f})"
    print(f"With {name}: {score.mean:.0f} {interval}; {scoring} of {EPISODES} score", flush=True)


def ablate(folder):
    files = {"demos": folder / "demos.h5", "chain": folder / "chain.json"}
    for name, keys in ARMS.items():
        validate(name, weights := forger.pretrain(run_dir=folder / name, **files, **SHORT, **keys))
        if not keys:
            validate("a temperature of 0.03", weights, 0.03)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=[*GAMES, "ablation"])
    args = parser.parse_args()
    for part in args.parts:
        if part == "ablation":
            ablate(args.folder / GAMES[0])
        else:
            clone(part, args.folder / "recordings", args.folder / part)
