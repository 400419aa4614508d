"""Score an agent on unseen worlds, or on a store's actions. Nothing here trains, or writes to the weights."""

import hashlib
import json
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from forger.agent.loading import open_weights, snapshot_to_play
from forger.agent.runtime import runtime_for
from forger.agent.snapshot import Snapshot
from forger.algorithms.demo_buffers import load_demonstrations
from forger.algorithms.held_out import agreement
from forger.algorithms.objectives.table import Loss
from forger.algorithms.settings import LearnerSettings
from forger.commands.provenance import settings_of, training_seconds, unusual
from forger.commands.resuming import checkpoint_of
from forger.commands.settings.schemas import EvaluateSettings
from forger.demos.store import Demos
from forger.errors import ForgerError
from forger.evaluation.episodes import play_episodes
from forger.evaluation.report import Origin, render_report
from forger.evaluation.scores import print_rates, read_evaluation, summarise
from forger.io import console
from forger.io.files import checksum, owning
from forger.io.outputs import note_written, require_replaceable, write_outputs
from forger.replay.frames import FrameFile
from forger.worlds.seeds import world_seeds


def evaluate(settings: EvaluateSettings, unless_done: bool = False) -> dict[str, Any]:
    snapshot = snapshot_to_play(settings.weights, settings.chain, settings.world, settings.control, settings.goal)
    if settings.demos:
        summary = _agreement(snapshot, settings.demos) | {"weights": snapshot.fingerprint()}
        write_outputs({Path(settings.run_dir, "agreement.json"): json.dumps(summary, indent=1).encode()}, "run_dir")
        return summary
    path, report = (Path(settings.run_dir) / name for name in ("evaluation.json", "report.html"))
    with owning(path.parent):
        checkpoint = checkpoint_of(settings, snapshot.as_inputs())
        if unless_done and path.exists() and report.exists() and checkpoint.changes_since(checksum(path)) == "":
            checkpoint.discard()
            print_rates(summary := read_evaluation(path))
            console.say(f"That was measured already: see {report}")
            return summary
        if path.is_file() and checkpoint.changes_since(checksum(path)) is not None:  # its receipt vouches for both
            note_written({output: checksum(output) for output in (path, report) if output.is_file()})
        for output in (path, report):
            require_replaceable(output, "run_dir", [settings.chain, settings.world.rules])
        seeds = world_seeds("evaluation", settings.seed, settings.episodes, snapshot.world)
        outcomes, clips = play_episodes(snapshot, seeds, settings.workers, checkpoint)
        keys = settings_of(open_weights(Path(settings.weights), settings.chain), settings)
        summary = {**summarise(outcomes, snapshot, settings.success_reward), "seed": settings.seed, "settings": keys}
        origin = Origin(unusual(keys), training_seconds(Path(settings.weights)))
        page = render_report(summary, outcomes, clips, snapshot, origin)
        files = {path: f"{json.dumps(summary, indent=1, allow_nan=False)}\n".encode(), report: page.encode()}
        checkpoint.finish(hashlib.sha256(files[path]).hexdigest(), partial(write_outputs, files, "run_dir"))
    print_rates(summary)
    console.say(f"Wrote {path} and {report}")
    return summary


def _agreement(snapshot: Snapshot, store: str) -> dict[str, Any]:
    """How often the best action is the store's, on the steps that pretraining would imitate."""
    subagents, loss = runtime_for(snapshot), Loss(LearnerSettings())
    with (
        Demos(store, snapshot.world) as demos,
        tempfile.TemporaryDirectory() as scratch,
        FrameFile(snapshot.inputs.layout.frame_shape, Path(scratch)) as frames,
    ):
        loaded = load_demonstrations(demos, snapshot, loss, frames)
        rows = loaded.buffer(loaded.training, subagents.items, offsets=1)
        agrees = agreement(subagents, rows, frames, 0, subagents.items, most=sys.maxsize) if rows.items.size else {}
    if not agrees:
        raise ForgerError(f"{store} has no step of these sub-agents: {', '.join(subagents.items)}. Check demos=.")
    every = np.concatenate([*agrees.values()])
    table = [[item, f"{len(own):,}", f"{own.mean():.1%}"] for item, own in [*agrees.items(), ("(all)", every)]]
    console.table(["Item", "Decisions", "Agreement"], table)
    items = {item: {"decisions": len(own), "agreement": float(own.mean())} for item, own in agrees.items()}
    return {"agreement": float(every.mean()), "decisions": len(every), "items": items}
