"""Play episodes with a demonstrator, scripted or human, and keep them whole."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from forger.agent.controller import Decision
from forger.chains.chain import Subtask
from forger.config.keys import key
from forger.config.needs import setting
from forger.config.sections import WorldSettings
from forger.demos.trajectory import Trajectory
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


class Demonstration(Observer):
    """A policy that asks `choose` for each move, until `goal` is held. It also keeps what it plays."""

    asks_for, memory = None, np.zeros(0, np.float32)

    def __init__(self, kind: WorldKind, goal: str, choose: Script, seed: int) -> None:
        self._kind, self._goal, self._choose, self._seed = kind, goal, choose, seed
        self._rng = np.random.default_rng(seed)
        self.decision: Decision | None = None
        self.move: int | None = None
        self.steps: list[Step] = []
        self.actions: list[int] = []

    def see(self, image: np.ndarray, inventory: Mapping[str, int]) -> None:
        self.decision = None if inventory.get(self._goal) else Decision(Subtask(self._goal, 1), fresh=not self.steps)

    def seen(self, policy: Any, step: Step, outcome: Outcome, is_last: bool) -> Episode[None]:
        self.steps.append(step)
        yield from ()

    def state(self) -> np.ndarray:
        return self.steps[-1].image

    def act(self, q: np.ndarray | None) -> Any:
        self.move = self._choose(self.steps[-1], self.move)
        self.actions.append(self.move)
        return self._kind.encode(self.move, None, self._rng)

    def trajectory(self, stage: RecordStage) -> Trajectory:
        steps, items = self.steps, sorted({item for step in self.steps for item in step.inventory})
        return Trajectory(
            name=stage.episode_name(self._seed),
            images=np.stack([step.image for step in steps]),
            inventory={item: np.array([step.inventory.get(item, 0) for step in steps]) for item in items},
            actions=np.array(self.actions),
            rewards=np.array([step.reward for step in steps[1:]]),
            commands=self._kind.commands_in(self.actions),
            terminal=steps[-1].terminal,
            source=stage.player,
            seed=self._seed,
        )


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
        self._stage, self._goal, self._kind = stage, goal, world_kind(world)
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
        assert kind.demonstrator
        script = kind.demonstrator(self._world, rng)
        injected: list[bool] = []

        def choose(step: Step, last_action: int | None) -> int:
            scripted = script(step, last_action)
            # A random move away from a station would cost another, and teach a wasteful chain.
            at_work = any(earlier in kind.commands for earlier in demo.actions[-_STEADY_FRAMES:])
            injected.append(not at_work and rng.random() < stage.stumble)
            if injected[-1]:
                return int(rng.choice(kind.wander))
            return int(rng.integers(len(kind.actions))) if stage.corrupt and rng.random() < stage.corrupt else scripted

        demo = Demonstration(kind, self._goal, choose, seed)
        yield from play(demo, self._world, seed, demo)
        return replace(demo.trajectory(stage), ignored=np.array(injected, bool))
