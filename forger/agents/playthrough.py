"""An agent within one episode: the controller's choice of subtask, and that sub-agent's choice of action."""

from collections import deque
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from forger.agents.controller import AdaptiveController, Decision, StrictController, as_counts
from forger.agents.preprocess import join
from forger.agents.ruts import Ruts
from forger.agents.weights import Weights
from forger.settings import ControlSettings
from forger.worlds import world_kind

if TYPE_CHECKING:
    from forger.agents.subagents import SubAgents


class Playthrough:
    """After each `act`, `decision` is the controller's and `move` is the sub-agent's discrete action."""

    def __init__(self, weights: Weights, subagents: "SubAgents", control: ControlSettings, rng: np.random.Generator):
        self.control = control
        self.decision: Decision | None = None
        self.move: int | None = None
        self._subagents, self._rng = subagents, rng
        self._kind, self._preprocessing = world_kind(weights.world.name), weights.preprocessing
        self._controller = (
            StrictController(weights.chain, weights.rules)
            if control.mode == "strict"
            else AdaptiveController(weights.chain, weights.rules, weights.world, served=subagents.items)
        )
        self._goal = Decision(weights.chain[-1])
        self._frames: deque[np.ndarray] = deque(maxlen=self._preprocessing.span)
        self._ruts, self._rut_penalty = Ruts(), weights.world.rut_penalty
        self._age = self._level = 0

    def act(self, image: np.ndarray, inventory: Mapping[str, int] | None) -> Any:
        held = as_counts(inventory)
        self.decision = self._controller.decide(held)
        decision = self.decision or self._goal  # a caller may play on past the goal
        if decision.fresh:
            self._frames.clear()
            self._age = 0
        if decision.fresh or held[decision.subtask.item] > self._level:
            self._ruts.clear()
        self._level = held[decision.subtask.item]
        self._frames.append(image)
        if self._age % self._preprocessing.skip == 0:
            self.move = self._choose(decision)
        self._age += 1
        return self._kind.encode(self.move, decision.command, self._rng)

    def state(self) -> np.ndarray:
        return join(np.stack([self._frames[row] for row in self._preprocessing.rows(len(self._frames) - 1)]))

    def _choose(self, decision: Decision) -> int | None:
        control, rng, item = self.control, self._rng, decision.subtask.item
        if decision.wander:
            return int(rng.choice(self._kind.wander))
        if item not in self._subagents.items:
            return None
        if rng.random() < control.epsilon:
            return int(rng.integers(len(self._kind.actions)))
        q = self._subagents.q_values(item, self.state()[None], rng if control.noise else None)[0]
        scores = q - self._rut_penalty * self._ruts.repeats(q) ** 2
        # Adding Gumbel noise and taking the best is sampling from softmax(scores / temperature).
        action = int(np.argmax(scores + control.temperature * rng.gumbel(size=len(q))))
        self._ruts.note(q, action)
        return action
