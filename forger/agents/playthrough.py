"""An agent within one episode: the controller's choice of subtask, and that sub-agent's choice of action."""

import copy
from collections import deque
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from forger.agents.controller import Decision, as_counts, controller_for
from forger.agents.preprocess import join
from forger.agents.ruts import Ruts
from forger.agents.weights import Weights
from forger.settings import ControlSettings


class Playthrough:
    """Each frame takes a `see` and an `act`. The network runs between them, so that episodes can share its call.

    `decision` is the controller's, and `move` is the sub-agent's discrete action. `by_chance` marks a move that
    its Q values had no say in. `served` names the items that have a sub-agent.
    """

    def __init__(self, weights: Weights, served: Collection[str], control: ControlSettings, rng: np.random.Generator):
        self.control, self.rng = control, rng
        self.decision: Decision | None = None
        self.move: int | None = None
        self.by_chance = False
        self._served = served
        self._kind, self._preprocessing = weights.seen, weights.preprocessing
        self._controller = controller_for(weights, control.mode, served)
        self._chain = weights.chain
        self._memory = self._kind.sketch.start() if self._kind.sketch else None
        self._frames: deque[np.ndarray] = deque(maxlen=self._preprocessing.span)
        self._ruts, self._rut_penalty = Ruts(), weights.world.rut_penalty
        self._age = self._level = 0

    def see(self, image: np.ndarray, inventory: Mapping[str, int] | None) -> str | None:
        """Take a frame in. Returns the item whose Q values for `state()` the next `act` needs, if it needs any."""
        held = as_counts(inventory)
        self.decision = self._controller.decide(held)
        decision = self.decision or Decision(self._chain[-1])  # a caller may play on past the goal
        item = decision.subtask.item
        if decision.fresh:
            self._frames.clear()
            self._age = 0
        if decision.fresh or held[item] > self._level:
            self._ruts.clear()
        self._level = held[item]
        self._frames.append(self._memory.see(image, inventory or {}, self.move) if self._memory else image)
        return item if self._age % self._preprocessing.skip == 0 and item in self._served else None

    @property
    def frame(self) -> np.ndarray:
        """The latest, as the sub-agents take it."""
        return self._frames[-1]

    def state(self) -> np.ndarray:
        if self._preprocessing.stack == 1:
            return self.frame
        return join(np.array([self._frames[row] for row in self._preprocessing.rows_of(len(self._frames) - 1)]))

    def act(self, q: np.ndarray | None) -> Any:
        """The world's own action."""
        decision = self.decision or Decision(self._chain[-1])
        if self._age % self._preprocessing.skip == 0:
            self.move = self._choose(decision, q)
        self._age += 1
        return self._kind.encode(self.move, decision.command, self.rng)

    def fork(self) -> "Playthrough":
        """A copy that begins a new turn from here. It shares the random generator, and so plays differently."""
        assert self.decision
        fork = copy.copy(self)
        fork._controller, fork._memory, fork._ruts = copy.copy(self._controller), copy.deepcopy(self._memory), Ruts()
        fork._frames, fork._age = deque([self.frame], self._frames.maxlen), 0
        fork.decision = self.decision._replace(fresh=True)
        return fork

    def _choose(self, decision: Decision, q: np.ndarray | None) -> int | None:
        control, rng = self.control, self.rng
        self.by_chance = True
        if decision.wander:
            return int(rng.choice(self._kind.wander))
        if q is None:
            return None
        if rng.random() < control.epsilon:
            return int(rng.integers(len(self._kind.actions)))
        self.by_chance = False
        # Adding Gumbel noise and taking the best is sampling from softmax(Q / temperature).
        scores = q + control.temperature * rng.gumbel(size=len(q)) if control.temperature else q
        return self._ruts.choose(q, scores, self._rut_penalty) if self._rut_penalty else int(scores.argmax())
