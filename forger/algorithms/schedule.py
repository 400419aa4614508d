"""How far forging has come, and the defaults that follow from its budget and the length of its episodes."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from forger.algorithms.objectives.protocol import OnlineObjective
from forger.algorithms.settings import ForgeStage
from forger.worlds.seeds import MAX_EPISODES

FEWEST_IN_A_ROUND, MOST_IN_A_ROUND = 4, 64
_ROUNDS = 50
_ENVIRONMENTS, _DECISIONS = 32, 128  # of a round from saved starts
_FORGET_OVER = 0.25  # of the budget's episodes


def most_decisions(environments: int | None) -> int:
    """Of each one in a round from saved starts. Fewer play for longer, which suits a world that is slow to restore."""
    return max(_DECISIONS, _ENVIRONMENTS * _DECISIONS // (environments or _ENVIRONMENTS))


@dataclass
class Progress:
    """`spent` is the share of the budget that is played. The learner is at `learnt`."""

    episodes: int = 0
    steps: int = 0
    seconds: float = 0.0
    updates: int = 0
    spent: float = 0.0
    learnt: float = 0.0

    def passes(self, marks: int) -> bool:
        """Whether the last round went past one of that many even marks."""
        return int(self.spent * marks) > int(self.learnt * marks)

    def share_of(self, budget: ForgeStage) -> float:
        """By steps or by minutes, whichever runs out first."""
        by_steps, by_clock = self.steps / (budget.steps or math.inf), self.seconds / 60 / (budget.minutes or math.inf)
        return min(1.0, max(by_steps, by_clock, self.episodes / MAX_EPISODES))


class Round(NamedTuple):
    """Each of its environments plays an episode, or tries at single stages, for `most_steps`."""

    environments: int
    most_steps: float = math.inf


@dataclass(frozen=True)
class Schedule:
    """A setting that was given stands. `first_length` is that of an episode until one has been played."""

    budget: ForgeStage
    objective: OnlineObjective
    frame_skip: int
    first_length: float

    def next_round(self, at: Progress) -> Round:
        online, length = self.objective.online, max(1.0, at.steps / at.episodes if at.steps else self.first_length)
        if online.saved_starts:  # a try can go on in the next round, so rounds are short whatever the game
            environments, left = online.round or _ENVIRONMENTS, (self.budget.steps or math.inf) - at.steps
            steps = min((self.budget.steps or math.inf) / _ROUNDS, left) / environments / self.frame_skip
            return Round(environments, math.ceil(min(steps, most_decisions(environments))) * self.frame_skip)
        if online.round:
            return Round(online.round)
        steps = min(self._steps_in_all(at) / _ROUNDS, online.capacity * self.frame_skip)
        episodes = min(max(round(steps / length), FEWEST_IN_A_ROUND), MOST_IN_A_ROUND)
        if not self.budget.steps:
            return Round(episodes)
        left = self.budget.steps - at.steps
        episodes = min(episodes, max(1, int(left / length)))
        return Round(episodes, left // episodes)

    def updates_per_step(self, at: Progress) -> float:
        given = self.objective.online.updates_per_step
        return self.objective.updates_per_step(self._steps_in_all(at) / self.frame_skip) if given is None else given

    def forget_over(self, at: Progress) -> float:
        given = self.objective.online.forget_over
        return max(1.0, _FORGET_OVER * at.episodes / (at.spent or 1)) if given is None else given

    def _steps_in_all(self, at: Progress) -> float:
        """A budget in minutes is taken at the speed so far."""
        return at.steps / at.spent if at.spent else self.budget.steps or 0
