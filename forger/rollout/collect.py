"""Collect option rollouts for forging: each sub-agent's unbroken stretch of play, from hand-over to hand-over."""

from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

import numpy as np

from forger.agent.decision import is_paused
from forger.agent.policy import PolicyState
from forger.agent.snapshot import Snapshot
from forger.chains.chain import Subtask
from forger.replay.agent_buffers import Experience
from forger.replay.preprocess import Preprocessing, join
from forger.rollout.episode import Episode, Observer
from forger.rollout.outcome import Outcome
from forger.step import Step
from forger.worlds.protocol import Rewindable, World


class Choice(NamedTuple):
    move: int
    q: np.ndarray
    is_random: bool
    memory: Sequence[float] | np.ndarray = ()  # before it


@dataclass
class OptionRollout:
    """T `choices` and T + 1 `frames`: those that an action was held over are left out.

    `inventories` and the world's own `rewards` have a row for every game frame, from the first state to the last.
    `last_q` values that last state, unless it is terminal. `most_held` is of the item, earlier in the same visit.
    """

    item: str
    most_held: int = 0
    frames: list[np.ndarray] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    inventories: list[Mapping[str, int]] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    last_q: np.ndarray | None = None

    def add(self, step: Step, frame: np.ndarray | None, choice: Choice | None = None) -> None:
        self.inventories.append(step.inventory)
        self.rewards.append(step.reward)
        self.frames += [] if frame is None else [frame]
        self.choices += [choice] if choice else []


@dataclass(frozen=True)
class Assignment:
    """What forging asks of an episode: the rollouts of `items`, each made into experience where it was played.

    The episode ends once `stop_after` has succeeded, or after `most_steps`. One that dies goes back `rewind` frames or
    up to twice as many, `retries` times. That tries the danger again, and lets later items play.
    """

    items: Collection[str]
    to_experience: Callable[[OptionRollout], Experience]
    stop_after: str | None = None
    retries: int = 0
    rewind: int = 1
    most_steps: int | None = None


class _Moment(NamedTuple):
    world: Any
    policy: PolicyState
    step: Step


class Collector(Observer):
    def __init__(self, snapshot: Snapshot, assignment: Assignment, world: World) -> None:
        self.experience: list[Experience] = []
        self._snapshot, self._assignment, self._world = snapshot, assignment, cast(Rewindable, world)
        self._rollout: OptionRollout | None = None
        self._moments: deque[_Moment] = deque(maxlen=2)
        self._retries, self._next_save = assignment.retries, 0
        self._most_held: dict[str, int] = {}

    def has_enough(self, outcome: Outcome) -> bool:
        is_done = any(last.succeeded and last.item == self._assignment.stop_after for last in outcome.attempts[-1:])
        return is_done or outcome.steps == self._assignment.most_steps

    def seen(self, policy: PolicyState, step: Step, outcome: Outcome, is_last: bool) -> Episode[None]:
        decision, rollout, self._memory = policy.decision, self._rollout, policy.memory
        if rollout and (is_last or (decision and decision.fresh)):
            rollout.add(step, policy.frame)
            is_cut = bool(step.ending) or outcome.steps == self._assignment.most_steps
            self._most_held.pop(rollout.item, None)
            if is_paused(self._subtask, step.inventory, decision, is_cut, step.terminal):
                rows = Preprocessing(1, self._snapshot.world.frame_stack).rows(len(rollout.frames) - 1)
                state = join(np.stack([rollout.frames[row] for row in rows]))
                rollout.last_q, _ = yield rollout.item, state, policy.memory
                levels = (held.get(rollout.item, 0) for held in rollout.inventories)
                self._most_held[rollout.item] = max(rollout.most_held, *levels)
            self.experience.append(self._assignment.to_experience(rollout))
            self._rollout = None
        if is_last or not decision:
            return
        self._subtask: Subtask = decision.subtask
        if decision.fresh and decision.subtask.item in self._assignment.items:
            self._rollout = OptionRollout(decision.subtask.item, self._most_held.get(decision.subtask.item, 0))
        if self._retries and policy.asks_for and outcome.steps >= self._next_save:
            self._moments.append(_Moment(self._world.save(), policy.fork(), step))
            self._next_save = outcome.steps + self._assignment.rewind

    def chosen(self, policy: PolicyState, step: Step, outcome: Outcome, q: np.ndarray | None) -> None:
        if self._rollout:
            choice = (
                None if q is None or policy.move is None else Choice(policy.move, q, policy.is_random, self._memory)
            )
            self._rollout.add(step, policy.frame if choice else None, choice)

    def go_back(self, step: Step, outcome: Outcome) -> tuple[PolicyState, Step] | None:
        if not (step.terminal and self._retries and self._moments):
            return None
        moment = self._moments[0]
        self._world.restore(moment.world)
        self._moments = deque([moment], maxlen=2)
        self._retries, self._next_save = self._retries - 1, outcome.steps + self._assignment.rewind
        return moment.policy.fork(), moment.step
