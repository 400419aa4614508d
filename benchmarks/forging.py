"""What `forger forge` gains by PPO, beside a control that takes as many updates on demonstrations alone.

forger run
python benchmarks/forging.py runs/quickstart runs/forging

Finished parts are kept, so an interrupted run goes on where it stopped.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from rates import evaluated, print_table, with_interval
from scipy.stats import binomtest

import forger
from forger.agent.storage import read_weights, save_weights
from forger.agent.subagents import SubAgents
from forger.algorithms.demo_buffers import load_demonstrations
from forger.algorithms.learner.trainer import Trainer
from forger.algorithms.objectives.table import Loss
from forger.algorithms.pretrain import PretrainingJob, imitate
from forger.algorithms.settings import LearnerSettings, OnlineSettings
from forger.demos.store import Demos
from forger.replay.frames import FrameFile
from forger.replay.sampler import batch_shares_by_size

PACE = {"forget_over": 200, "round": 64}
ITEMS = ("stone_pickaxe", "iron_pickaxe", "diamond")
ENDINGS = ("died (lava)", "died (zombie)", "time limit")


def pretrain_further(run: Path, updates: int, folder: Path) -> None:
    """Pretraining's losses, at the batch size and learning rate of forging."""
    start, online = read_weights(run / "weights"), OnlineSettings()
    pretraining = LearnerSettings(**start.training["settings"]["learner"])
    learner = replace(pretraining, batch_size=online.batch_size, learning_rate=online.learning_rate)
    subagents = SubAgents(start)
    with Demos(run / "demos.h5") as demos, FrameFile(start.inputs.layout.frame_shape, folder.parent) as frames:
        replay = load_demonstrations(demos, start, Loss(learner), frames).replay(subagents)
        trainer = Trainer(subagents, replay, Loss(learner), seed=0)
        batch_shares = batch_shares_by_size({item: replay.demos.sizes[item] for item in subagents.items})
        for _ in imitate(PretrainingJob(batch_shares, updates, learner, seed=0), trainer):
            pass
    save_weights(subagents.export(), folder)


def row(evaluation: dict) -> list[str]:
    endings = [episode["ending"] for episode in evaluation["episodes"]]
    return [*(with_interval(evaluation["items"][item]) for item in ITEMS), *(str(endings.count(e)) for e in ENDINGS)]


def sign_test(item: str, one: dict, other: dict) -> float:
    """The two-sided p, over the worlds in which only one of two agents gets the item."""
    pairs = zip(one["episodes"], other["episodes"], strict=True)
    wins = [item in mine["items"] for mine, theirs in pairs if (item in mine["items"]) != (item in theirs["items"])]
    return binomtest(sum(wins), len(wins)).pvalue if wins else 1.0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("quick_start", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--episodes", type=int, default=500)
    args = parser.parse_args()

    start, control = args.quick_start / "weights", args.folder / "control-weights"
    forged = forger.forge(
        demos=args.quick_start / "demos.h5", weights=start, online=PACE, run_dir=args.folder / "forged"
    )
    updates = read_weights(forged).training["forge_settings"]["updates"]
    if not control.exists():
        pretrain_further(args.quick_start, updates, control)
    arms = {"forged": forged, "control": control, "before": start}
    scores = {name: evaluated(weights, args.folder / name, args.episodes) for name, weights in arms.items()}
    print_table([f"After {updates:,} updates", *ITEMS, *ENDINGS], *([name, *row(one)] for name, one in scores.items()))
    for name in ("control", "before"):
        tests = (f"{item} p = {sign_test(item, scores['forged'], scores[name]):.2g}" for item in ITEMS)
        print(f"Forged against {name}:", ", ".join(tests))
