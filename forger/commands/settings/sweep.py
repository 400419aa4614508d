"""`--multirun`: a folder for each job, and one table that compares them."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from forger.agent.weights import MANIFEST, read_weights
from forger.chains.check import Verdict
from forger.chains.extract import Extraction
from forger.commands.settings.schemas import ExtractSettings
from forger.io import console
from forger.io.files import write_text

_FOLDER = "runs/multirun"


def separate(keys: Sequence[dict[str, Any]], jobs: Sequence[Any]) -> Path:
    """Add to each job's keys a numbered folder of its own. Returns the folder for the comparison."""
    root = Path(getattr(jobs[0], "run_dir", None) or _FOLDER)
    for number, (own, settings) in enumerate(zip(keys, jobs, strict=True)):
        if hasattr(settings, "run_dir"):
            own["run_dir"] = Path(settings.run_dir or _FOLDER) / str(number)
        elif isinstance(settings, ExtractSettings):
            own["chain"] = root / str(number) / Path(settings.chain).name
    return root


def compare(keys: Sequence[Mapping[str, Any]], results: Sequence[Any], folder: Path) -> None:
    """A row for each job that has run: the keys that were swept, and what came of it."""
    swept = [name for name in keys[0] if any(job[name] != keys[0][name] for job in keys)]
    rows = [
        {"job": number, **{name: job[name] for name in swept}, **_figures(result)}
        for number, (job, result) in enumerate(zip(keys, results, strict=False))
    ]
    columns = list(dict.fromkeys(name for row in rows for name in row))
    console.table(columns, [[row.get(name, "") for name in columns] for row in rows])
    text = io.StringIO()
    cells = [columns, *([row.get(name, "") for name in columns] for row in rows)]
    csv.writer(text, lineterminator="\n").writerows([*map(_inert, row)] for row in cells)
    write_text(folder / "comparison.csv", text.getvalue())
    console.say(f"Wrote {folder / 'comparison.csv'}")


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts as a formula does."""
    is_formula = not isinstance(cell, int | float) and str(cell).lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell


def _figures(result: Any) -> dict[str, Any]:
    if isinstance(result, dict):
        rates = {f"{item} rate": round(row["rate"], 3) for item, row in result["items"].items()}
        return {"mean reward": round(result["mean_reward"], 2), **rates}
    if isinstance(result, Verdict):
        return {"verdict": result.message}
    if isinstance(result, Extraction):
        return {"chain": " ".join(map(str, result.chain))}
    if not (isinstance(result, Path) and (result / MANIFEST).is_file()):
        return {"result": result or ""}
    training = read_weights(result).training
    for score in training.get("validation", []):
        if score["kept"]:
            rates = {f"{item} rate": round(rate, 3) for item, rate in score["rates"].items()}
            return {"validation reward": round(score["reward"], 2), **rates}
    last_points = {item: points[-1] for item, points in training.get("pretrain", {}).items()}
    return {
        f"{item} agreement": round(point.get("held_out_agreement", point.get("agreement", 0)), 3)
        for item, point in last_points.items()
    }
