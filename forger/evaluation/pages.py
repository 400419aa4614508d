"""What the report and the comparison are built from: templates, learning curves and tables to download."""

import base64
import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jinja2

from forger.evaluation.statistics import Z_95, Estimate, wilson


class Curve(NamedTuple):
    """`points` are at those numbers of environment `steps`."""

    steps: Sequence[float]
    points: Sequence[Estimate]


def render_page(template: str, **values: Any) -> str:
    templates = jinja2.Environment(loader=jinja2.PackageLoader("forger.evaluation", "templates"), autoescape=True)
    templates.filters["percent"] = "{:.0%}".format
    return templates.get_template(template).render(**values)


def data_url(kind: str, content: bytes | str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content.encode() if isinstance(content, str) else content).decode()}"


def to_csv(rows: Sequence[Mapping[str, Any]]) -> str:
    columns, text = list(dict.fromkeys(name for row in rows for name in row)), io.StringIO()
    cells = [columns, *([row.get(name, "") for name in columns] for row in rows)]
    csv.writer(text, lineterminator="\n").writerows([*map(_inert, row)] for row in cells)
    return text.getvalue()


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts as a formula does."""
    is_formula = not isinstance(cell, int | float) and str(cell).lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell


def validation_curve(scores: Sequence[Mapping[str, Any]], item: str | None) -> Curve:
    """The rate of `item`, or with none the reward. Scores of version 1 don't say how many episodes they had."""

    def point(score: Mapping[str, Any]) -> Estimate:
        episodes, half = score.get("episodes"), Z_95 * score.get("error", 0)
        if item:
            return wilson(score["rates"][item] * episodes, episodes) if episodes else Estimate(score["rates"][item])
        return Estimate(score["reward"], score["reward"] - half, score["reward"] + half)

    return Curve([score["steps"] for score in scores], [*map(point, scores)])


def plot(curves: Mapping[str, Curve], title: str, is_rate: bool = True) -> str:
    """An SVG as a URL. Each curve has its interval as a band."""
    from matplotlib import rc_context  # takes most of a second
    from matplotlib.figure import Figure

    with rc_context({"text.parse_math": False, "svg.hashsalt": "forger", "font.size": 10}):
        figure, buffer = Figure((8, 3.6), layout="constrained"), io.BytesIO()
        axes = figure.add_subplot(xlabel="environment steps", ylabel=title, ylim=(0, 1.02) if is_rate else None)
        axes.spines[["top", "right"]].set_visible(False)
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.yaxis.set_major_formatter("{x:.0%}" if is_rate else "{x:g}")
        for steps, points in curves.values():
            means, lows, highs = zip(
                *((p.mean, *(p.mean if end is None else end for end in p[1:])) for p in points), strict=True
            )
            (line,) = axes.plot(steps, means, marker="o", markersize=4)
            axes.fill_between(steps, lows, highs, color=line.get_color(), alpha=0.15, linewidth=0)
        axes.legend(axes.lines, list(curves), frameon=False, loc="lower right")
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Type", "Format")))
    return data_url("image/svg+xml", buffer.getvalue())
