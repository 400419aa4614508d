"""A worker that plays: parallel environments in step, so that one call of the network serves them all."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import TypeVar

import numpy as np

from forger.agent.policy import PolicyState
from forger.agent.runtime import runtime_for, stepping
from forger.agent.snapshot import Snapshot
from forger.config.sections import WorkerSettings, WorldSettings
from forger.rollout.collect import Assignment, Try, play_starts
from forger.rollout.episode import Episode, Observer, play, run_in_step
from forger.rollout.failures import Lost, retried
from forger.rollout.outcome import Clip, Outcome, WithClip, best_and_worst
from forger.rollout.playback import Playback, recorded_starts
from forger.rollout.starts import Start
from forger.rollout.workers import Workers, start_workers
from forger.step import Step
from forger.worlds import world_kind
from forger.worlds.protocol import World
from forger.worlds.rendering import render

R = TypeVar("R")
_STALLED_AFTER = 3000


def split_seeds(seeds: Sequence[R], world: WorldSettings) -> list[Sequence[R]]:
    """An actor's jobs. They don't depend on the number of workers, and so neither do the episodes."""
    size = 1 if world_kind(world).heavy else world.copies
    return [seeds[start : start + size] for start in range(0, len(seeds), size)]


class Actor:
    def __init__(self, snapshot: Snapshot, number: int) -> None:
        self._snapshot = snapshot
        self._subagents = runtime_for(snapshot)
        self._start_world = partial(world_kind(snapshot.world).start, snapshot.world, number)
        self._worlds: list[World] = []

    def evaluate(self, seeds: Sequence[int]) -> list[tuple[Outcome, Clip | None] | Lost]:
        """Only the best and the worst keep their clips, since all of them are a hundred megabytes to send."""
        episodes = self.play_with_clips(seeds)
        played = [episode for episode in episodes if not isinstance(episode, Lost)]
        clips = {outcome.seed: clip for outcome, clip in best_and_worst(played, self._snapshot)}
        return [one if isinstance(one, Lost) else (one[0], clips.get(one[0].seed)) for one in episodes]

    def play_with_clips(self, seeds: Sequence[int]) -> list[WithClip | Lost]:
        def episode(world: World, seed: int) -> Episode[WithClip]:
            camera = _Camera(bool(self._snapshot.chain))
            outcome = yield from self._play(world, seed, camera)
            camera.clip.finish(camera.last_image, outcome.ending)
            return outcome, camera.clip

        return self._run(episode, seeds)

    def render(self, episode: tuple[int, Clip]) -> Clip:
        """The clip as the world's own `render()` shows it, if it has one."""
        seed, clip = episode
        pictures = render(
            world_kind(self._snapshot.world), seed, clip.actions, {number: image for number, image, _ in clip.frames}
        )
        return Clip([(number, pictures[number], caption) for number, _, caption in clip.frames]) if pictures else clip

    def score(self, seeds: Sequence[int], snapshot: Snapshot) -> list[Outcome | Lost]:
        def episode(world: World, seed: int) -> Episode[Outcome]:
            return self._play(world, seed, _UntilStalled() if snapshot.world.counts_rewards else Observer())

        self._take(snapshot)
        return self._run(episode, seeds)

    def collect(
        self, environments: Sequence[tuple[int, Sequence[Start]]], snapshot: Snapshot, assignment: Assignment
    ) -> list[list[Try] | Lost]:
        """Each has a seed and its starts."""
        starts = dict(environments)

        def episode(world: World, seed: int) -> Episode[list[Try]]:
            new_policy = partial(self._policy, np.random.default_rng(seed))
            return play_starts(new_policy, world, seed, starts[seed], assignment)

        self._take(snapshot)
        return self._run(episode, list(starts))

    def play_back(self, playback: Playback) -> list[tuple[Start, np.ndarray]]:
        (starts,) = self._run(lambda world, _: recorded_starts(self._snapshot, world, playback), [0])
        return [] if isinstance(starts, Lost) else starts

    def close(self) -> None:
        for world in self._worlds:
            world.close()

    def _take(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._subagents.load(snapshot)

    def _play(self, world: World, seed: int, observer: Observer) -> Episode[Outcome]:
        return play(self._policy(np.random.default_rng(seed)), world, seed, observer)

    def _policy(self, rng: np.random.Generator) -> PolicyState:
        return PolicyState(self._snapshot, self._subagents.items, self._snapshot.control, rng)

    def _run(self, episode: Callable[[World, int], Episode[R]], seeds: Sequence[int]) -> list[R | Lost]:
        self._worlds += [self._start_world() for _ in seeds[len(self._worlds) :]]
        noise = np.random.default_rng([seeds[0], len(seeds)])
        episodes = [retried(partial(episode, world), seed) for world, seed in zip(self._worlds, seeds, strict=False)]
        return run_in_step(episodes, stepping(self._subagents, self._snapshot.control, noise))


class _UntilStalled(Observer):
    """A game that pays nothing for this long seldom does again, and may last ten times as long."""

    _reward, _paid_at = 0.0, 0

    def has_enough(self, outcome: Outcome) -> bool:
        if outcome.reward > self._reward:
            self._paid_at = outcome.steps
        self._reward = outcome.reward
        return outcome.steps - self._paid_at >= _STALLED_AFTER


class _Camera(Observer):
    def __init__(self, has_chain: bool) -> None:
        self.clip, self._has_chain = Clip(), has_chain

    def seen(self, policy: PolicyState, step: Step, outcome: Outcome, is_last: bool) -> Episode[None]:
        self.last_image = step.observation
        if policy.decision and not is_last:
            self.clip.add(
                step.observation, str(policy.decision.subtask) if self._has_chain else f"reward {outcome.reward:g}"
            )
        yield from ()

    def chosen(self, policy: PolicyState, step: Step, outcome: Outcome, q: np.ndarray | None) -> None:
        self.clip.actions.append(policy.move or 0)


def start_actors(
    settings: WorkerSettings, snapshot: Snapshot, jobs: int, beside_learner: bool = False
) -> AbstractContextManager[Workers[Actor]]:
    return start_workers(settings, partial(Actor, snapshot), jobs, snapshot.world, snapshot.files, beside_learner)
