"""Group evaluations by the settings in which they differ, with the seed as a repeat."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from forger.evaluation.pages import Curve, data_url, plot, render_page, to_csv, validation_curve
from forger.evaluation.statistics import Estimate, paired_t_test, sign_test, student, wilson
from forger.io.outputs import write_outputs
from forger.rollout.failures import LOST

Episode = Mapping[str, Any]
_MOST_FOR_ALL_PAIRS, _MOST_IN_A_LABEL = 6, 3
_NEVER_BY_SEED = ("forge.steps", "forge.minutes", "forged", "chain's end", "world", "max_steps", "success_reward")


@dataclass
class Run:
    """`summary` is its evaluation.json. Its `inputs` tell it from another with the same `settings` and `seeds`.

    The last of its seeds is that of the worlds that it was scored on.
    """

    name: str
    summary: Mapping[str, Any]
    settings: dict[str, Any]
    seeds: tuple[int | None, ...]
    inputs: Mapping[str, Any]

    def __post_init__(self) -> None:
        self.success = fmean(episode["success"] for episode in self.summary["episodes"])
        self.rewards = [episode["reward"] for episode in self.summary["episodes"] if episode["ending"] != LOST]
        self.reward = fmean(self.rewards)

    @property
    def facts(self) -> dict[str, Any]:
        summary = self.summary
        end = summary["chain"][-1].rpartition(":")[0] if summary["chain"] else None
        own = {name: summary.get(name) for name in ("world", "max_steps", "success_reward")}
        return {**own, "forged": bool(summary.get("validation")), "chain's end": end, **self.settings, **self.inputs}


class Paired(NamedTuple):
    """Mean differences over the `worlds` that two groups both played."""

    worlds: int
    success: float
    success_p: float
    reward: float
    reward_p: float | None


@dataclass
class Group:
    settings: dict[str, Any]
    runs: list[Run]

    @property
    def goes_by_folder(self) -> bool:
        """Runs of two recipes may differ in dozens of settings."""
        return len(self.settings) > _MOST_IN_A_LABEL

    @property
    def label(self) -> str:
        if self.goes_by_folder:
            return self.runs[0].name + (f" and {len(self.runs) - 1} more" if self.runs[1:] else "")
        return " ".join(f"{name}={value}" for name, value in self.settings.items()) or "all"

    @property
    def episodes(self) -> int:
        return sum(len(run.summary["episodes"]) for run in self.runs)

    @property
    def items(self) -> list[str]:
        return [
            item for item in self.runs[0].summary["items"] if all(item in run.summary["items"] for run in self.runs)
        ]

    @property
    def success(self) -> Estimate:
        return self._rate(lambda episode: episode["success"])

    @property
    def reward(self) -> Estimate:
        over_episodes = student([reward for run in self.runs for reward in run.rewards])
        return self._over_seeds([run.reward for run in self.runs], over_episodes)

    def rate_of(self, item: str) -> Estimate:
        return self._rate(lambda episode: item in episode["items"])

    def against(self, other: "Group") -> Paired | None:
        ours, theirs = self._by_world(), other._by_world()
        if not (both := [ours[world] - theirs[world] for world in ours if world in theirs]):
            return None
        successes, rewards = np.round(both, 9).T.tolist()
        return Paired(len(both), fmean(successes), sign_test(successes), fmean(rewards), paired_t_test(rewards))

    def curve(self, item: str | None) -> Curve | None:
        """Seeds validate after slightly different steps, so each is read off at their means."""
        scores = [run.summary.get("validation") for run in self.runs]
        curves = [validation_curve(one, item) for one in scores if one and (not item or item in one[0]["rates"])]
        if len(curves) < 2:
            return curves[0] if curves else None
        steps = [*map(fmean, zip(*(curve.steps for curve in curves), strict=False))]
        values = [np.interp(steps, curve.steps, [point.mean for point in curve.points]) for curve in curves]
        return Curve(steps, [student(column.tolist()) for column in np.transpose(values)])

    def _rate(self, holds: Callable[[Episode], bool]) -> Estimate:
        counts = [(sum(map(holds, run.summary["episodes"])), len(run.summary["episodes"])) for run in self.runs]
        over_episodes = wilson(*map(sum, zip(*counts, strict=True)))
        mean, low, high = self._over_seeds([count / total for count, total in counts], over_episodes)
        return Estimate(mean, max(0.0, low or 0), min(1.0, high or 0))

    def _over_seeds(self, means: Sequence[float], over_episodes: Estimate) -> Estimate:
        """An agent counts once, however often it was scored. Agents may agree by luck, so episodes set a floor."""
        by_agent = defaultdict(list)
        for run, mean in zip(self.runs, means, strict=True):
            by_agent[run.summary.get("weights")].append(mean)
        if len(by_agent) < 2:
            return over_episodes
        mean, *ends = student([*map(fmean, by_agent.values())])
        lows, highs = ([end for end in pair if end is not None] for pair in zip(ends, over_episodes[1:], strict=True))
        return Estimate(mean, min(lows, default=None), max(highs, default=None))

    def _by_world(self) -> dict[Any, np.ndarray]:
        played = defaultdict(list)
        for run in self.runs:
            for episode in (episode for episode in run.summary["episodes"] if episode["ending"] != LOST):
                world = run.summary["world"], run.summary.get("settings", {}).get("world.id"), episode["seed"]
                played[world].append((episode["success"], episode["reward"]))
        return {world: np.mean(scores, axis=0) for world, scores in played.items()}


def group_runs(runs: Sequence[Run]) -> list[Group]:
    """Runs are seeds of one setting only if nothing but a seed tells them apart. A copy of a run counts once.

    A key that only some runs have tells nothing. Another input counts only where it explains what nothing else does.
    """
    runs = list({repr((run.settings, run.seeds, run.summary)): run for run in reversed(runs)}.values())[::-1]
    every = list(dict.fromkeys(name for run in runs for name in run.settings))
    differing = [name for name in every if len({repr(run.settings[name]) for run in runs if name in run.settings}) > 1]
    for name in dict.fromkeys([*_NEVER_BY_SEED, *(name for run in runs for name in run.inputs)]):
        values = [run.facts.get(name) for run in runs]
        trained = [() if name in _NEVER_BY_SEED else run.seeds[:-1] for run in runs]
        keys = [
            repr(([run.settings.get(key) for key in differing], own)) for run, own in zip(runs, trained, strict=True)
        ]
        if len(set(zip(keys, map(repr, values), strict=True))) > len(set(keys)):
            differing.append(name)
            for run, value in zip(runs, values, strict=True):
                run.settings[name] = value
    groups: dict[str, Group] = {}
    for run in runs:
        own = {name: run.settings.get(name) for name in differing}
        groups.setdefault(repr(own), Group(own, [])).runs.append(run)
    return list(groups.values())


def write_comparison(groups: Sequence[Group], folder: Path, first_column: str = "runs") -> list[dict[str, Any]]:
    """comparison.csv and comparison.html. Returns the rows of the first, which has each one's test against the top."""
    items = list(dict.fromkeys(item for group in groups for item in group.items))
    rows = [{first_column: " ".join(run.name for run in group.runs), **_row(group, groups[0])} for group in groups]
    goals = [
        next(reversed(run.summary["validation"][0]["rates"]), None)
        for group in groups
        for run in group.runs
        if run.summary.get("validation")
    ]
    goal = goals[0] if goals and all(goals) else None
    curves = {group.label: curve for group in groups if (curve := group.curve(goal))}
    pairs = (
        itertools.combinations(groups, 2)
        if len(groups) <= _MOST_FOR_ALL_PAIRS
        else [(groups[0], one) for one in groups[1:]]
    )
    table = to_csv(rows)
    page = render_page(
        "comparison.html",
        groups=groups,
        items=items,
        pairs=[(later, earlier, later.against(earlier)) for earlier, later in pairs],
        learning=curves and plot(curves, f"{goal or 'reward'} on validation worlds", bool(goal)),
        downloads={"comparison.csv": data_url("text/csv", table)},
    )
    write_outputs({folder / "comparison.csv": table.encode(), folder / "comparison.html": page.encode()}, "run_dir")
    return rows


def _row(group: Group, first: Group) -> dict[str, Any]:
    figures: dict[str, float | None] = {}
    estimates = {"success rate": group.success, "mean reward": group.reward}
    for name, (mean, low, high) in (estimates | {f"{item} rate": group.rate_of(item) for item in group.items}).items():
        figures |= {name: mean, f"{name} low": low, f"{name} high": high}
    rounded = {name: None if value is None else round(value, 4) for name, value in figures.items()}
    test = group is not first and group.against(first)
    names = "paired worlds", "success difference", "success p", "reward difference", "reward p"
    tests = {
        name: value and float(f"{value:.6g}") if isinstance(value, float) else value
        for name, value in zip(names, test or (), strict=False)
    }
    return group.settings | {"seeds": len(group.runs), "episodes": group.episodes} | rounded | tests
