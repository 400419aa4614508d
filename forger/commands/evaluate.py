"""Score an agent on unseen worlds. Nothing here trains, or writes to the weights."""

import hashlib
import json
from functools import partial
from pathlib import Path
from typing import Any

from forger.agent.loading import open_weights, snapshot_to_play
from forger.commands.provenance import settings_of, training_seconds, unusual
from forger.commands.resuming import checkpoint_of
from forger.commands.settings.schemas import EvaluateSettings
from forger.evaluation.episodes import play_episodes
from forger.evaluation.report import Origin, render_report
from forger.evaluation.scores import print_rates, read_evaluation, summarise
from forger.io import console
from forger.io.files import checksum, owning
from forger.io.outputs import note_written, require_replaceable, write_outputs
from forger.worlds.seeds import world_seeds


def evaluate(settings: EvaluateSettings, unless_done: bool = False) -> dict[str, Any]:
    snapshot = snapshot_to_play(settings.weights, settings.chain, settings.world, settings.control, settings.goal)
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
