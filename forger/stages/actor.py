"""A worker that plays: several worlds in step, so that one call of the network serves them all."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, TypeVar

import numpy as np

from forger import watchdog
from forger.agents.turns import Turn
from forger.agents.weights import Weights
from forger.plugins import files_named_in
from forger.settings import WorkerSettings, WorldSettings
from forger.stages.episode import Episode, Practice, filmed, practised
from forger.stages.mishaps import Lost, warn_of_retry
from forger.stages.outcome import Clip, Outcome
from forger.workers import Workers, start_workers
from forger.workers.pool import TRIES
from forger.worlds import world_kind
from forger.worlds.protocol import World, WorldLostError

R = TypeVar("R")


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

    def film(self, seeds: Sequence[int]) -> list[tuple[Outcome, Clip] | Lost]:
        return self._play(partial(filmed, self._weights), seeds)

    def score(self, seeds: Sequence[int], weights: Weights) -> list[Outcome | Lost]:
        self._take(weights)
        return [episode if isinstance(episode, Lost) else episode[0] for episode in self.film(seeds)]

    def practise(
        self, seeds: Sequence[int], weights: Weights, practice: Practice
    ) -> list[tuple[Outcome, list[Turn]] | Lost]:
        self._take(weights)
        return self._play(partial(practised, weights, practice), seeds)

    def close(self) -> None:
        for world in self._worlds:
            world.close()

    def _take(self, weights: Weights) -> None:
        self._weights = weights
        self._subagents.load(weights)

    def _play(self, begin: Callable[[World, int], Episode[R]], seeds: Sequence[int]) -> list[R | Lost]:
        self._worlds += [self._start_world() for _ in seeds[len(self._worlds) :]]
        noise = np.random.default_rng([seeds[0], len(seeds)]) if self._weights.control.noise else None
        episodes = [_retried(partial(begin, world, seed), seed) for world, seed in zip(self._worlds, seeds)]  # noqa: B905
        results: dict[int, R | Lost] = {}
        answers: dict[int, Any] = dict.fromkeys(range(len(seeds)))
        while answers:
            questions = {}
            for number, q in answers.items():
                try:
                    questions[number] = episodes[number].send(q)
                except StopIteration as end:
                    results[number] = end.value
            watchdog.rest()
            items, states = [item for item, _ in questions.values()], [state for _, state in questions.values()]
            answers = dict(zip(questions, self._subagents.q_values_for(items, np.array(states), noise), strict=True))
        return [results[number] for number in range(len(seeds))]


def start_actors(
    settings: WorkerSettings, weights: Weights, jobs: int, beside_learner: bool = False
) -> AbstractContextManager[Workers[Actor]]:
    files = files_named_in(weights.world, weights.network)
    return start_workers(settings, partial(Actor, weights), jobs, weights.world, files, beside_learner)


def _retried(begin: Callable[[], Episode[R]], seed: int) -> Episode[R | Lost]:
    for _ in range(TRIES):
        try:
            return (yield from begin())
        except WorldLostError as error:
            warn_of_retry(cause := str(error))
    return Lost(seed, cause)
