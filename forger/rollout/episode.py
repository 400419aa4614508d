"""The episode loop, which recording, forging, evaluation and watching all go through.

It is a generator, so that parallel environments can share the network's calls.
"""

from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np

from forger.agent.decision import Decision
from forger.demos.rewards import with_reward
from forger.rollout.outcome import GOAL, Attempt, Outcome
from forger.step import Step
from forger.worlds import watchdog
from forger.worlds.protocol import Lazy, World

R = TypeVar("R")
# Yields (item, state, memory), is sent that item's Q values and the new memory, and returns its result.
Episode = Generator[tuple[str, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray], R]


class Policy(Protocol):
    """Who plays: an agent's `PolicyState`, or a demonstrator. Its `decision` is None once it has reached its goal."""

    goal: str | None
    decision: Decision | None
    move: Any
    memory: np.ndarray
    counts_rewards: bool
    in_order: bool

    @property
    def passed(self) -> int: ...

    @property
    def asks_for(self) -> str | None: ...

    def decide(self, inventory: Mapping[str, int]) -> bool:
        """Returns whether this frame's image will count."""

    def see(self, image: np.ndarray, inventory: Mapping[str, int]) -> None: ...

    def state(self) -> np.ndarray: ...

    def act(self, q: np.ndarray | None) -> Any: ...


class Observer:
    """Takes from an episode what its caller wants, beside the outcome."""

    wants_every_frame = False  # of a world that draws only when asked

    def has_enough(self, outcome: Outcome) -> bool:
        return False

    def seen(self, policy: Any, step: Step, outcome: Outcome, is_last: bool) -> Episode[None]:
        """The policy has seen `step`. This may ask for Q values too."""
        yield from ()

    def steer(self, policy: Any, action: Any) -> Any:
        """The action that the world gets, for the one that the policy gave."""
        return action

    def chosen(self, policy: Any, step: Step, outcome: Outcome, q: np.ndarray | None) -> None:
        """The policy has made its move on `step`, and the world is about to take it."""


def play(policy: Policy, world: World, seed: int, observer: Observer, restored: Step | None = None) -> Episode[Outcome]:
    """From a reset, unless the world and the policy have been `restored` to a step."""
    look = world.look if isinstance(world, Lazy) else None

    def received(step: Step, held: Mapping[str, int]) -> Step:
        return step._replace(inventory=with_reward(held, step.reward)) if policy.counts_rewards else step

    def shown(step: Step) -> Step:
        if (policy.decide(step.inventory) or step.ending or observer.wants_every_frame) and look:
            step = step._replace(observation=look())
        policy.see(step.observation, step.inventory)
        return step

    outcome, step = Outcome(seed), restored or shown(received(world.reset(seed), {}))
    while True:
        outcome.passed += [outcome.steps] * (policy.passed - len(outcome.passed))
        decision = None if observer.has_enough(outcome) else policy.decision
        yield from observer.seen(policy, step, outcome, is_last=decision is None or bool(step.ending))
        if decision is None or step.ending:
            if policy.decision is None:
                outcome.note_goal(policy.goal)
            outcome.ending = GOAL if decision is None else str(step.ending)
            outcome.held, outcome.is_success = dict(step.inventory), getattr(world, "is_success", None)
            outcome.in_order = policy.in_order
            return outcome
        if decision.fresh:
            outcome.attempts.append(Attempt(decision.subtask.item))
        q = None
        if item := policy.asks_for:
            q, policy.memory = yield item, policy.state(), policy.memory
        action = observer.steer(policy, policy.act(q))
        observer.chosen(policy, step, outcome, q)
        before, step = step, received(world.step(action), step.inventory)
        outcome.note(decision.subtask, policy.move, before, step)
        step = shown(step)


def run_in_step(episodes: Sequence[Episode[R]], network: Callable[..., Any] | None = None) -> list[R]:
    """The results of `episodes`. `network(items, states, memories)` answers all that are waiting, in one call."""
    results: dict[int, R] = {}
    answers: dict[int, Any] = dict.fromkeys(range(len(episodes)))
    while True:
        questions = {}
        for number, answer in answers.items():
            try:
                questions[number] = episodes[number].send(answer)
            except StopIteration as end:
                results[number] = end.value
        watchdog.rest()
        if not (questions and network):
            return [results[number] for number in range(len(episodes))]
        items, states, memories = zip(*questions.values(), strict=True)
        answers = dict(zip(questions, zip(*network(items, np.array(states), memories), strict=True), strict=True))
