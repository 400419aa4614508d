"""Score an agent on unseen worlds. Nothing here trains, or writes to the weights."""

import json
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from forger import console
from forger.agents.loading import weights_to_play
from forger.agents.weights import Weights
from forger.chains.chain import items_of
from forger.files import owning, write_text
from forger.seeds import world_seeds
from forger.settings import EvaluateSettings
from forger.stages.actor import Actor, split_seeds
from forger.stages.outcome import Clip, Outcome
from forger.stages.report import write_report
from forger.stages.scores import print_rates, summarise
from forger.workers import Workers, count_workers


def evaluate(settings: EvaluateSettings) -> dict[str, Any]:
    weights = weights_to_play(settings.weights, settings.chain, settings.world, settings.control)
    with owning(Path(settings.run_dir)):
        return _evaluate(weights, settings)


def _evaluate(weights: Weights, settings: EvaluateSettings) -> dict[str, Any]:
    folder = Path(settings.run_dir)
    items = items_of(weights.chain)
    outcomes: list[Outcome] = []
    filmed: list[tuple[Outcome, Clip]] = []

    def merit(episode: tuple[Outcome, Clip]) -> tuple[float, int]:
        outcome = episode[0]
        return sum(item in outcome.reached for item in items) if items else outcome.reward, -outcome.steps

    jobs = split_seeds(world_seeds("evaluation", settings.seed, settings.episodes), weights.world)
    with (
        Workers(partial(Actor, weights), count_workers(settings.workers, weights.world, len(jobs))) as workers,
        console.progress("Evaluating", settings.episodes) as advance,
    ):
        for episode in chain.from_iterable(workers.map(Actor.film, jobs)):
            outcomes.append(episode[0])
            filmed = [max(*filmed, episode, episode, key=merit), min(*filmed, episode, episode, key=merit)]
            advance()

    summary = summarise(outcomes, weights)
    write_text(folder / "evaluation.json", json.dumps(summary, indent=1) + "\n")
    write_report(folder / "report.html", summary, outcomes, filmed, weights)
    print_rates(summary)
    console.say(f"Wrote {folder / 'evaluation.json'} and {folder / 'report.html'}")
    return summary
