"""Score an agent on unseen worlds. Nothing here trains, or writes to the weights."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from forger import console
from forger.agents.controller import require_weights
from forger.agents.loading import open_weights
from forger.agents.weights import Weights
from forger.chains.chain import items_of
from forger.chains.rules import load_rules
from forger.errors import ForgerError
from forger.files import write_text
from forger.seeds import world_seeds
from forger.settings import EvaluateSettings
from forger.stages.episodes import Actor
from forger.stages.outcome import Clip, Outcome
from forger.stages.report import write_report
from forger.stages.scores import summarise
from forger.workers import Workers, count_workers


def evaluate(settings: EvaluateSettings) -> dict[str, Any]:
    weights, folder = _weights_to_play(settings), Path(settings.run_dir)
    folder.mkdir(parents=True, exist_ok=True)
    items = items_of(weights.chain)
    outcomes: list[Outcome] = []
    filmed: list[tuple[Outcome, Clip]] = []

    def merit(episode: tuple[Outcome, Clip]) -> tuple[int, int]:
        return sum(item in episode[0].reached for item in items), -episode[0].steps

    count = count_workers(settings.workers, weights.world, settings.episodes)
    with (
        Workers(partial(Actor, weights), count) as workers,
        console.progress("Evaluating", settings.episodes) as advance,
    ):
        for episode in workers.map(Actor.play, world_seeds("evaluation", settings.seed, settings.episodes)):
            outcomes.append(episode[0])
            filmed = [max(*filmed, episode, episode, key=merit), min(*filmed, episode, episode, key=merit)]
            advance()

    summary = summarise(outcomes, weights)
    write_text(folder / "evaluation.json", json.dumps(summary, indent=1) + "\n")
    write_report(folder / "report.html", summary, outcomes, filmed, weights)
    console.table(
        ["Item", "Episodes", "Rate", "95% interval"],
        [
            [item, f"{row['count']}/{len(outcomes)}", f"{row['rate']:.1%}", "{:.1%} to {:.1%}".format(*row["interval"])]
            for item, row in summary["items"].items()
        ],
    )
    console.say(
        f"Mean reward {summary['mean_reward']:.2f}. Wrote {folder / 'evaluation.json'} and {folder / 'report.html'}"
    )
    return summary


def _weights_to_play(settings: EvaluateSettings) -> Weights:
    saved = open_weights(Path(settings.weights), settings.chain)
    rules = load_rules(settings.world.name, settings.world.rules) if settings.world.rules else saved.rules
    weights = replace(saved, world=settings.world, control=settings.control, rules=rules)
    for what, theirs, ours in (
        ("the world", saved.world.name, weights.world.name),
        ("a frame stack of", saved.world.frame_stack, weights.world.frame_stack),
    ):
        if theirs != ours:
            raise ForgerError(f"{settings.weights} is for {what} {theirs}, not {ours}. Leave that key out.")
    require_weights(weights)
    return weights
