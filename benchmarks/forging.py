"""What `forger forge` gains with its defaults, beside a control that takes as many updates on demonstrations alone.

forger run
python benchmarks/forging.py runs/quickstart runs/forging

Finished parts are kept, so an interrupted run goes on where it stopped.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import forger
from forger.agents.demo_buffers import load_demo_buffers
from forger.agents.frames import FrameFile
from forger.agents.optimiser import learning_rate
from forger.agents.replay import Replay, portions_by_size
from forger.agents.subagents import SubAgents
from forger.agents.trainer import Trainer
from forger.agents.weights import read_weights, save_weights
from forger.demos.store import Demos
from forger.settings import LearnerSettings, OnlineSettings

ITEMS = ("stone_pickaxe", "iron_pickaxe", "diamond")


def pretrain_further(run: Path, updates: int, folder: Path) -> None:
    """Pretraining's losses, at the batch size and learning rate of forging."""
    start, online = read_weights(run / "weights"), OnlineSettings()
    pretraining = LearnerSettings(**start.training["settings"]["learner"])
    learner = replace(pretraining, batch_size=online.batch_size, learning_rate=online.learning_rate)
    subagents = SubAgents(start)
    with Demos(run / "demos.h5") as demos, FrameFile(start.seen.frame_shape, folder.parent) as frames:
        shown = load_demo_buffers(demos, start, learner, frames).buffers
        trainer = Trainer(subagents, Replay(shown, frames, start.seen, learner), seed=0)
        rates = [learning_rate(learner, (update + 0.5) / updates) for update in range(updates)]
        for _ in trainer.train(portions_by_size({item: len(shown[item]) for item in subagents.items}), rates):
            pass
    save_weights(subagents.export(), folder)


def row(weights: Path, folder: Path, episodes: int) -> list[str]:
    result = folder / "evaluation.json"
    if not result.exists():
        forger.evaluate(weights=weights, episodes=episodes, run_dir=folder)
    items = json.loads(result.read_text())["items"]
    return ["{:.1%} ({:.1%} to {:.1%})".format(items[item]["rate"], *items[item]["interval"]) for item in ITEMS]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("quick_start", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--episodes", type=int, default=500)
    args = parser.parse_args()

    start, control = args.quick_start / "weights", args.folder / "control-weights"
    forged = forger.forge(demos=args.quick_start / "demos.h5", weights=start, run_dir=args.folder / "forged")
    updates = read_weights(forged).training["forge_settings"]["updates"]
    if not control.exists():
        pretrain_further(args.quick_start, updates, control)
    arms = {"forged": forged, "control": control, "before": start}
    rows = [[name, *row(weights, args.folder / name, args.episodes)] for name, weights in arms.items()]
    for cells in ([f"After {updates:,} updates", *ITEMS], *rows):
        print("|", " | ".join(cells), "|")
