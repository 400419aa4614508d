"""An agent within one episode: the controller's choice of subtask, and that sub-agent's choice of action."""

import copy
from collections import Counter, deque
from collections.abc import Collection, Mapping
from typing import Any, cast

import numpy as np

from forger.agent.controller import as_counts, controller_for
from forger.agent.decision import Decision
from forger.agent.repeat_penalty import RepeatPenalty
from forger.agent.snapshot import Snapshot
from forger.config.sections import ControlSettings
from forger.worlds import world_kind


class PolicyState:
    """Each frame takes a `decide`, a `see` and an `act`. The network runs before the last, for many episodes at once.

    `decision` is the controller's, and `move` is the sub-agent's discrete action. `is_random` marks a move that
    its Q values had no say in. `served` names the items that have a sub-agent. The network's `memory` is one for all
    sub-agents, since what one saw helps the next. It is `in_order` until a step of the chain is done before its turn.
    """

    def __init__(self, snapshot: Snapshot, served: Collection[str], control: ControlSettings, rng: np.random.Generator):
        self.control, self.rng = control, rng
        self.decision: Decision | None = None
        self.move: int | None = None
        self.is_random = False
        self.memory = np.zeros(0, np.float32)
        self._served = served
        self._kind, self._preprocessing = world_kind(snapshot.world), snapshot.preprocessing
        self._controller = controller_for(
            snapshot.chain, snapshot.rules, snapshot.world, served, control.mode, self._kind.manoeuvres
        )
        self._chain, self._encode = snapshot.chain, snapshot.inputs.start()
        self.goal = snapshot.chain[-1].item if snapshot.chain else None
        self.counts_rewards = snapshot.world.counts_rewards
        self._has_encoder = snapshot.encoding.version is not None  # which may remember every frame
        self._frames: deque[np.ndarray] = deque(maxlen=self._preprocessing.span)
        self._repeats, self._snapshot = RepeatPenalty(), snapshot
        self._age = self._level = 0
        self._first, self._held, self.in_order = as_counts(None), cast(Counter[str] | None, None), True

    def decide(self, inventory: Mapping[str, int] | None) -> bool:
        """Returns whether this frame's image will count."""
        held, passed = as_counts(inventory), self.passed if self._held is not None else None
        self.decision = self._controller.decide(held)
        if passed is not None:
            self.in_order &= not any(map(self._was_done_early, range(passed + 1, self.passed + 1)))
        self._first, self._held = held if passed is None else self._first, held
        decision = self._pursued
        if decision.fresh:
            self._frames.clear()
            self._age = 0
        if decision.fresh or held[decision.subtask.item] > self._level:
            self._repeats.clear()
        self._level = held[decision.subtask.item]
        return self._age % self._preprocessing.skip == 0 or self._has_encoder

    def see(self, image: np.ndarray, inventory: Mapping[str, int] | None) -> None:
        self._frames.append(self._encode(image, inventory or {}, self.move))

    @property
    def asks_for(self) -> str | None:
        """The item whose Q values for `state()` the next `act` needs, if it needs any."""
        item = self._pursued.subtask.item
        return item if self._age % self._preprocessing.skip == 0 and item in self._served else None

    @property
    def is_steered(self) -> bool:
        """Whether this frame's move is a sub-agent's to make, and not the controller's."""
        return self._pursued.subtask.item in self._served or self._pursued.wander

    @property
    def passed(self) -> int:
        """How many of the chain's steps are behind it."""
        return self.decision.passed if self.decision else len(self._chain)

    @property
    def _pursued(self) -> Decision:
        return self.decision or Decision(self._chain[-1])  # a caller may play on past the goal

    @property
    def frame(self) -> np.ndarray:
        """The latest, as the sub-agents take it."""
        return self._frames[-1]

    def state(self) -> np.ndarray:
        if self._preprocessing.stack == 1:
            return self.frame
        frames = [self._frames[row] for row in self._preprocessing.rows_of(len(self._frames) - 1)]
        # NumPy copies a whole channel several times as fast as it does a pixel's few bytes at a time.
        return np.stack([frame[..., channel] for frame in frames for channel in range(frame.shape[-1])], -1)

    def act(self, q: np.ndarray | None) -> Any:
        """The world's own action."""
        decision = self._pursued
        if not self.is_steered:
            self.move, self.is_random = self._kind.action_for(decision.command, decision.manoeuvre), True
        elif self._age % self._preprocessing.skip == 0:
            self.move = self._choose(decision, q)
        self._age += 1
        return self._kind.encode(self.move, decision.command, self.rng)

    def save(self) -> dict[str, Any]:
        """What another policy needs to begin a new rollout from this frame."""
        return {
            "progress": {name: copy.copy(getattr(self._controller, name)) for name in self._controller.progress},
            "encoder": copy.deepcopy(self._encode) if self._has_encoder else None,
            "frame": self.frame,
            "memory": self.memory,
            "move": self.move,
        }

    def restore(self, saved: Mapping[str, Any], inventory: Mapping[str, int]) -> None:
        """Of a new policy, in place of its first `decide` and `see`."""
        vars(self._controller).update(copy.deepcopy(saved["progress"]))
        self._encode = copy.deepcopy(saved["encoder"]) or self._encode
        self.memory, self.move = saved["memory"], saved["move"]
        self.decide(inventory)
        self._frames.append(saved["frame"])

    def _was_done_early(self, number: int) -> bool:
        """Of a step that comes up. What was held from the start, or left by an earlier step, doesn't count."""
        if number >= len(self._chain) or self._held is None:
            return False
        item, count = self._chain[number].item, self._chain[number].count
        had = max([self._first[item], *(step.count for step in self._chain[:number] if step.item == item)])
        return self._held[item] >= count > had

    def _choose(self, decision: Decision, q: np.ndarray | None) -> int:
        (control, penalty), rng = self._snapshot.play_settings(decision.subtask.item, self.control), self.rng
        self.is_random = True
        if decision.wander:
            return int(rng.choice(self._kind.wander))
        assert q is not None
        if rng.random() < control.epsilon:
            return int(rng.integers(len(self._kind.actions)))
        self.is_random = False
        # Adding Gumbel noise and taking the best is sampling from softmax(Q / temperature).
        scores = q + control.temperature * rng.gumbel(size=len(q)) if control.temperature else q
        if not penalty:
            return int(scores.argmax())
        return self._repeats.choose(q, scores, penalty, self.frame if self.memory.size else None)
