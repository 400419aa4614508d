"""The whole agent: a meta-controller over the items' sub-agents."""

import threading
from collections.abc import Mapping
from typing import Any

import numpy as np

from forger.agent.controller import require_weights
from forger.agent.policy import PolicyState
from forger.agent.runtime import runtime_for
from forger.agent.snapshot import Snapshot
from forger.chains.chain import Chain, Subtask
from forger.config.sections import ControlSettings
from forger.demos.rewards import with_reward
from forger.demos.values import as_inventory, as_reward
from forger.errors import ForgerError, unknown
from forger.replay.preprocess import join
from forger.worlds import world_kind


class Agent:
    """Plays from the image, the inventory and its own past. Get one from `forger.load`.

    >>> agent.reset(seed=0)
    >>> action = agent.act(image, inventory)  # or, where rewards are the inventory: agent.act(image, reward=reward)

    Threads can share an agent: each has an episode of its own, begun by its own call to `reset`.
    `control` may be changed at any time; its `mode` takes effect at the next reset.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        require_weights(snapshot)
        self.control: ControlSettings = snapshot.control
        self._snapshot = snapshot
        self._layout = world_kind(snapshot.world).layout
        self._subagents = runtime_for(snapshot)
        self._thread = threading.local()

    @property
    def chain(self) -> Chain:
        return self._snapshot.chain

    @property
    def subtask(self) -> Subtask | None:
        """What the last action worked on. None before the first, once the chain is finished, and with no chain."""
        decision = self._episode.decision
        return decision.subtask if decision and self.chain else None

    def reset(self, seed: int | None = None) -> None:
        """Begin an episode. The same seed and the same frames give the same actions."""
        rng = np.random.default_rng(seed)
        self._thread.episode = PolicyState(self._snapshot, self._subagents.items, self.control, rng)
        self._thread.held = None

    def act(self, image: Any, inventory: Mapping[str, int] | None = None, reward: float | None = None) -> Any:
        """One game frame in, the world's own action out. Items missing from `inventory` count as none held.

        `image` is the observation as the world gives it. An agent whose inventory is its rewards takes the `reward`
        that came with it. An episode's first frame needs neither.
        """
        frame = self._layout.pack(image)
        episode, q = self._episode, None
        episode.control = self.control
        episode.decide(held := self._held(inventory, reward))
        episode.see(frame, held)
        if item := episode.asks_for:
            noise = episode.rng if self.control.noise else None
            (q,), (episode.memory,) = self._subagents.step([item], episode.state()[None], [episode.memory], noise)
        return episode.act(q)

    def q_values(self, item: str, states: Any) -> np.ndarray:
        """An item's Q values for a batch of stacked frames, with noise off: one row per state.

        Where an observation is not one image, give a list of observations, or of lists if frames are stacked.
        Each state counts as the first of an episode, with an empty inventory.
        """
        shape = self._snapshot.preprocessing.state_shape(self._layout.frame_shape)
        if isinstance(states, np.ndarray) and states.shape[1:] == shape and np.issubdtype(states.dtype, np.integer):
            return self._values(item, states.astype(np.uint8))
        stack = self._snapshot.preprocessing.stack
        try:
            stacks = [[self._layout.pack(seen) for seen in (state if stack > 1 else [state])] for state in states]
            frames = np.array(stacks, np.uint8).reshape(len(stacks), stack, *self._layout.frame_shape)
        except (ForgerError, TypeError, ValueError) as error:
            raise ForgerError(
                f"q_values takes a batch of uint8 states of shape {shape}, or of observations."
            ) from error
        return self._values(item, join(frames))

    def _held(self, inventory: Mapping[str, int] | None, reward: float | None) -> Mapping[str, int]:
        before, counts_rewards = self._thread.held, self._snapshot.world.counts_rewards
        if self.chain and before is not None and (reward if counts_rewards else inventory) is None:
            call = "reward=reward" if counts_rewards else "inventory"
            raise ForgerError(f"This agent follows a chain, and must see its progress. Call act(observation, {call}).")
        held = with_reward(before or {}, as_reward(reward or 0)) if counts_rewards else as_inventory(inventory)
        self._thread.held = held
        return held

    def _values(self, item: str, states: np.ndarray) -> np.ndarray:
        if item not in self._subagents.items:
            raise unknown("sub-agent", item, self._subagents.items)
        if self._snapshot.is_encoded:
            inputs, stack = self._snapshot.inputs, self._snapshot.preprocessing.stack
            episodes = (
                (inputs.start(), map(np.ascontiguousarray, np.split(state, stack, axis=-1))) for state in states
            )
            encoded = np.array([[encode(frame, {}, None) for frame in frames] for encode, frames in episodes], np.uint8)
            states = join(encoded.reshape(-1, stack, *inputs.layout.frame_shape))
        return self._subagents.step([item] * len(states), states, [()] * len(states))[0]

    @property
    def _episode(self) -> PolicyState:
        if not hasattr(self._thread, "episode"):
            self.reset()
        return self._thread.episode
