"""An episode as it is played, kept whole for a store."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from forger.agent.decision import Decision
from forger.chains.chain import Command, Subtask
from forger.demos.controls import Move
from forger.demos.trajectory import Trajectory, columns_of
from forger.rollout.episode import Episode, Observer
from forger.rollout.outcome import Outcome
from forger.step import Step
from forger.worlds.protocol import Script, World, WorldKind


class Taken(NamedTuple):
    """A step's `move`. It is `ignored` if it is no example, and has a `label` if a teacher chose one."""

    move: Move
    command: Command | None
    ignored: bool
    label: Move | None = None


class Recording(Observer):
    """Where it `corrects` an agent, only the steps with a label are imitated."""

    labels_all = False  # the teacher never has the controls

    def __init__(self, kind: WorldKind, world: World, seed: int, corrects: bool = False) -> None:
        self._kind, self._world, self._seed, self._corrects = kind, world, seed, corrects
        self.steps: list[Step] = []
        self.taken: list[Taken] = []
        self._lives: list[int] = []

    def seen(self, policy: Any, step: Step, outcome: Outcome, is_last: bool) -> Episode[None]:
        self.steps.append(step)
        self._lives.append(getattr(self._world, "lives", 0))
        yield from ()

    def chosen(self, policy: Any, step: Step, outcome: Outcome, q: np.ndarray | None) -> None:
        self.note(policy, policy.move, policy.is_random and not self._corrects)

    def note(self, policy: Any, move: Move | None, ignored: bool, label: Move | None = None) -> None:
        command = policy.decision.command or self._kind.commands.get(move)  # type: ignore[arg-type]
        self.taken.append(Taken(self._kind.exact(move or 0), command, ignored, label))

    def trajectory(self, name: str, source: str) -> Trajectory:
        """Up to the last step whose result was seen."""
        steps, taken = self.steps, self.taken[: len(self.steps) - 1]
        dtype = np.float32 if self._kind.layout.controls else np.int32
        actions = np.array([one.move for one in taken], dtype)
        labels = np.array([one.move if one.label is None else one.label for one in taken], dtype)
        return Trajectory(
            name=name,
            images=np.stack([step.observation for step in steps]),
            inventory=columns_of([step.inventory for step in steps]),
            actions=actions,
            rewards=np.array([step.reward for step in steps[1:]]),
            commands=[(number, one.command) for number, one in enumerate(taken) if one.command],
            ignored=np.array([one.ignored for one in taken], bool),
            terminal=steps[-1].terminal,
            source=source,
            seed=self._seed,
            lives=np.array(self._lives) if any(self._lives) else None,
            taught=np.array([one.label is not None for one in taken], bool) if self._corrects else None,
            labels=labels if self.labels_all else None,
        )


class Demonstration:
    """A policy with no controller, which asks `choose` for each move until `goal` is held."""

    asks_for, memory, counts_rewards, passed, in_order = None, np.zeros(0, np.float32), False, 0, True

    def __init__(self, kind: WorldKind, goal: str, choose: Script, seed: int) -> None:
        self.goal: str | None = goal
        self._kind, self._choose, self.rng = kind, choose, np.random.default_rng(seed)
        self.decision: Decision | None = None
        self.move: Move | None = None
        self.is_random = False

    def decide(self, inventory: Mapping[str, int]) -> bool:
        has_goal = inventory.get(str(self.goal), 0) > 0
        self.decision = None if has_goal else Decision(Subtask(str(self.goal), 1), fresh=self.decision is None)
        return True

    def see(self, image: np.ndarray, inventory: Mapping[str, int]) -> None:
        self._step = Step(image, inventory)

    def state(self) -> np.ndarray:
        return self._step.observation

    def act(self, q: np.ndarray | None) -> Any:
        self.move = self._choose(self._step, self.move)
        return self._kind.encode(self.move, None, self.rng)

    def save(self) -> dict[str, Any]:
        return {"image": self._step.observation, "move": self.move}

    def restore(self, saved: Mapping[str, Any], inventory: Mapping[str, int]) -> None:
        self.move = saved["move"]
        self.decide(inventory)
        self.see(saved["image"], inventory)
