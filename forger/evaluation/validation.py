"""Score weights on validation seeds while they are forged, and keep the best and the last."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean, pstdev
from typing import Any

from forger.agent.weights import Weights, save_weights
from forger.chains.chain import items_of
from forger.rollout.actor import Actor, split_seeds
from forger.rollout.failures import Lost, play_each
from forger.rollout.outcome import Outcome
from forger.rollout.workers import Workers


@dataclass
class Score:
    """`rates` has the share of the episodes that reach each item of the chain."""

    update: int
    steps: int
    reward: float
    rates: dict[str, float]
    kept: bool = False

    @property
    def value(self) -> float:
        """How much of the chain is reached, or the reward where there is no chain."""
        return fmean(self.rates.values()) if self.rates else self.reward


def is_best(episodes: Sequence[float], scores: Sequence[float]) -> bool:
    """The latest episodes count as the best unless they fall short by two standard errors, or luck would choose."""
    return fmean(episodes) + 2 * pstdev(episodes) / len(episodes) ** 0.5 >= max(scores, default=-math.inf)


class Validation:
    def __init__(self, workers: Workers[Actor], seeds: Sequence[int], folder: Path) -> None:
        self._workers, self._seeds, self._folder = workers, seeds, folder
        self.scores: list[Score] = []
        self.best: Weights

    def state(self) -> dict[str, Any]:
        return {"scores": [asdict(score) for score in self.scores], "trunk": self.best.trunk, "items": self.best.items}

    def restore(self, state: Mapping[str, Any], like: Weights) -> None:
        self.scores = [Score(**score) for score in state["scores"]]
        self.best = replace(like, trunk=state["trunk"], items=state["items"])

    def score(self, weights: Weights, update: int, steps: int) -> Score:
        parts = split_seeds(self._seeds, weights.world)
        played = play_each(self._workers, partial(Actor.score, weights=weights), parts)
        outcomes: list[Outcome] = [Outcome(one.seed) if isinstance(one, Lost) else one for one in played]
        rates = {item: fmean(item in outcome.reached for outcome in outcomes) for item in items_of(weights.chain)}
        score = Score(update, steps, fmean(outcome.reward for outcome in outcomes), rates)
        self.scores.append(score)
        save_weights(weights, self._folder / "last")
        episodes = [fmean(item in o.reached for item in rates) if rates else o.reward for o in outcomes]
        if is_best(episodes, [earlier.value for earlier in self.scores[:-1]]):
            self.best = weights
            for earlier in self.scores:
                earlier.kept = earlier is score
            save_weights(weights, self._folder / "best")
        return score
