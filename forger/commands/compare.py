"""Compare runs by the settings in which they differ."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from forger.commands.settings.schemas import CompareSettings, RunSettings
from forger.commands.sweep import is_stale
from forger.config.keys import flattened
from forger.errors import ForgerError
from forger.evaluation.comparison import Group, Run, group_runs, write_comparison
from forger.evaluation.scores import read_evaluation
from forger.evaluation.statistics import Estimate
from forger.io import console
from forger.io.documents import read_document
from forger.io.files import require_writable, user_path

EVALUATION = "evaluation.json"
_SEEDS, _INPUTS = ("pretrain.seed", "forge.seed"), ("demos", "source", "chain")
_OF_ANY_RUN = ("world.", "network.", "learner.", "control.", "pretrain.updates", "record.", "goal")


def compare(settings: CompareSettings) -> list[dict[str, Any]]:
    if not settings.runs:
        raise ForgerError("Give the runs' folders, as runs=[FOLDER,FOLDER].")
    files = {file.resolve(): file for name in settings.runs for file in _evaluations_in(user_path(name))}
    groups = group_runs([read_run(file) for file in files.values()])
    require_writable(folder := Path(settings.run_dir), "run_dir")
    return show(groups, folder)


def show(groups: Sequence[Group], folder: Path, first_column: str = "runs") -> list[dict[str, Any]]:
    def shown(one: Estimate, form: str) -> str:
        return f"{one.mean:{form}}" + ("" if one.low is None else f" ({one.low:{form}} to {one.high:{form}})")

    rows = write_comparison(groups, folder, first_column)
    console.table(
        ["Settings", "Seeds", "Success", "Reward"],
        [[group.label, len(group.runs), shown(group.success, ".1%"), shown(group.reward, ".2f")] for group in groups],
    )
    console.say(f"Wrote {folder / 'comparison.csv'} and {folder / 'comparison.html'}")
    return rows


def _evaluations_in(path: Path) -> list[Path]:
    """A sweep's folder stands for its jobs."""
    own = [file for file in (path, path / EVALUATION) if file.is_file()]
    jobs = [] if own else sorted(path.glob(f"*/{EVALUATION}"), key=lambda file: (len(file.parent.name), file))
    if stale := [file.parent.name for file in jobs if is_stale(file.parent)]:
        console.say(
            f"Left out of {path}, as jobs of an earlier sweep: {', '.join(stale)}. To count one, name its folder."
        )
    if not (found := own or [file for file in jobs if file.parent.name not in stale]):
        raise ForgerError(f"{path} holds no {EVALUATION}. Score it first, with 'forger evaluate run_dir={path}'.")
    return found


def read_run(file: Path) -> Run:
    config = file.with_name("config.yaml")
    keys = flattened(RunSettings, read_document(config)) if config.is_file() else {}
    try:
        summary = read_evaluation(file)
        if "settings" in summary:
            own = {name: value for name, value in keys.items() if name.startswith(("record.", "warm_up."))} | summary[
                "settings"
            ]
            own["goal"] = own["goal"] or keys.get("goal")
            own.pop("record.episodes", None)  # `demonstrations` says it
        else:  # from before evaluations said how their agent was made
            stages = _OF_ANY_RUN + (
                ("online.", "forge.") if keys.get("forge.steps") or keys.get("forge.minutes") else ()
            )
            own = {f"control.{name}": value for name, value in summary["control"].items()}
            own |= {name: value for name, value in keys.items() if name.startswith(stages)} | {
                "pretrain.seed": keys.get("seed")
            }
        seeds = (*(own.pop(name, None) for name in _SEEDS), summary["seed"])
        inputs = {name: keys.get(name) for name in _INPUTS} | {
            "weights": summary["weights"][:8],
            "chain played": " ".join(summary["chain"]),
        }
        return Run(str(file.parent), summary, own, seeds, inputs)
    except (AttributeError, IndexError, KeyError, RecursionError, TypeError, ValueError) as error:
        raise ForgerError(f"{file} is damaged ({error!r:.200}). Evaluate again.") from error
