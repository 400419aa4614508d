"""Scores for the benchmarks' tables."""

import json
from pathlib import Path

import forger
from forger.commands.table import COMMANDS
from forger.config.overrides import parse_overrides


def parsed_keys(command: str, texts: list[str]) -> dict:
    """From KEY=VALUE, as that command reads them."""
    return next(parse_overrides(COMMANDS[command].schema, texts))


def evaluated(weights: Path, folder: Path, episodes: int, **keys) -> dict:
    """The evaluation in `folder`, which is played only if it isn't there yet."""
    result = folder / "evaluation.json"
    if not result.exists():
        forger.evaluate(weights=weights, episodes=episodes, run_dir=folder, **keys)
    return json.loads(result.read_text())


def with_interval(share: dict) -> str:
    return "{:.1%} ({:.1%} to {:.1%})".format(share["rate"], *share["interval"])


def print_table(*rows: list[str]) -> None:
    for row in rows:
        print("|", " | ".join(row), "|")
