"""Score weights on validation seeds while they are forged, and keep the best and the last."""

import math
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean, pstdev
from typing import Any, NamedTuple

from forger.agent.snapshot import Snapshot
from forger.agent.storage import save_weights
from forger.rollout.actor import Actor, split_seeds
from forger.rollout.failures import Lost, play_each
from forger.rollout.outcome import Outcome, value_of
from forger.rollout.workers import Workers
from forger.worlds.seeds import world_seeds

_FEWEST_EPISODES, _MOST_EPISODES = 30, 160  # fewer can't tell a worse agent from a better


@dataclass
class Score:
    """After `steps` of forging, it took `played` more in its `episodes`. `error` is the standard error of `value`.

    `rates` has, for each item, the share of its subtasks that were passed. `value` is what scores are ranked by.
    """

    update: int
    steps: int
    reward: float
    rates: dict[str, float]
    kept: bool = False
    episodes: int = 0
    played: int = 0
    error: float = 0.0
    value: float = 0.0

    @property
    def mean_length(self) -> float:
        return self.played / max(1, self.episodes)


def is_best(score: Score, earlier: Sequence[Score]) -> bool:
    """The latest wins unless it is two standard errors short, or luck would choose. It must not be below the start."""
    return all(score.value + 2 * score.error >= other.value for other in earlier) and all(
        score.value >= start.value for start in earlier[:1]
    )


def played(workers: Workers[Actor], snapshot: Snapshot, seeds: Sequence[int]) -> list[Outcome]:
    """A lost episode counts as one that reached nothing, and had the least reward of any."""
    results = list(play_each(workers, partial(Actor.score, snapshot=snapshot), split_seeds(seeds, snapshot.world)))
    least = min(one.reward for one in results if isinstance(one, Outcome))
    return [Outcome(one.seed, reward=least) if isinstance(one, Lost) else one for one in results]


class Allowance(NamedTuple):
    """What one score may take: a number of `episodes`, or else as many as fit in these `steps` and `seconds`."""

    episodes: int | None = None
    steps: float = math.inf
    seconds: float = math.inf


class Validation:
    def __init__(self, workers: Workers[Actor], seed: int, allowance: Allowance, folder: Path) -> None:
        self._workers, self._seed, self._allowance, self._folder = workers, seed, allowance, folder
        self.scores: list[Score] = []
        self.best: Snapshot

    def state(self) -> dict[str, Any]:
        return {"scores": [asdict(score) for score in self.scores], "trunk": self.best.trunk, "items": self.best.items}

    def restore(self, state: Mapping[str, Any], like: Snapshot) -> None:
        self.scores = [Score(**score) for score in state["scores"]]
        self.best = replace(like, trunk=state["trunk"], items=state["items"])

    def score(self, snapshot: Snapshot, update: int, steps: int) -> Score:
        outcomes = self._play(snapshot)
        values, visits = [value_of(outcome, snapshot) for outcome in outcomes], defaultdict[str, list[bool]](list)
        for number, step in enumerate(snapshot.chain):
            visits[step.item] += [len(outcome.passed) > number for outcome in outcomes]
        rates = {item: fmean(passed) for item, passed in visits.items()}
        score = Score(update, steps, fmean(outcome.reward for outcome in outcomes), rates)
        score.episodes, score.played = len(outcomes), sum(outcome.steps for outcome in outcomes)
        score.value, score.error = fmean(values), pstdev(values) / len(values) ** 0.5
        save_weights(snapshot, self._folder / "last")
        if is_best(score, self.scores):
            self.best, score.kept = snapshot, True
            for earlier in self.scores:
                earlier.kept = False
            save_weights(snapshot, self._folder / "best")
        self.scores.append(score)
        return score

    def _play(self, snapshot: Snapshot) -> list[Outcome]:
        """The first score adds episodes while they fit, and the later ones play the same seeds."""
        allowance = self._allowance
        outcomes: list[Outcome] = []
        fixed = allowance.episodes or (self.scores and self.scores[0].episodes)
        wanted, seconds = fixed or _FEWEST_EPISODES, 0.0
        while len(outcomes) < wanted:
            began, is_warm = time.monotonic(), bool(outcomes)
            seeds = world_seeds("validation", self._seed, wanted, snapshot.world)
            outcomes += played(self._workers, snapshot, seeds[len(outcomes) :])
            seconds += is_warm * (time.monotonic() - began)  # the first episodes wait for the world to start
            used = max(sum(outcome.steps for outcome in outcomes) / allowance.steps, seconds / allowance.seconds)
            if not fixed and used < 0.75:
                wanted = min(int(wanted / max(used, 0.25)), _MOST_EPISODES)
        return outcomes
