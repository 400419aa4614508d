"""A sub-agent's unbroken turn in play, as something to learn from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from forger.agents.preprocess import Preprocessing
from forger.agents.rewards import PseudoReward
from forger.agents.transitions import lambda_returns, make_transitions
from forger.settings import LearnerSettings, OnlineSettings
from forger.step import Step


class Turn(NamedTuple):
    """T transitions, and the T + 1 frames that they number from 0. Frames that an action was held over are left out.

    `scale` is what the whole subtask pays.
    """

    item: str
    frames: np.ndarray
    transitions: np.ndarray
    scale: float = 1.0


class Choice(NamedTuple):
    move: int
    q: np.ndarray
    by_chance: bool


@dataclass
class TurnLog:
    """Collects a turn as it is played. With no `reward`, the turn is paid what the world pays."""

    item: str
    reward: PseudoReward | None
    preprocessing: Preprocessing
    frames: list[np.ndarray] = field(default_factory=list)
    inventories: list[Mapping[str, int]] = field(default_factory=list)
    paid: list[float] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)

    def add(self, step: Step, choice: Choice | None) -> None:
        """One game frame, with the choice that was made on it, if one was."""
        self.inventories.append(step.inventory)
        self.paid.append(step.reward)
        if choice:
            self.frames.append(step.image)
            self.choices.append(choice)

    def end(self, step: Step) -> None:
        self.add(step, None)
        self.frames.append(step.image)

    def last_frames(self) -> np.ndarray:
        """The stack of the state that the turn ended in."""
        return np.stack([self.frames[row] for row in self._per_choice.rows(len(self.frames) - 1)])

    def to_turn(self, last_q: np.ndarray | None, learner: LearnerSettings, online: OnlineSettings) -> Turn:
        """`last_q` values the state that the turn ended in. It is None where that state is terminal."""
        moves, q, by_chance = map(np.array, zip(*self.choices, strict=True))
        per_frame = np.array(self.paid[1:])
        if self.reward:
            names = {self.item, *self.reward.guarded}
            per_frame = self.reward.pay({n: np.array([held.get(n, 0) for held in self.inventories]) for n in names})
        rewards = np.add.reduceat(per_frame, np.arange(0, len(per_frame), self.preprocessing.skip))
        transitions = make_transitions(moves, rewards, last_q is None, self._per_choice, learner.gamma, learner.n_step)
        scale = self.reward.scale if self.reward else 1.0
        if online.loss == "advantage":
            values = np.append(q.max(axis=1), 0.0 if last_q is None else last_q.max())
            returns = partial(lambda_returns, rewards, values, learner.gamma)
            # Values look further ahead, since a run has few rounds in which to pass them back.
            transitions["return"] = returns((1 + online.trace) / 2)
            transitions["advantage"] = (returns(online.trace) - values[:-1]) * ~by_chance / scale
            transitions["chance"] = softmax(q / online.temperature, axis=1)[np.arange(len(moves)), moves] * ~by_chance
        return Turn(self.item, np.stack(self.frames), transitions, scale)

    @property
    def _per_choice(self) -> Preprocessing:
        return Preprocessing(1, self.preprocessing.stack)
