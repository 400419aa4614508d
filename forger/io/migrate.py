"""Files of earlier releases, as today's code reads them. Each function takes plain data as it is loaded."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version as installed_version
from itertools import takewhile
from statistics import fmean
from typing import Any

import numpy as np

Data = dict[str, Any]
# What a file meant that lacks one of these keys. Any other that it lacks has its default.
_ABSENT = {
    "network.version": 1,
    "network.picture_size": None,
    "learner.held_out": 0.0,
    "learner.before_death": 0,
    "learner.longest_idle": None,
    "learner.drop_worthless": False,
    "learner.obedience": 0.0,
    "online.saved_starts": False,
    "online.self_imitation": 0.0,
    "online.double_q": True,
    "online.action_gap": 0.0,
    "online.scale_errors": False,
}
# Up to version 2 the demonstrations were cut into other rows, so all that numbers those rows begins anew.
_NEW_ROWS: Data = {"upcoming": None, "replay": None}
_UNSTAMPED = "0.1.0"
_OBJECTIVES = {"advantage": "ppo", "td": "dqfd"}
# Version 1 has these in the same order, under other names.
_OUTCOME = ("seed", "steps", "reward", "ending", "reached", "attempts", "_move", "_repeats")
_ATTEMPT = ("item", "frames", "succeeded", "longest_repeat")
_PPO_COLUMNS = ("behaviour_probability", "return", "advantage", "value_unit")


def release(stored: Any = None) -> str:
    """The one that began the run with these `stored` settings, or else this one. A run keeps its release's defaults."""
    return str(stored.get("release", _UNSTAMPED)) if isinstance(stored, dict) else installed_version("forger-rl")


def settings(stored: Mapping[str, Any]) -> Data:
    """By dotted name."""
    loss = str(stored.get("online.loss"))
    upgraded = {**_ABSENT, **stored} | ({"online.loss": _OBJECTIVES[loss]} if loss in _OBJECTIVES else {})
    if "steps" in stored and not any(map(stored.get, ("steps", "minutes", "defaults_version", "release"))):
        upgraded["steps"] = 3_500_000  # forging's default in version 1
    return upgraded


def recipe(config: Data) -> Data:
    """A run's config.yaml, as the recipe of another."""
    if isinstance(online := config.get("online"), dict) and str(online.get("loss")) in _OBJECTIVES:
        online["loss"] = _OBJECTIVES[online["loss"]]
    if isinstance(config.get("world"), dict):
        config["world"].pop("wide_seeds", None)
    return {name: value for name, value in config.items() if name not in ("defaults_version", "release")}


def manifest(data: Data) -> Data:
    if data["version"] < 3:
        data["world"].pop("wide_seeds", None)
        data["world"].update({"rewindable": None} if data["world"].get("rewindable") is False else {})
        sections = {name: data[name] for name in ("world", "network")}
        sections["learner"] = data["training"].get("settings", {}).get("learner")
        for name, value in _ABSENT.items():
            section, _, key = name.partition(".")
            if sections.get(section):
                sections[section].setdefault(key, value)
    return data


def evaluation(data: Data) -> Data:
    """Version 1 has a rate for each item's first unit, and none for subtasks."""
    if data["version"] < 2:
        data["subtasks"] = [{"subtask": item, **row, "median_steps": None} for item, row in data["items"].items()]
        least = data.get("success_reward")
        data["success_rule"] = "the reward was " + ("above 0" if least is None else f"at least {least:g}")
        data.setdefault("seed", data["episodes"][0]["seed"])
        for episode in data["episodes"]:
            episode.setdefault("success", episode["ending"] == "goal" if data["chain"] else episode["reward"] > 0)
    return data


def checkpoint(stage: str, version: int, state: Data, config: Mapping[str, Any]) -> Data:
    for upgrade in _CHECKPOINTS.get(stage, ())[version - 1 :]:
        upgrade(state, config)
    return state


def _pretraining_from_1(state: Data, _config: Mapping[str, Any]) -> None:
    for job in state["lessons"]:
        job.update(best={}, updates=None)


def _pretraining_from_2(state: Data, _config: Mapping[str, Any]) -> None:
    state["jobs"] = state.pop("lessons")
    for trainer in filter(None, (job["trainer"] for job in state["jobs"])):
        trainer.update(_NEW_ROWS)


def _forging_from_1(state: Data, _config: Mapping[str, Any]) -> None:
    together, rows = state["progress"].pop("fresh"), state["played"]["transitions"]
    state["fresh"] = {item: together / len(state["turns"]) for item in state["turns"]}
    rows.dtype.names = (*rows.dtype.names[: -len(_PPO_COLUMNS)], *_PPO_COLUMNS)
    state["played"]["memory"] = 0


def _forging_from_2(state: Data, config: Mapping[str, Any]) -> None:
    state["visits"], state["curriculum"] = state.pop("turns"), None
    state["trainer"].update(_NEW_ROWS)
    by_item = state["played"]["priorities"].values()
    values, errors = np.sum([own["blocks"] for own in by_item], 0).ravel(), [own["largest_error"] for own in by_item]
    state["played"]["priorities"] = {"values": values, "largest_errors": errors}
    for score in state["validation"]["scores"]:
        score["value"] = fmean(score["rates"].values() or [score["reward"]])
    kept = [score["kept"] for score in state["validation"]["scores"]].index(True)
    state["validation"].update(number=kept, merits=[[], []], temperature=config["control.temperature"])


def _evaluating_from_1(state: Data, _config: Mapping[str, Any]) -> None:
    for outcome in _outcomes_in(state):
        outcome["attempts"] = [dict(zip(_ATTEMPT, one.values(), strict=False)) for one in outcome["attempts"]]
        renamed = dict(zip(_OUTCOME, outcome.values(), strict=False))
        outcome.clear()
        outcome.update(renamed)
    for _, clip in state["filmed"]:
        clip["actions"] = []


def _evaluating_from_2(state: Data, config: Mapping[str, Any]) -> None:
    """A subtask counts as passed at its item's first unit, which is all that was noted."""
    items = [item for item, _, count in (token.rpartition(":") for token in config["the chain"]) if count.isdecimal()]
    for outcome in _outcomes_in(state):
        outcome["attempts"] = [{name: one[name] for name in _ATTEMPT} for one in outcome["attempts"]]
        passed = items if outcome["ending"] == "goal" else takewhile(outcome["reached"].__contains__, items[:-1])
        outcome["passed"] = [outcome["reached"].get(item, outcome["steps"]) for item in passed]
        outcome["in_order"] = outcome["passed"] == sorted(outcome["passed"])
    state["clips"] = state.pop("filmed")


def _outcomes_in(state: Data) -> Sequence[Data]:
    return [*state["outcomes"], *(outcome for outcome, _ in state["filmed"])]


_CHECKPOINTS = {
    "pretrain": (_pretraining_from_1, _pretraining_from_2),
    "forge": (_forging_from_1, _forging_from_2),
    "evaluate": (_evaluating_from_1, _evaluating_from_2),
}
