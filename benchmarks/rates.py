"""Scores for the benchmarks' tables."""

import json
from pathlib import Path

import yaml

import forger


def parsed_keys(texts: list[str]) -> dict:
    """From KEY=VALUE."""
    return {key: yaml.safe_load(value) for key, value in (text.split("=", 1) for text in texts)}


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
