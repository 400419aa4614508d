"""From episodes to figures: what evaluation.json holds, and how each sub-agent fared."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from statistics import median
from typing import Any

from forger.agent.weights import Weights
from forger.chains.chain import items_of
from forger.chains.forms import to_tokens
from forger.evaluation.statistics import student, wilson
from forger.io import console
from forger.rollout.failures import LOST
from forger.rollout.outcome import GOAL, Outcome

VERSION = 1
# One action this many times over with no gain, in this share of attempts, is an agent that has stopped trying.
REPEATED_ACTIONS, REPEATING_SHARE = 60, 0.2


def is_success(reward: float, least: float | None) -> bool:
    """Of a flat agent's episode."""
    return reward > 0 if least is None else reward >= least


def summarise(outcomes: Sequence[Outcome], weights: Weights, success_reward: float | None = None) -> dict[str, Any]:
    items, reward = items_of(weights.chain), student([outcome.reward for outcome in outcomes])
    successes = [
        o.ending == GOAL if items else o.ending != LOST and is_success(o.reward, success_reward) for o in outcomes
    ]
    return {
        "format": "forger-evaluation",
        "version": VERSION,
        "weights": weights.fingerprint(),
        "world": weights.world.name,
        "max_steps": weights.world.max_steps,
        "control": asdict(weights.control),
        "chain": to_tokens(weights.chain),
        "mean_reward": round(reward.mean, 6),
        "reward_interval": [None if bound is None else round(bound, 6) for bound in reward[1:]],
        "success": rate(sum(successes), len(outcomes)),
        "success_reward": success_reward,
        "validation": weights.training.get("validation", []),
        "items": {item: rate(sum(item in outcome.reached for outcome in outcomes), len(outcomes)) for item in items},
        "episodes": [
            {
                "seed": outcome.seed,
                "steps": outcome.steps,
                "reward": round(outcome.reward, 6),
                "items": [item for item in outcome.reached if item in items],
                "ending": outcome.ending,
                "last_subtask": outcome.last_subtask,
                "success": success,
            }
            for outcome, success in zip(outcomes, successes, strict=True)
        ],
    }


def print_rates(summary: Mapping[str, Any]) -> None:
    total = len(summary["episodes"])
    shares = dict(summary["items"])
    if "success" in summary and (
        not shares or summary["success"] != shares.get(summary["chain"][-1].rpartition(":")[0])
    ):
        shares[summary["chain"][-1] if shares else "success"] = summary["success"]
    rows = [
        [item, f"{row['count']}/{total}", f"{row['rate']:.1%}", "{:.1%} to {:.1%}".format(*row["interval"])]
        for item, row in shares.items()
    ]
    if rows:
        console.table(["Item" if summary["items"] else "", "Episodes", "Rate", "95% interval"], rows)
    low, high = summary.get("reward_interval", (None, None))
    console.say(f"Mean reward {summary['mean_reward']:.2f}{'' if low is None else f' ({low:.2f} to {high:.2f})'}.")


def rate(count: int, total: int) -> dict[str, Any]:
    """A share with its 95% Wilson interval."""
    return {
        "count": count,
        "rate": count / total,
        "interval": [round(bound or 0, 4) for bound in wilson(count, total)[1:]],
    }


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
