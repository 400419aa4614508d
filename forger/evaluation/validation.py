"""Score weights on validation seeds while they are forged, and keep the best and the last."""

import math
import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean, pstdev
from typing import Any, NamedTuple

from forger.agent.snapshot import Snapshot
from forger.agent.storage import save_weights
from forger.evaluation.statistics import paired_lead
from forger.rollout.actor import Actor, split_seeds
from forger.rollout.failures import Lost, play_each
from forger.rollout.outcome import Outcome, value_of
from forger.rollout.workers import Workers
from forger.worlds.seeds import world_seeds

_FEWEST_EPISODES, _MOST_EPISODES = 30, 160  # fewer can't tell a worse agent from a better
_MEASURABLE, TO_UNSEAT = 2.0, 1.0  # standard errors; with none, luck would often unseat good play settings
_SHARPER = (1, 0.5)  # times the temperature that forging last explored at
_PART_WAY, _DOUBLINGS = 0.25, 2


@dataclass
class Score:
    """After `steps` of forging, it took `played` more in its `episodes`. `error` is the standard error of `value`.

    `rates` has, for each item, the share of its subtasks that were passed. `value` is the share of the chain, or the
    reward. Comparing it with others took `to_decide` steps more.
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
    to_decide: int = 0

    @property
    def mean_length(self) -> float:
        return self.played / max(1, self.episodes)


@dataclass
class _Contender:
    """`merits` has one for each validation seed that it has played. Its score is the `number`th."""

    snapshot: Snapshot
    number: int
    merits: list[float]


def merit(outcome: Outcome, snapshot: Snapshot) -> float:
    """The score, or the goal. The way to the goal counts a little, and so decides only where few reach it."""
    value = value_of(outcome, snapshot)
    return value if snapshot.plays_for_score else (len(outcome.passed) == len(snapshot.chain)) + _PART_WAY * value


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
    """All play the same seeds, and are compared seed by seed.

    Of the forged weights, later ones win unless they are measurably worse, or luck would choose. Those are handed back
    unless they are behind the `start`.
    """

    def __init__(self, workers: Workers[Actor], start: Snapshot, seed: int, allowance: Allowance, folder: Path) -> None:
        self._workers, self._seed, self._allowance, self._folder = workers, seed, allowance, folder
        self.scores: list[Score] = []
        self._start = self._forged = _Contender(start, 0, [])

    @property
    def best(self) -> Snapshot:
        return (self._start if self.scores[0].kept else self._forged).snapshot

    def state(self) -> dict[str, Any]:
        snapshot, merits = self._forged.snapshot, [self._start.merits, self._forged.merits]
        forged = {"trunk": snapshot.trunk, "items": snapshot.items, "temperature": snapshot.control.temperature}
        return {"scores": [*map(asdict, self.scores)], "number": self._forged.number, "merits": merits, **forged}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.scores, (self._start.merits, merits) = [Score(**score) for score in state["scores"]], state["merits"]
        if state["number"]:
            start = self._start.snapshot.playing_at(state["temperature"], self._start.snapshot.world.rut_penalty)
            snapshot = replace(start, trunk=state["trunk"], items=state["items"])
            self._forged = _Contender(snapshot, state["number"], merits)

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
        latest = _Contender(snapshot, len(self.scores), [merit(outcome, snapshot) for outcome in outcomes])
        self.scores.append(score)
        if not latest.number:
            self._start.merits = latest.merits
        elif self._forged is self._start or self._lead(latest, self._forged, score.episodes) > -_MEASURABLE:
            self._forged = latest
        self._keep(score.episodes)
        return score

    def tune(self, names: Collection[str], explored_at: float) -> None:
        """Pick the forged weights' play settings `names`. Those that kept a clone moving may only trip them up."""
        own, episodes = self._forged.snapshot, self.scores[0].episodes
        first = own.control.temperature, own.world.rut_penalty
        temperatures = [share * explored_at for share in _SHARPER] if "control.temperature" in names else first[:1]
        penalty = 0.0 if "world.rut_penalty" in names else first[1]
        for temperature in dict.fromkeys(temperatures) if episodes >= _FEWEST_EPISODES else ():
            rival = _Contender(own.playing_at(temperature, penalty), self._forged.number, [])
            if (temperature, penalty) != first and self._lead(rival, self._forged, episodes) > TO_UNSEAT:
                self._forged = rival

    def decide(self) -> None:
        """While it is open whether forging helped, both play as many seeds again, for as many steps as it took."""
        (start, last), forged = (self.scores[0], self.scores[-1]), self.scores[self._forged.number]
        episodes = start.episodes
        for _ in range(0 if self._allowance.episodes else _DOUBLINGS):
            is_open = abs(self._lead(self._forged, self._start, episodes)) < _MEASURABLE
            fits = last.to_decide + episodes * (start.mean_length + forged.mean_length) <= last.steps
            if is_open and fits and self._forged.merits != self._start.merits:
                episodes *= 2
        self._keep(episodes)

    def _keep(self, episodes: int) -> None:
        kept = self._forged if self._lead(self._forged, self._start, episodes) >= 0 else self._start
        for number, score in enumerate(self.scores):
            score.kept = number == kept.number
        save_weights(kept.snapshot, self._folder / "best")

    def _lead(self, one: _Contender, other: _Contender, episodes: int) -> float:
        """On that many seeds. Each plays those that it hasn't yet."""
        for own in (one, other):
            if seeds := world_seeds("validation", self._seed, episodes, own.snapshot.world, skip=len(own.merits)):
                outcomes = played(self._workers, own.snapshot, seeds)
                own.merits += [merit(outcome, own.snapshot) for outcome in outcomes]
                self.scores[-1].to_decide += sum(outcome.steps for outcome in outcomes)
        return paired_lead(one.merits, other.merits)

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
