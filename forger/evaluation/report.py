"""report.html: one file, with its pictures and videos inside."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from forger.agent.snapshot import Snapshot
from forger.evaluation.pages import data_url, plot, render_page, to_csv, validation_curve
from forger.evaluation.scores import BY_THE_WORLD, REPEATED_ACTIONS, is_success, score_subagents, shown_subtasks
from forger.evaluation.video import to_mp4
from forger.rollout.outcome import GOAL, Outcome, WithClip
from forger.step import TIME_LIMIT
from forger.worlds import world_kind

Curves = Mapping[str, Sequence[Mapping[str, float]]]
_WIDTH, _HEIGHT, _MOST_IN_A_PLOT = 100, 30, 3
_PEN = 'fill="none" stroke="#2f66b3" stroke-width="1.5" stroke-linecap="round"'

# Curves come in this order, and then any others by their names.
_TITLES = {
    "success": "Success from the hand-over",
    "steps_to_success": "Steps to success",
    "loss": "Loss of the whole batch",
    "agreement": "Agreement with demonstrations",
    "held_out_agreement": "Agreement on held-out episodes",
    "q": "Mean Q",
    "demo_share": "Share of demonstrations",
    "td_loss": "TD loss (1-step + n-step)",
    "kl": "KL from the behaviour policy",
}


class Origin(NamedTuple):
    """The settings that are `unusual`, each with its value and its default, and the `seconds` of each stage."""

    unusual: Mapping[str, tuple[Any, Any]]
    seconds: Mapping[str, float]


def render_report(
    summary: Mapping[str, Any],
    outcomes: Sequence[Outcome],
    best_and_worst: Sequence[WithClip],
    snapshot: Snapshot,
    origin: Origin,
) -> str:
    in_order, training = sorted(outcomes, key=lambda outcome: len(outcome.passed)), snapshot.training
    endings = Counter((o.stopped_at(snapshot.chain), o.ending) for o in in_order if o.ending != GOAL)
    subagents, demonstrator = score_subagents(outcomes, snapshot), training.get("demonstrator", {})
    in_chain = [score for score in subagents if score.item in summary["items"] and score.success < 1]
    stages = {stage: training[stage] for stage in ("pretrain", "forge") if training.get(stage)}
    rewards = demonstrator.get("rewards", [])
    successes = [is_success(reward, summary["success_reward"]) for reward in rewards if not snapshot.chain]
    return render_page(
        "report.html",
        summary=summary,
        weights=snapshot,
        origin=origin,
        cut_off=max((outcome.steps for outcome in outcomes if outcome.ending == TIME_LIMIT), default=None),
        demo_rates=demonstrator.get("rates", {}),
        demo_success=fmean(successes) if successes and summary["success_rule"] != BY_THE_WORLD else None,
        demo_reward=rewards and fmean(rewards),
        subtasks=shown_subtasks(summary),
        outcomes=outcomes,
        endings=endings,
        causes=[cause for cause, _ in Counter(cause for _, cause in endings.elements()).most_common()],
        subagents=subagents,
        weakest=min(in_chain, key=lambda score: score.success, default=None),
        repeated_actions=REPEATED_ACTIONS,
        learning=_learning_curve(summary["validation"], snapshot.plays_for_score) if summary["validation"] else None,
        panels={stage: _panels(curves) for stage, curves in stages.items()},
        videos=[
            (title, outcome, data_url("video/mp4", to_mp4(clip, world_kind(snapshot.world).layout)))
            for title, (outcome, clip) in zip(("A good episode", "A bad episode"), best_and_worst, strict=True)
        ],
        downloads=_downloads(summary, stages),
    )


def _learning_curve(scores: Sequence[Mapping[str, Any]], of_reward: bool) -> str:
    items = [] if of_reward else list(scores[0]["rates"])[-_MOST_IN_A_PLOT:]
    curves = {item or "reward": validation_curve(scores, item) for item in items or [None]}
    return plot(curves, "success on validation worlds" if items else "reward on validation worlds", bool(items))


def _panels(curves: Curves) -> dict[str, Any]:
    """A small chart for each metric and item. Those of one metric share their scale."""
    logged = {metric for points in curves.values() for point in points for metric in point}
    logged -= {"update", "margin_loss" if "cloning_loss" in logged else ""}  # the same curve under its general name
    last, rows = max((point["update"] for points in curves.values() for point in points), default=1) or 1, []
    for metric in (metric for metric in dict.fromkeys([*_TITLES, *sorted(logged)]) if metric in logged):
        lines = [
            [(point["update"], point[metric]) for point in points if metric in point] for points in curves.values()
        ]
        low, high = (bound(value for line in lines for _, value in line) for bound in (min, max))
        charts = [(_chart(line, last, low, high), line[-1][1]) if line else None for line in lines]
        rows.append((_TITLES.get(metric) or metric.replace("_", " ").capitalize(), low, high, charts))
    return {"items": list(curves), "updates": last, "rows": rows}


def _chart(line: Sequence[tuple[float, float]], last: float, low: float, high: float) -> str:
    places = (f"{_WIDTH * x / last:.1f},{np.interp(y, (low, high), (_HEIGHT - 1, 1)):.1f}" for x, y in [line[0], *line])
    polyline = f'<polyline points="{" ".join(places)}" {_PEN}/>'
    return data_url(
        "image/svg+xml", f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}">{polyline}</svg>'
    )


def _downloads(summary: Mapping[str, Any], stages: Mapping[str, Curves]) -> dict[str, str]:
    episodes = [one | {"items": " ".join(one["items"])} for one in summary["episodes"]]
    points = [
        {"stage": stage, "item": item, **point}
        for stage, curves in stages.items()
        for item in curves
        for point in curves[item]
    ]
    tables = {"episodes.csv": episodes} | ({"curves.csv": points} if points else {})
    files = {name: data_url("text/csv", to_csv(rows)) for name, rows in tables.items()}
    return {"evaluation.json": data_url("application/json", json.dumps(summary, indent=1)), **files}
