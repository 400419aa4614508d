"""Play episodes with a demonstrator, scripted or human, and keep them whole."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from forger.agent.decision import Decision
from forger.agent.policy import PolicyState
from forger.agent.snapshot import Snapshot
from forger.chains.chain import Command, Subtask
from forger.chains.forms import read_chain
from forger.chains.rules import load_rules
from forger.config.keys import key
from forger.config.needs import setting
from forger.config.sections import ControlSettings, NetworkSettings, WorldSettings
from forger.demos.trajectory import Trajectory, columns_of
from forger.io import console
from forger.rollout.episode import Episode, Observer, play, run_in_step
from forger.rollout.failures import Lost, retried
from forger.rollout.outcome import Outcome
from forger.step import Step
from forger.worlds import world_kind
from forger.worlds.protocol import DemonstratorError, Script, WorldKind, WorldLostError
from forger.worlds.seeds import MAX_EPISODES

_STEADY_FRAMES = 6
_SCRIPTED = setting("player", "scripted")


@dataclass
class RecordStage:
    episodes: int = key(400, "episodes to record", low=1, high=MAX_EPISODES)
    stumble: float = key(
        0.04, "injected noise (DART): share of random moves, marked as such", low=0, high=1, needs=[_SCRIPTED]
    )
    player: str = key("scripted", "who plays; a human uses the keyboard", choices=("scripted", "human"))
    corrupt: float = key(
        0.0, "share of random actions that pass for the demonstrator's own", low=0, high=1, needs=[_SCRIPTED]
    )

    def episode_name(self, seed: int) -> str:
        return f"{self.player}-{seed}" + (f"-corrupt{self.corrupt:g}" if self.corrupt else "")


class Recording(Observer):
    """Keeps what is played. A frame on which the player stood still has no action to learn."""

    def __init__(self, kind: WorldKind, seed: int) -> None:
        self._kind, self._seed = kind, seed
        self.steps: list[Step] = []
        self.actions: list[int] = []
        self._commands: list[tuple[int, Command]] = []
        self._ignored: list[bool] = []

    def seen(self, policy: Any, step: Step, outcome: Outcome, is_last: bool) -> Episode[None]:
        self.steps.append(step)
        yield from ()

    def chosen(self, policy: Any, step: Step, outcome: Outcome, q: np.ndarray | None) -> None:
        if command := policy.decision.command or self._kind.commands.get(policy.move):
            self._commands.append((len(self.actions), command))
        self.actions.append(policy.move or 0)
        self._ignored.append(policy.is_random)

    def trajectory(self, stage: RecordStage) -> Trajectory:
        steps = self.steps
        return Trajectory(
            name=stage.episode_name(self._seed),
            images=np.stack([step.observation for step in steps]),
            inventory=columns_of([step.inventory for step in steps]),
            actions=np.array(self.actions),
            rewards=np.array([step.reward for step in steps[1:]]),
            commands=self._commands,
            ignored=np.array(self._ignored, bool),
            terminal=steps[-1].terminal,
            source=stage.player,
            seed=self._seed,
        )


class Demonstration(Recording):
    """A policy that asks `choose` for each move, until `goal` is held. It also keeps what it plays."""

    asks_for, memory, counts_rewards, passed, in_order = None, np.zeros(0, np.float32), False, 0, True

    def __init__(self, kind: WorldKind, goal: str, choose: Script, seed: int) -> None:
        super().__init__(kind, seed)
        self.goal: str | None = goal
        self._choose, self._rng = choose, np.random.default_rng(seed)
        self.decision: Decision | None = None
        self.move: int | None = None
        self.is_random = False

    def decide(self, inventory: Mapping[str, int]) -> bool:
        self.decision = (
            None if inventory.get(str(self.goal), 0) > 0 else Decision(Subtask(str(self.goal), 1), fresh=not self.steps)
        )
        return True

    def see(self, image: np.ndarray, inventory: Mapping[str, int]) -> None:
        """`seen` keeps it."""

    def state(self) -> np.ndarray:
        return self.steps[-1].observation

    def act(self, q: np.ndarray | None) -> Any:
        self.move = self._choose(self.steps[-1], self.move)
        return self._kind.encode(self.move, None, self._rng)


class _Gathering(PolicyState):
    """The agent's own controller, with `choose` in the place of its sub-agents."""

    def __init__(self, snapshot: Snapshot, choose: Callable[[str, int | None], int], rng: np.random.Generator) -> None:
        super().__init__(snapshot, snapshot.rules.gather, snapshot.control, rng)
        self._script = choose

    @property
    def asks_for(self) -> None:
        return None

    def _choose(self, decision: Decision, q: np.ndarray | None) -> int:
        return super()._choose(decision, q) if decision.wander else self._script(decision.subtask.item, self.move)


def random_play(world: WorldSettings, seeds: Sequence[int], steps: int) -> Iterator[Trajectory]:
    """Short episodes that show what a world's observations are like."""
    kind, rng = world_kind(world), np.random.default_rng(seeds[0])
    with contextlib.closing(kind.start(replace(world, max_steps=min(world.max_steps, steps)), 0)) as running:
        for seed in seeds:
            demo = Demonstration(kind, "", lambda *_: int(rng.integers(len(kind.actions))), seed)
            with contextlib.suppress(WorldLostError):
                run_in_step([play(demo, running, seed, demo)])
                yield demo.trajectory(RecordStage(player="random"))


class Recorder:
    """A worker that records the world's scripted demonstrator."""

    def __init__(self, world: WorldSettings, stage: RecordStage, goal: str, number: int) -> None:
        self._settings, self._stage, self._goal, self._kind = world, stage, goal, world_kind(world)
        self._world = self._kind.start(world, number)

    def record(self, seeds: Sequence[int]) -> list[Trajectory | Lost]:
        return [run_in_step([retried(self._insisting, seed)])[0] for seed in seeds]

    def close(self) -> None:
        self._world.close()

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
        policy: _Gathering | Demonstration
        script: Any

        def choose(situation: Step | str, last_action: int | None) -> int:
            scripted = script(situation, last_action)
            # A random move away from a station would cost another, and teach a wasteful chain.
            at_work = any(earlier in kind.commands for earlier in recording.actions[-_STEADY_FRAMES:])
            policy.is_random = not at_work and rng.random() < stage.stumble
            if policy.is_random:
                return int(rng.choice(kind.wander))
            return int(rng.integers(len(kind.actions))) if stage.corrupt and rng.random() < stage.corrupt else scripted

        if kind.gatherer:
            rules = load_rules(kind.name, self._settings.rules)
            whole = read_chain(kind.gatherer.chains[self._settings.id], rules)
            chain = whole[: max((n for n, step in enumerate(whole, 1) if step.item == self._goal), default=None)]
            blank = Snapshot(self._settings, NetworkSettings(), ControlSettings(), chain, rules)
            script, recording = kind.gatherer.start(self._world, rng), Recording(kind, seed)
            policy = _Gathering(blank, choose, rng)
        else:
            assert kind.demonstrator
            script = kind.demonstrator(self._world, rng)
            policy = recording = Demonstration(kind, self._goal, choose, seed)
        yield from play(policy, self._world, seed, recording)
        return recording.trajectory(stage)
