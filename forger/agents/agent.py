"""The whole agent: a meta-controller over the items' sub-agents."""

import threading
from collections.abc import Mapping
from typing import Any

import numpy as np

from forger.agents.controller import require_weights
from forger.agents.playthrough import Playthrough
from forger.agents.subagents import SubAgents
from forger.agents.weights import Weights
from forger.chains.chain import Chain, Subtask
from forger.errors import ForgerError
from forger.settings import ControlSettings
from forger.worlds import world_kind


class Agent:
    """Plays from the image, the inventory and its own past. Get one from `forger.load`.

    >>> agent.reset(seed=0)
    >>> action = agent.act(image, inventory)

    Threads can share an agent: each has an episode of its own, begun by its own call to `reset`.
    `control` may be changed at any time; its `mode` takes effect at the next reset.
    """

    def __init__(self, weights: Weights) -> None:
        require_weights(weights)
        self.control: ControlSettings = weights.control
        self._weights = weights
        self._frame_shape = world_kind(weights.world.name).frame_shape
        self._subagents = SubAgents(weights)
        self._thread = threading.local()

    @property
    def chain(self) -> Chain:
        return self._weights.chain

    @property
    def subtask(self) -> Subtask | None:
        """What the last action worked on. None before the first, and once the chain is finished."""
        decision = self._episode.decision
        return decision.subtask if decision else None

    def reset(self, seed: int | None = None) -> None:
        """Begin an episode. The same seed and the same frames give the same actions."""
        rng = np.random.default_rng(seed)
        self._thread.episode = Playthrough(self._weights, self._subagents.items, self.control, rng)

    def act(self, image: np.ndarray, inventory: Mapping[str, int] | None = None) -> Any:
        """One game frame in, the world's own action out. Items missing from `inventory` count as none held."""
        frame = _as_uint8(image, self._frame_shape, "act takes a uint8 image")
        episode, q = self._episode, None
        episode.control = self.control
        if item := episode.see(frame, inventory):
            q = self._subagents.q_values(item, episode.state()[None], episode.rng if self.control.noise else None)[0]
        return episode.act(q)

    def q_values(self, item: str, states: np.ndarray) -> np.ndarray:
        """An item's Q values for a batch of stacked frames, with noise off: one row per state."""
        shape = (*np.shape(states)[:1], *self._subagents.state_shape)
        return self._subagents.q_values(item, _as_uint8(states, shape, "q_values takes a batch of uint8 states"))

    @property
    def _episode(self) -> Playthrough:
        if not hasattr(self._thread, "episode"):
            self.reset()
        return self._thread.episode


def _as_uint8(array: Any, shape: tuple[int, ...], demand: str) -> np.ndarray:
    """A copy, because a world may draw its next frame into the same memory."""
    array = np.asarray(array)
    if array.shape != shape or not np.issubdtype(array.dtype, np.integer):
        raise ForgerError(f"{demand} of shape {shape}, not {array.dtype} of shape {array.shape}.")
    return array.astype(np.uint8)
