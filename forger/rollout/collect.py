"""Collect option rollouts for forging: each sub-agent's unbroken stretch of play, from hand-over to hand-over."""

import math
from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from forger.agent.decision import is_paused
from forger.agent.policy import PolicyState
from forger.chains.chain import Subtask
from forger.replay.agent_buffers import Experience
from forger.replay.preprocess import Preprocessing, join
from forger.rollout.episode import Episode, Observer, play
from forger.rollout.outcome import GOAL, Outcome
from forger.rollout.starts import Origin, SavedState, Start
from forger.rollout.waypoints import located
from forger.step import Step
from forger.worlds.protocol import World

LOST_LIFE, STALLED, PAUSED = "lost a life", "stalled", "paused"


class Choice(NamedTuple):
    move: int
    q: np.ndarray
    is_random: bool
    memory: Sequence[float] | np.ndarray = ()  # before it


@dataclass
class OptionRollout:
    """T `choices` and T + 1 `frames`: those that an action was held over are left out.

    `inventories`, the world's own `rewards` and the pay for waypoints, `progress`, have a row for every game frame.
    `last_q` values that last state, unless it is terminal. `most_held` is of the item, earlier in the same visit.
    """

    item: str
    most_held: int = 0
    frames: list[np.ndarray] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    inventories: list[Mapping[str, int]] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    progress: list[float] = field(default_factory=list)
    last_q: np.ndarray | None = None

    def add(self, step: Step, frame: np.ndarray | None, choice: Choice | None = None, progress: float = 0.0) -> None:
        self.progress.append(progress)
        self.inventories.append(step.inventory)
        self.rewards.append(step.reward)
        self.frames += [] if frame is None else [frame]
        self.choices += [choice] if choice else []


@dataclass(frozen=True)
class Assignment:
    """What forging asks of an environment: the rollouts of `items`, each made into experience where it was played.

    It plays `most_steps` in all. A try ends once `stop_after` has succeeded. If play is `by_stage`, it ends
    where a sub-agent begins a later stage, at a lost life, or at a stall, and its last state is saved.
    One that dies goes back `rewind` frames or up to twice as many, `retries` times, to meet the danger again.
    """

    items: Collection[str]
    to_experience: Callable[[OptionRollout], Experience]
    preprocessing: Preprocessing
    stop_after: str | None = None
    retries: int = 0
    rewind: int = 1
    most_steps: float = math.inf
    by_stage: bool = False
    commanded: Collection[int] = ()  # the stages that the controller plays alone
    waypoints: Mapping[int, np.ndarray] = field(default_factory=dict)  # by stage


class Try(NamedTuple):
    """What came of a start. `state` is where it stopped, if play can go on from there."""

    start: Start
    outcome: Outcome
    experience: list[Experience]
    state: bytes | None


def play_starts(
    new_policy: Callable[[], PolicyState], world: World, seed: int, starts: Sequence[Start], assignment: Assignment
) -> Episode[list[Try]]:
    """One environment's share of a round: start after start, until its steps are spent.

    Tries at single stages follow a reset that is only saved. It seeds the world, and is a start for the first stage.
    """
    tries: list[Try] = []
    waiting, left = deque((start, assignment.retries) for start in starts), assignment.most_steps
    waiting.extendleft([(Start(), 0)] if assignment.by_stage else [])
    while waiting and left > 0:
        (start, retries), policy = waiting.popleft(), new_policy()
        state = SavedState.from_bytes(start.state) if isinstance(start.state, bytes) else start.state
        collector = Collector(assignment, world, start, 0 if assignment.by_stage and not tries else left, bool(retries))
        outcome = yield from play(policy, world, seed, collector, state and state.restore(world, policy))
        outcome.ending = collector.ending or outcome.ending
        tries.append(Try(collector.start._replace(state=None), outcome, collector.experience, collector.last_state))
        left -= outcome.steps
        if collector.has_died and collector.earlier:
            waiting.appendleft((collector.earlier[0], retries - 1))
    return tries


class Collector(Observer):
    """Of one try. `ending` says why it stopped a game that was going on, and `earlier` has starts for a retry.

    Its `start` moves on with each waypoint that is reached.
    """

    def __init__(self, assignment: Assignment, world: World, start: Start, most_steps: float, may_retry: bool) -> None:
        self.experience: list[Experience] = []
        self.earlier: deque[Start] = deque(maxlen=2)
        self.ending: str | None = None
        self.last_state: bytes | None = None
        self.has_died = False
        self._assignment, self._world, self.start, self._most_steps = assignment, world, start, most_steps
        self._next_save = 0 if may_retry else math.inf
        self._rollout: OptionRollout | None = None
        self._most_held: dict[str, int] = {}
        self._lives, self._progress, self._waypoints = 0, 0.0, assignment.waypoints.get(start.stage)

    def has_enough(self, outcome: Outcome) -> bool:
        start, by_stage, lives = self.start, self._assignment.by_stage, self._lives
        self._lives = getattr(self._world, "lives", 0) if by_stage else 0
        is_last = any(last.succeeded and last.item == self._assignment.stop_after for last in outcome.attempts[-1:])
        hands_over = len(outcome.passed) > start.stage and len(outcome.passed) not in self._assignment.commanded
        if is_last or (by_stage and outcome.steps and hands_over):
            self.ending = GOAL
        elif self._lives < lives:
            self.ending = LOST_LIFE
        elif start.frames + outcome.steps >= start.patience:
            self.ending = STALLED
        elif outcome.steps >= self._most_steps:
            self.ending = PAUSED
        return bool(self.ending)

    def seen(self, policy: PolicyState, step: Step, outcome: Outcome, is_last: bool) -> Episode[None]:
        decision, rollout, self._memory = policy.decision, self._rollout, policy.memory
        is_over = step.terminal or self.ending == LOST_LIFE
        self._follow_waypoints(policy.frame, outcome.steps)
        if rollout and (is_last or (decision and decision.fresh)):
            rollout.add(step, policy.frame, progress=self._progress)
            self._most_held.pop(rollout.item, None)
            is_cut = bool(step.ending) or self.ending in (STALLED, PAUSED)
            if is_paused(self._subtask, step.inventory, decision, is_cut, is_over):
                rows = Preprocessing(1, self._assignment.preprocessing.stack).rows(len(rollout.frames) - 1)
                state = join(np.stack([rollout.frames[row] for row in rows]))
                rollout.last_q, _ = yield rollout.item, state, policy.memory
                levels = (held.get(rollout.item, 0) for held in rollout.inventories)
                self._most_held[rollout.item] = max(rollout.most_held, *levels)
            self.experience.append(self._assignment.to_experience(rollout))
            self._rollout = None
        if is_last or not decision:
            self.has_died = is_over and bool(decision) and self.ending != GOAL
            self.ending = step.ending if decision and step.ending and self.ending != GOAL else self.ending
            if decision and self._assignment.by_stage and self.ending in (GOAL, LOST_LIFE, PAUSED) and not step.ending:
                self.last_state = SavedState.of(self._world, policy, step).to_bytes()
            return
        self._subtask: Subtask = decision.subtask
        if decision.fresh and decision.subtask.item in self._assignment.items:
            self._rollout = OptionRollout(decision.subtask.item, self._most_held.get(decision.subtask.item, 0))
        # A death may show long after its cause, but no waypoint is reached in between.
        if policy.asks_for and outcome.steps >= self._next_save and (self._waypoints is None or self._progress > 0):
            saved = SavedState.of(self._world, policy, step)
            anew = self.start._replace(stage=policy.passed, frames=0, furthest=-1)
            self.earlier.append(anew._replace(state=saved, origin=Origin.SETBACK))
            self._next_save = outcome.steps + self._assignment.rewind

    def chosen(self, policy: PolicyState, step: Step, outcome: Outcome, q: np.ndarray | None) -> None:
        if self._rollout:
            choice = (
                None if q is None or policy.move is None else Choice(policy.move, q, policy.is_random, self._memory)
            )
            self._rollout.add(step, policy.frame if choice else None, choice, self._progress)

    def _follow_waypoints(self, frame: np.ndarray, steps: int) -> None:
        if (waypoints := self._waypoints) is not None:
            start, reached = self.start, located(waypoints, self.start.waypoint, frame)
            self._progress = float(waypoints["potential"][reached] - waypoints["potential"][start.waypoint])
            self.start = start._replace(waypoint=reached)
            if reached > start.furthest:
                patience = start.frames + steps + waypoints["patience"][reached].item()
                self.start = self.start._replace(furthest=reached, patience=patience)
