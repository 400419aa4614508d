"""The whole agent: a meta-controller over the items' sub-agents."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from forger.agent.controller import require_weights
from forger.agent.policy import PolicyState
from forger.agent.runtime import runtime_for, stepping
from forger.agent.snapshot import Snapshot
from forger.chains.chain import Chain, Subtask
from forger.config.sections import ControlSettings
from forger.demos.rewards import with_reward
from forger.demos.values import as_inventory, as_reward
from forger.errors import ForgerError, unknown
from forger.replay.preprocess import join
from forger.worlds import world_kind


@dataclass
class _Episode:
    """`held` is None before its first frame."""

    policy: PolicyState
    held: Mapping[str, int] | None = None


class Agent:
    """Plays from the image, the inventory and its own past. Get one from `forger.load`.

    >>> agent.reset(seed=0)
    >>> action = agent.act(image, inventory)  # or, where rewards are the inventory: agent.act(image, reward=reward)

    After `reset(seed=[0, 1, 2])` it plays a batch of episodes, and `act` takes and gives one of each for each.
    Threads can share an agent: each has episodes of its own, begun by its own call to `reset`.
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
    def subtask(self) -> Subtask | list[Subtask | None] | None:
        """What the last action worked on. None before the first, once the chain is finished, and with no chain."""
        decisions = [episode.policy.decision for episode in self._episodes]
        subtasks = [decision.subtask if decision and self.chain else None for decision in decisions]
        return subtasks if self._thread.is_batch else subtasks[0]

    def reset(self, seed: int | Sequence[int | None] | None = None, episode: int | None = None) -> None:
        """Begin an episode, or one for each of a list of seeds, or only the batch's number `episode`.

        The same seed and the same frames give the same actions.
        """
        is_batch = np.ndim(cast(Any, seed)) > 0
        begun = [
            _Episode(PolicyState(self._snapshot, self._subagents.items, self.control, np.random.default_rng(one)))
            for one in cast(Sequence[Any], seed if is_batch else [seed])
        ]
        if episode is None:
            self._thread.episodes, self._thread.is_batch = begun, is_batch
        elif is_batch or episode not in range(len(self._episodes)):
            raise ForgerError(f"Give episode= one seed, and a number from 0 to {len(self._episodes) - 1}.")
        else:
            (self._episodes[episode],) = begun

    def act(self, image: Any, inventory: Any = None, reward: Any = None) -> Any:
        """One game frame in, the world's own action out. Items missing from `inventory` count as none held.

        `image` is the observation as the world gives it. An agent whose inventory is its rewards takes the `reward`
        that came with it. An episode's first frame needs neither.
        """
        episodes, given = self._episodes, {"observations": image, "inventories": inventory, "rewards": reward}
        images, inventories, rewards = (self._for_each(name, value) for name, value in given.items())
        frames, helds = [*map(self._layout.pack, images)], [*map(self._held, episodes, inventories, rewards)]
        for episode, frame, held in zip(episodes, frames, helds, strict=True):
            episode.held, episode.policy.control = held, self.control
            episode.policy.decide(held)
            episode.policy.see(frame, held)
        policies, answers = [episode.policy for episode in episodes], {}
        if asking := {policy: item for policy in policies if (item := policy.asks_for)}:
            states, memories = np.array([one.state() for one in asking]), [one.memory for one in asking]
            step = stepping(self._subagents, self.control, policies[0].rng)
            values, remembered = step([*asking.values()], states, memories)
            for policy, q, memory in zip(asking, values, remembered, strict=True):
                answers[policy], policy.memory = q, memory
        actions = [policy.act(answers.get(policy)) for policy in policies]
        return actions if self._thread.is_batch else actions[0]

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

    def _for_each(self, name: str, value: Any) -> Sequence[Any]:
        """A batch is a list or an array, or a dict of those as Gymnasium's vector environments give it."""
        count = len(self._episodes)
        if value is None or not self._thread.is_batch:
            return [value] * count
        if isinstance(value, Mapping):
            parts = {key: self._for_each(name, part) for key, part in value.items()}
            return [{key: part[number] for key, part in parts.items()} for number in range(count)]
        if not (isinstance(value, Sequence) or np.ndim(value)) or len(value) != count:
            raise ForgerError(f"This batch has {count} episodes. Give act as many {name}, or reset with one seed.")
        return value

    def _held(self, episode: _Episode, inventory: Any, reward: Any) -> Mapping[str, int]:
        before, counts_rewards = episode.held, self._snapshot.world.counts_rewards
        if self.chain and before is not None and (reward if counts_rewards else inventory) is None:
            call = "reward=reward" if counts_rewards else "inventory"
            raise ForgerError(f"This agent follows a chain, and must see its progress. Call act(observation, {call}).")
        return with_reward(before or {}, as_reward(reward or 0)) if counts_rewards else as_inventory(inventory)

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
    def _episodes(self) -> list[_Episode]:
        if not hasattr(self._thread, "episodes"):
            self.reset()
        return self._thread.episodes
