"""report.html: one file, with its pictures and videos inside."""

import base64
import io
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
from matplotlib import rc_context
from matplotlib.figure import Figure

from forger.agent.weights import Weights
from forger.evaluation.scores import REPEATED_ACTIONS, score_subagents
from forger.evaluation.video import to_mp4
from forger.io.files import write_text
from forger.rollout.outcome import GOAL, Clip, Outcome
from forger.worlds import world_kind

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


def write_report(
    path: Path,
    summary: Mapping[str, Any],
    outcomes: Sequence[Outcome],
    best_and_worst: Sequence[tuple[Outcome, Clip]],
    weights: Weights,
) -> None:
    endings = Counter((o.last_subtask, o.ending) for o in outcomes if o.ending != GOAL)
    subagents = score_subagents(outcomes, weights)
    in_chain = [score for score in subagents if score.item in summary["items"] and score.success < 1]
    templates = jinja2.Environment(loader=jinja2.PackageLoader("forger.evaluation", ""), autoescape=True)
    templates.filters["percent"] = "{:.0%}".format
    page = templates.get_template("report.html").render(
        summary=summary,
        chain=weights.chain,
        made=weights.rules.make,
        world=weights.world.id or weights.world.name,
        finished=len(outcomes) - endings.total(),
        endings=endings,
        causes=[cause for cause, _ in Counter(cause for _, cause in endings.elements()).most_common()],
        subagents=subagents,
        weakest=min(in_chain, key=lambda score: score.success, default=None),
        repeated_actions=REPEATED_ACTIONS,
        plots={
            stage: _data_url("image/svg+xml", _plot(weights.training[stage]))
            for stage in ("pretrain", "forge")
            if weights.training.get(stage)
        },
        validation=weights.training.get("validation"),
        videos=[
            (title, outcome, _data_url("video/mp4", to_mp4(clip, world_kind(weights.world).layout)))
            for title, (outcome, clip) in zip(("A good episode", "A bad episode"), best_and_worst, strict=True)
        ],
    )
    write_text(path, page)


def _plot(curves: Mapping[str, Sequence[Mapping[str, float]]]) -> bytes:
    logged = {metric for points in curves.values() for point in points for metric in point}
    logged -= {"update", "margin_loss" if "cloning_loss" in logged else ""}  # the same curve under its general name
    metrics = [metric for metric in dict.fromkeys([*_TITLES, *sorted(logged)]) if metric in logged] or ["loss"]
    rows = -(-len(metrics) // 2)
    with rc_context({"text.parse_math": False, "svg.hashsalt": "forger", "font.size": 9}):
        figure = Figure((9, 2.5 * rows), layout="constrained")
        for index, metric in enumerate(metrics, 1):
            title = _TITLES.get(metric) or metric.replace("_", " ").capitalize()
            axes = figure.add_subplot(rows, 2, index, title=title, xlabel="update")
            axes.spines[["top", "right"]].set_visible(False)
            values = [point[metric] for points in curves.values() for point in points if metric in point]
            if metric.endswith("loss") and any(values) and min(values) >= 0:
                axes.set_yscale("log")
                axes.yaxis.set(major_formatter="{x:g}", minor_formatter="")  # the default writes maths, which is off
            for points in curves.values():
                shown = [point for point in points if metric in point]
                axes.plot([point["update"] for point in shown], [point[metric] for point in shown], linewidth=1.2)
        figure.legend(axes.lines, list(curves), loc="outside right upper", frameon=False)
        buffer = io.BytesIO()
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Type", "Format")))
    return buffer.getvalue()


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
