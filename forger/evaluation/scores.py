"""From episodes to figures: what evaluation.json holds, and how each sub-agent fared."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median
from typing import Any

from forger.agent.snapshot import Snapshot
from forger.chains.chain import items_of
from forger.chains.forms import to_tokens
from forger.evaluation.statistics import student, wilson
from forger.io import console, migrate
from forger.io.files import require_version
from forger.rollout.failures import LOST
from forger.rollout.outcome import ANOTHER_WAY, IN_ORDER, Outcome
from forger.worlds import world_kind

VERSION = 2
BY_THE_WORLD = "the world said is_success"
# One action this many times over with no gain, in this share of attempts, is an agent that has stopped trying.
REPEATED_ACTIONS, REPEATING_SHARE = 60, 0.2


def is_success(reward: float, least: float | None) -> bool:
    """Of a flat agent's episode."""
    return reward > 0 if least is None else reward >= least


def summarise(outcomes: Sequence[Outcome], snapshot: Snapshot, success_reward: float | None = None) -> dict[str, Any]:
    """A lost episode is a failure, and has no reward."""
    chain, kind = snapshot.chain, world_kind(snapshot.world)
    gained = {item for outcome in outcomes for item in outcome.reached} - {kind.health, *kind.vitals}
    items, routes = items_of(chain) or sorted(gained), [outcome.route(chain) for outcome in outcomes]
    reward = student([outcome.reward for outcome in outcomes if outcome.ending != LOST])
    rule, least, steps = _successes(outcomes, snapshot, success_reward)
    return {
        "format": "forger-evaluation",
        "version": VERSION,
        "weights": snapshot.fingerprint(),
        "world": snapshot.world.name,
        "game_version": kind.version(snapshot.world),
        "max_steps": snapshot.world.max_steps,
        "control": asdict(snapshot.control),
        "chain": to_tokens(snapshot.chain),
        "mean_reward": round(reward.mean, 6),
        "reward_interval": [None if bound is None else round(bound, 6) for bound in reward[1:]],
        "success": _timed_rate(steps),
        "routes": {way: rate(routes.count(way), len(routes)) for way in (IN_ORDER, ANOTHER_WAY) if chain},
        "success_rule": rule,
        "success_reward": least,
        "validation": snapshot.training.get("validation", []),
        "items": {item: rate(sum(item in outcome.reached for outcome in outcomes), len(outcomes)) for item in items},
        "subtasks": [
            {"subtask": str(step), **_timed_rate([o.passed[number] if o.passed[number:] else None for o in outcomes])}
            for number, step in enumerate(chain)
        ],
        "episodes": [
            {
                "seed": outcome.seed,
                "steps": outcome.steps,
                "reward": None if outcome.ending == LOST else round(outcome.reward, 6),
                "items": [item for item in outcome.reached if item in items],
                "ending": outcome.ending,
                "last_subtask": outcome.last_subtask,
                "subtasks_passed": len(outcome.passed),
                "success": to_success is not None,
                "route": route,
            }
            for outcome, to_success, route in zip(outcomes, steps, routes, strict=True)
        ],
    }


def _successes(
    outcomes: Sequence[Outcome], snapshot: Snapshot, least: float | None
) -> tuple[str, float | None, list[int | None]]:
    """What counts as a success, the reward that it takes if any does, and each episode's steps to it."""
    if chain := snapshot.chain:
        return "the chain was finished", None, [o.passed[-1] if len(o.passed) == len(chain) else None for o in outcomes]
    if least is None and any(outcome.is_success is not None for outcome in outcomes):
        return BY_THE_WORLD, None, [o.steps if o.is_success else None for o in outcomes]
    least = world_kind(snapshot.world).reward_threshold() if least is None else least
    rule = "the reward was above 0" if least is None else f"the reward was at least {least:g}"
    return rule, least, [o.steps if o.ending != LOST and is_success(o.reward, least) else None for o in outcomes]


def _timed_rate(steps: Sequence[int | None]) -> dict[str, Any]:
    taken = [count for count in steps if count is not None]
    return rate(len(taken), len(steps)) | {"median_steps": median(taken) if taken else None}


def read_evaluation(path: Path) -> dict[str, Any]:
    summary = json.loads(path.read_bytes())
    require_version(summary["version"], VERSION, str(path))
    return migrate.evaluation(summary)


def shown_subtasks(summary: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Up to the first that no episode passed, and the last."""
    rows = [{"number": number, **row} for number, row in enumerate(summary["subtasks"], 1)]
    return [row for row, before in zip(rows, [{"count": 1}, *rows], strict=False) if before["count"] or row is rows[-1]]


def print_rates(summary: Mapping[str, Any]) -> None:
    total = len(summary["episodes"])
    shares = {f"{row['number']}. {row['subtask']}": row for row in shown_subtasks(summary)}
    steps = [episode["steps"] if episode["success"] else None for episode in summary["episodes"]]
    shares = shares or {f"success: {summary['success_rule']}": _timed_rate(steps), **summary["items"]}
    shares |= {
        f"the goal, {way}": row
        for way, row in summary.get("routes", {}).items()
        if any(one["count"] for one in summary["routes"].values())
    }
    rows = [
        [
            name,
            f"{row['count']}/{total}",
            f"{row['rate']:.1%}",
            "{:.1%} to {:.1%}".format(*row["interval"]),
            "" if row.get("median_steps") is None else f"{row['median_steps']:,.0f}",
        ]
        for name, row in shares.items()
    ]
    console.table(
        ["Subtask" if summary["chain"] else "", "Episodes", "Rate", "95% interval", "Median steps to it"], rows
    )
    low, high = summary.get("reward_interval", (None, None))
    lost = sum(episode["ending"] == LOST for episode in summary["episodes"])
    interval = "" if low is None else f" ({low:.2f} to {high:.2f})"
    console.say(f"Mean reward {summary['mean_reward']:.2f}{interval}{f', without {lost} lost episodes' * bool(lost)}.")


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

    `success` is the share of its `visits` in which it reached its level.
    """

    item: str
    visits: int
    success: float
    frames: float | None
    demo_frames: float | None
    repeats_itself: bool


def score_subagents(outcomes: Sequence[Outcome], snapshot: Snapshot) -> list[SubAgentScore]:
    scores = []
    for item in [*items_of(snapshot.chain), *snapshot.rules.needs]:
        records = [record for outcome in outcomes for record in outcome.records_of(item, snapshot.chain)]
        if not records:
            continue
        times = [record.frames for record in records if record.succeeded]
        repeating = sum(record.longest_repeat >= REPEATED_ACTIONS * snapshot.world.frame_skip for record in records)
        demo_frames = snapshot.training.get("demo_frames", {}).get(item)
        success, frames = len(times) / len(records), median(times) if times else None
        scores.append(
            SubAgentScore(item, len(records), success, frames, demo_frames, repeating >= REPEATING_SHARE * len(records))
        )
    return scores
