"""`--multirun`: a folder for each job, and one table that compares them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from forger.agent.storage import MANIFEST, read_weights
from forger.chains.check import Verdict
from forger.chains.extract import Extraction
from forger.commands.settings.schemas import ExtractSettings
from forger.io import console
from forger.io.files import write_text
from forger.io.outputs import write_outputs

_FOLDER, _FINISHED = "runs/multirun", ".jobs-finished"


def separate(keys: Sequence[dict[str, Any]], jobs: Sequence[Any]) -> Path:
    """Add to each job's keys a numbered folder of its own. Returns the folder for the comparison."""
    root = Path(getattr(jobs[0], "run_dir", None) or _FOLDER)
    for number, (own, settings) in enumerate(zip(keys, jobs, strict=True)):
        if hasattr(settings, "run_dir"):
            own["run_dir"] = Path(settings.run_dir or _FOLDER) / str(number)
        elif isinstance(settings, ExtractSettings):
            own["chain"] = root / str(number) / Path(settings.chain).name
    return root


def note_finished(jobs: int, folder: Path) -> None:
    write_text(folder / _FINISHED, str(jobs))


def is_stale(job: Path) -> bool:
    """Whether it is left from a sweep before the latest one in its folder."""
    count = job.parent / _FINISHED
    finished = count.read_text(errors="replace") if count.is_file() else ""
    return job.name.isdecimal() and finished.isdecimal() and int(job.name) >= int(finished)


def compare(keys: Sequence[Mapping[str, Any]], results: Sequence[Any], folder: Path) -> None:
    """Of the jobs that have run. Scores are compared over seeds; anything else has a row for each job."""
    swept = [name for name in keys[0] if any(job[name] != keys[0][name] for job in keys)]
    jobs = [({name: job[name] for name in swept}, result) for job, result in zip(keys, results, strict=False)]
    if isinstance(results[0], dict):
        from forger.commands.compare import show  # imports SciPy
        from forger.evaluation.comparison import Run, group_runs

        seeds = [(own.pop("seed", None), own.pop("evaluate.seed", None), summary["seed"]) for own, summary in jobs]
        runs = [Run(str(number), summary, own, seeds[number], {}) for number, (own, summary) in enumerate(jobs)]
        show(group_runs(runs), folder, first_column="job")
        return
    from forger.evaluation.pages import to_csv

    rows = [{"job": number, **own, **_figures(result)} for number, (own, result) in enumerate(jobs)]
    columns = list(dict.fromkeys(name for row in rows for name in row))
    console.table(columns, [[row.get(name, "") for name in columns] for row in rows])
    write_outputs({folder / "comparison.csv": to_csv(rows).encode()}, "run_dir")
    console.say(f"Wrote {folder / 'comparison.csv'}")


def _figures(result: Any) -> dict[str, Any]:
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
    return {f"{item} agreement": round(share, 3) for item, share in training.get("agreement", {}).items()}
