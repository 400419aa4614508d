"""From episodes to figures: what evaluation.json holds, and how each sub-agent fared."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean, median
from typing import Any

from scipy.stats import binomtest

from forger.agent.weights import Weights
from forger.chains.chain import items_of
from forger.chains.forms import to_tokens
from forger.io import console
from forger.rollout.outcome import Outcome

VERSION = 1
# One action this many times over with no gain, in this share of attempts, is an agent that has stopped trying.
REPEATED_ACTIONS, REPEATING_SHARE = 60, 0.2


def summarise(outcomes: Sequence[Outcome], weights: Weights) -> dict[str, Any]:
    items = items_of(weights.chain)
    return {
        "format": "forger-evaluation",
        "version": VERSION,
        "weights": weights.fingerprint(),
        "world": weights.world.name,
        "max_steps": weights.world.max_steps,
        "control": asdict(weights.control),
        "chain": to_tokens(weights.chain),
        "mean_reward": round(fmean(outcome.reward for outcome in outcomes), 6),
        "items": {item: rate(sum(item in outcome.reached for outcome in outcomes), len(outcomes)) for item in items},
        "episodes": [
            {
                "seed": outcome.seed,
                "steps": outcome.steps,
                "reward": round(outcome.reward, 6),
                "items": [item for item in outcome.reached if item in items],
                "ending": outcome.ending,
                "last_subtask": outcome.last_subtask,
            }
            for outcome in outcomes
        ],
    }


def print_rates(summary: Mapping[str, Any]) -> None:
    total = len(summary["episodes"])
    rows = [
        [item, f"{row['count']}/{total}", f"{row['rate']:.1%}", "{:.1%} to {:.1%}".format(*row["interval"])]
        for item, row in summary["items"].items()
    ]
    if rows:
        console.table(["Item", "Episodes", "Rate", "95% interval"], rows)
    console.say(f"Mean reward {summary['mean_reward']:.2f}.")


def rate(count: int, total: int) -> dict[str, Any]:
    """A share with its 95% Wilson interval."""
    interval = binomtest(count, total).proportion_ci(method="wilson")
    return {"count": count, "rate": count / total, "interval": [round(float(bound), 4) for bound in interval]}


@dataclass(frozen=True)
class SubAgentScore:
    """A sub-agent's record from the states that play really handed it.

    `success` is the share of the episodes that handed over to it in which it reached its level.
    """

    item: str
    episodes: int
    success: float
    frames: float | None
    demo_frames: float | None
    repeats_itself: bool


def score_subagents(outcomes: Sequence[Outcome], weights: Weights) -> list[SubAgentScore]:
    scores = []
    for item in [*items_of(weights.chain), *weights.rules.needs]:
        records = [record for outcome in outcomes if (record := outcome.record_of(item))]
        if not records:
            continue
        times = [record.frames for record in records if record.succeeded]
        repeating = sum(record.longest_repeat >= REPEATED_ACTIONS * weights.world.frame_skip for record in records)
        demo_frames = weights.training.get("demo_frames", {}).get(item)
        success, frames = len(times) / len(records), median(times) if times else None
        scores.append(
            SubAgentScore(item, len(records), success, frames, demo_frames, repeating >= REPEATING_SHARE * len(records))
        )
    return scores
