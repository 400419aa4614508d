"""Record a scripted demonstrator: its own play, or its corrections of an agent's."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from forger.agent.decision import Decision
from forger.agent.policy import PolicyState
from forger.agent.runtime import runtime_for, stepping
from forger.agent.snapshot import Snapshot
from forger.chains.forms import read_chain
from forger.chains.rules import load_rules
from forger.config.keys import Need, key
from forger.config.needs import setting
from forger.config.sections import ControlSettings, NetworkSettings, WorldSettings
from forger.demos.controls import Move
from forger.demos.trajectory import SCRIPTED, Trajectory
from forger.io import console
from forger.rollout.episode import Episode, play, run_in_step
from forger.rollout.failures import Lost, retried
from forger.rollout.outcome import Outcome
from forger.rollout.recording import Demonstration, Recording
from forger.step import Step
from forger.worlds import world_kind
from forger.worlds.protocol import DemonstratorError, World, WorldKind, WorldLostError
from forger.worlds.seeds import MAX_EPISODES

_STEADY_FRAMES = 6
_ALONE = Need("the script to play alone, with no weights", lambda job: not getattr(job.settings, "weights", None))
_noise = partial(key, low=0, high=1, needs=[setting("player", SCRIPTED), _ALONE])
_by_hand = partial(key, compared=False, by_world=False, needs=[setting("player", "human")])


@dataclass
class RecordStage:
    episodes: int = key(400, "episodes to record", low=1, high=MAX_EPISODES)
    stumble: float = _noise(0.04, "injected noise (DART): share of random moves, marked as such")
    player: str = key(SCRIPTED, "who plays; a human uses the keyboard", choices=(SCRIPTED, "human"))
    corrupt: float = _noise(0.0, "share of random actions that pass for the demonstrator's own")
    keys: dict[str, Any] = _by_hand(dict, "the action of each key or chord, as {a: 0, w+d: 1, none: 2}")
    speed: float | None = _by_hand(None, "steps a second, or 0 to wait for each key; the world's own if unset", low=0)

    def episode_name(self, seed: int, corrects: bool = False) -> str:
        corruption = f"-corrupt{self.corrupt:g}" if self.corrupt else ""
        return f"{self.player}-{seed}{'-corrections' if corrects else corruption}"


class Gathering(PolicyState):
    """The agent's own controller, on the world's own chain, with `choose` in the place of its sub-agents."""

    def __init__(
        self, world: WorldSettings, goal: str, choose: Callable[[str, Any], Any], rng: np.random.Generator
    ) -> None:
        rules = load_rules(world.name, world.rules)
        whole = read_chain(world_kind(world).chains[str(world.id)], rules)
        chain = whole[: max((n for n, step in enumerate(whole, 1) if step.item == goal), default=None)]
        blank = Snapshot(world, NetworkSettings(), ControlSettings(), chain, rules)
        super().__init__(blank, rules.gather, blank.control, rng)
        self._script = choose

    @property
    def asks_for(self) -> None:
        return None

    def _choose(self, decision: Decision, q: np.ndarray | None) -> int:
        return super()._choose(decision, q) if decision.wander else self._script(decision.subtask.item, self.move)


class _Labelling(Recording):
    """The agent plays, and the script says what it would have done (DAgger). If it fails, the episode ends."""

    labels_all = True

    def __init__(self, kind: WorldKind, world: World, seed: int, script: Callable[[Any, Any], Move]) -> None:
        super().__init__(kind, world, seed, corrects=True)
        self._script, self._has_failed = script, False

    def has_enough(self, outcome: Outcome) -> bool:
        return self._has_failed

    def chosen(self, policy: PolicyState, step: Step, outcome: Outcome, q: np.ndarray | None) -> None:
        last, item = self.taken[-1] if self.taken else None, outcome.attempts[-1].item
        try:
            if not self._kind.gatherer:
                label: Move | None = self._script(step, last and last.move)
            elif q is not None:
                label = self._script(item, last and last.move)
            else:  # an action that is held, or the controller's own
                label = last.label if last and policy.is_steered else None
        except DemonstratorError as error:
            if not last:
                raise
            label, self._has_failed = None, True
            console.warn(f"{str(error).rpartition(' Mend')[0]} Seed {self._seed} ends there.")
        self.note(policy, policy.move, False, label)


def random_play(world: WorldSettings, seeds: Sequence[int], steps: int) -> Iterator[Trajectory]:
    """Short episodes that show what a world's observations are like."""
    kind, rng = world_kind(world), np.random.default_rng(seeds[0])
    with contextlib.closing(kind.start(replace(world, max_steps=min(world.max_steps, steps)), 0)) as running:
        for seed in seeds:
            policy = Demonstration(kind, "", lambda *_: kind.random_move(rng), seed)
            with contextlib.suppress(WorldLostError):
                run_in_step([play(policy, running, seed, recording := Recording(kind, running, seed))])
                yield recording.trajectory(f"random-{seed}", "random")


class Recorder:
    """A worker that records the world's scripted demonstrator, which corrects the `pupil` if there is one."""

    def __init__(self, world: WorldSettings, stage: RecordStage, goal: str, pupil: Snapshot | None, number: int):
        self._settings, self._stage, self._goal, self._kind = world, stage, goal, world_kind(world)
        self._world, self._pupil = self._kind.start(world, number), pupil
        self._subagents = pupil and runtime_for(pupil)

    def record(self, seeds: Sequence[int]) -> list[Trajectory | Lost]:
        return [self._record(seed) for seed in seeds]

    def close(self) -> None:
        self._world.close()

    def _record(self, seed: int) -> Trajectory | Lost:
        if not (self._pupil and self._subagents):
            return run_in_step([retried(self._insisting, seed)])[0]
        network = stepping(self._subagents, self._pupil.control, np.random.default_rng([seed, 1]))
        return run_in_step([retried(self._correct, seed)], network)[0]

    def _script(self, rng: np.random.Generator) -> Any:
        start = self._kind.gatherer or self._kind.demonstrator
        assert start
        return start(self._world, rng)

    def _correct(self, seed: int) -> Episode[Trajectory]:
        assert self._pupil and self._subagents
        rng = np.random.default_rng(seed)
        recording = _Labelling(self._kind, self._world, seed, self._script(rng))
        yield from play(
            PolicyState(self._pupil, self._subagents.items, self._pupil.control, rng), self._world, seed, recording
        )
        return recording.trajectory(self._stage.episode_name(seed, corrects=True), SCRIPTED)

    def _insisting(self, seed: int) -> Episode[Trajectory]:
        """Not every demonstrator can recover from every random move."""
        try:
            return (yield from self._demonstrate(seed, self._stage))
        except DemonstratorError as error:
            if not self._stage.stumble:
                raise
            cause = str(error).rpartition(" Mend")[0]
        demo = yield from self._demonstrate(seed, replace(self._stage, stumble=0.0))
        console.warn(f"{cause} Seed {seed} is recorded with no injected noise.")
        return demo

    def _demonstrate(self, seed: int, stage: RecordStage) -> Episode[Trajectory]:
        kind, rng = self._kind, np.random.default_rng(seed)
        script, recording = self._script(rng), Recording(kind, self._world, seed)

        def choose(situation: Step | str, last_move: Move | None) -> Move:
            scripted = script(situation, last_move)
            # A random move away from a station would cost another, and teach a wasteful chain.
            at_work = any(earlier.move in kind.commands for earlier in recording.taken[-_STEADY_FRAMES:])
            policy.is_random = not at_work and rng.random() < stage.stumble
            if policy.is_random:
                return kind.random_move(rng) if kind.layout.controls else int(rng.choice(kind.wander))
            return kind.random_move(rng) if stage.corrupt and rng.random() < stage.corrupt else scripted

        policy = demonstration(self._settings, self._goal, choose, seed, rng)
        yield from play(policy, self._world, seed, recording)
        return recording.trajectory(stage.episode_name(seed), stage.player)


def demonstration(
    world: WorldSettings, goal: str, choose: Callable[[Any, Any], Any], seed: int, rng: np.random.Generator
) -> Gathering | Demonstration:
    """Where the controller gives the commands, it does so for a demonstrator too."""
    kind = world_kind(world)
    return Gathering(world, goal, choose, rng) if kind.chains else Demonstration(kind, goal, choose, seed)
