"""A worker that plays: several worlds in step, so that one call of the network serves them all."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from forger import console
from forger.agents.turns import Turn
from forger.agents.weights import Weights
from forger.errors import ForgerError
from forger.settings import WorldSettings
from forger.stages.episode import Episode, Practice, filmed, practised
from forger.stages.outcome import Clip, Outcome
from forger.worlds import world_kind
from forger.worlds.protocol import World, WorldLostError

R = TypeVar("R")
_TRIES = 3


def split_seeds(seeds: Sequence[int], world: WorldSettings) -> list[Sequence[int]]:
    """An actor's jobs. They don't depend on the number of workers, and so neither do the episodes."""
    size = 1 if world_kind(world).heavy else world.copies
    return [seeds[start : start + size] for start in range(0, len(seeds), size)]


class Actor:
    def __init__(self, weights: Weights, number: int) -> None:
        from forger.agents.subagents import SubAgents  # only workers pay for importing TensorFlow

        self._weights = weights
        self._subagents = SubAgents(weights)
        self._start_world = partial(world_kind(weights.world).start, weights.world, number)
        self._worlds: list[World] = []

    def film(self, seeds: Sequence[int]) -> list[tuple[Outcome, Clip]]:
        return self._play(partial(filmed, self._weights), seeds)

    def score(self, job: tuple[Weights, Sequence[int]]) -> list[Outcome]:
        self._take(job[0])
        return [outcome for outcome, _ in self.film(job[1])]

    def practise(self, job: tuple[Weights, Practice, Sequence[int]]) -> list[tuple[Outcome, list[Turn]]]:
        weights, practice, seeds = job
        self._take(weights)
        return self._play(partial(practised, weights, practice), seeds)

    def close(self) -> None:
        for world in self._worlds:
            world.close()

    def _take(self, weights: Weights) -> None:
        self._weights = weights
        self._subagents.load(weights)

    def _play(self, begin: Callable[[World, int], Episode[R]], seeds: Sequence[int]) -> list[R]:
        self._worlds += [self._start_world() for _ in seeds[len(self._worlds) :]]
        noise = np.random.default_rng([seeds[0], len(seeds)]) if self._weights.control.noise else None
        episodes = [_retried(partial(begin, world, seed), seed) for world, seed in zip(self._worlds, seeds)]  # noqa: B905
        results: dict[int, R] = {}
        answers: dict[int, Any] = dict.fromkeys(range(len(seeds)))
        while answers:
            questions = {}
            for number, q in answers.items():
                try:
                    questions[number] = episodes[number].send(q)
                except StopIteration as end:
                    results[number] = end.value
            items, states = [item for item, _ in questions.values()], [state for _, state in questions.values()]
            answers = dict(zip(questions, self._subagents.q_values_for(items, np.array(states), noise), strict=True))
        return [results[number] for number in range(len(seeds))]


def _retried(begin: Callable[[], Episode[R]], seed: int) -> Episode[R]:
    """An episode whose world is lost doesn't count, and is played again."""
    for _ in range(_TRIES):
        try:
            return (yield from begin())
        except WorldLostError as error:
            cause = error
            console.warn(f"The world was lost ({cause}). Seed {seed} is played again.")
    raise ForgerError(f"The world was lost {_TRIES} times in a row ({cause}). Check that the game is running.")
