"""Score an agent on unseen worlds. Nothing here trains, or writes to the weights."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from forger.agent.loading import open_weights, weights_to_play
from forger.agent.weights import Weights
from forger.commands.provenance import settings_of, training_seconds, unusual
from forger.commands.resuming import checkpoint_of
from forger.commands.settings.schemas import EvaluateSettings
from forger.evaluation.report import Origin, render_report
from forger.evaluation.scores import print_rates, read_evaluation, summarise
from forger.io import console
from forger.io.checkpoint import Checkpoint
from forger.io.files import checksum, owning
from forger.io.outputs import note_written, require_replaceable, write_outputs
from forger.rollout.actor import Actor, split_seeds, start_actors
from forger.rollout.failures import LOST, Lost, play_each
from forger.rollout.outcome import Clip, Outcome, WithClip, best_and_worst
from forger.worlds import world_kind
from forger.worlds.seeds import world_seeds


def evaluate(settings: EvaluateSettings, unless_done: bool = False) -> dict[str, Any]:
    weights = weights_to_play(settings.weights, settings.chain, settings.world, settings.control, settings.goal)
    path, report = (Path(settings.run_dir) / name for name in ("evaluation.json", "report.html"))
    with owning(path.parent):
        checkpoint = checkpoint_of(settings, weights.as_inputs())
        if unless_done and path.exists() and report.exists() and checkpoint.changes_since(checksum(path)) == "":
            checkpoint.discard()
            print_rates(summary := read_evaluation(path))
            console.say(f"That was measured already: see {report}")
            return summary
        if path.is_file() and checkpoint.changes_since(checksum(path)) is not None:  # its receipt vouches for both
            note_written({output: checksum(output) for output in (path, report) if output.is_file()})
        for output in (path, report):
            require_replaceable(output, "run_dir", [settings.chain, settings.world.rules])
        outcomes, clips = _play(weights, settings, checkpoint)
        keys = settings_of(open_weights(Path(settings.weights), settings.chain), settings)
        summary = {**summarise(outcomes, weights, settings.success_reward), "seed": settings.seed, "settings": keys}
        origin = Origin(unusual(keys), training_seconds(Path(settings.weights)))
        page = render_report(summary, outcomes, clips, weights, origin)
        files = {path: f"{json.dumps(summary, indent=1, allow_nan=False)}\n".encode(), report: page.encode()}
        checkpoint.finish(hashlib.sha256(files[path]).hexdigest(), partial(write_outputs, files, "run_dir"))
    print_rates(summary)
    console.say(f"Wrote {path} and {report}")
    return summary


def _play(weights: Weights, settings: EvaluateSettings, checkpoint: Checkpoint) -> tuple[list[Outcome], list[WithClip]]:
    """Every episode's outcome, and the clips of the best and the worst. A lost episode counts as a failure."""
    outcomes: list[Outcome] = []
    kept: list[WithClip] = []

    def state() -> dict[str, Any]:
        return {"outcomes": [*map(asdict, outcomes)], "clips": [(asdict(o), clip.state()) for o, clip in kept]}

    def resume(state: Mapping[str, Any]) -> None:
        outcomes[:] = map(Outcome.from_dict, state["outcomes"])
        kept[:] = [(Outcome.from_dict(outcome), Clip.from_state(clip)) for outcome, clip in state["clips"]]

    checkpoint.restore(resume)
    seeds = world_seeds("evaluation", settings.seed, settings.episodes, weights.world)
    jobs = split_seeds(seeds[len(outcomes) :], weights.world)
    last_of_a_job = {job[-1] for job in jobs}
    with (
        start_actors(settings.workers, weights, len(jobs)) as workers,
        console.progress("Evaluating", settings.episodes - len(outcomes)) as advance,
    ):
        for episode in play_each(workers, Actor.evaluate, jobs, streak=[] if kept else None):
            if isinstance(episode, Lost):
                outcomes.append(Outcome(episode.seed, ending=LOST))
            else:
                outcome, clip = episode
                outcomes.append(outcome)
                if clip:
                    kept = best_and_worst([*kept, (outcome, clip)], weights)
            if outcomes[-1].seed in last_of_a_job:  # a resumed run must play the same worlds side by side
                checkpoint.save_if_due(state)
            advance()
        if world_kind(weights.world).render:
            clips = workers.map(Actor.render, [(o.seed, clip) for o, clip in kept], if_lost=lambda episode: episode[1])
            kept = [(outcome, clip) for (outcome, _), clip in zip(kept, clips, strict=True)]
    return outcomes, kept
