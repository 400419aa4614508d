"""What gives an agent its Q values: its sub-agents, ONNX Runtime for an export, or its members' for a combined one."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np

from forger.agent.snapshot import Snapshot
from forger.config.sections import ControlSettings
from forger.networks.memory import padded


class Runtime(Protocol):
    items: list[str]
    state_size: int

    def step(
        self,
        items: Sequence[str],
        states: np.ndarray,
        memories: Sequence[Any],
        noise: np.random.Generator | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Q and the new memory for states that each have their own item. An empty memory is an episode's first."""

    def load(self, snapshot: Snapshot) -> None:
        """Take over the tensors of weights that are otherwise the same."""


def runtime_for(snapshot: Snapshot) -> Runtime:
    """Each imports only its own library."""
    if snapshot.members:
        return Combined(snapshot)
    if snapshot.graphs:
        from forger.agent.exported import Exported

        return Exported(snapshot)
    from forger.agent.subagents import SubAgents

    return SubAgents(snapshot)


def stepping(runtime: Runtime, control: ControlSettings, rng: np.random.Generator) -> Callable[..., Any]:
    """Its `step` in play, with layer noise if `control` keeps that on."""
    return partial(runtime.step, noise=rng if control.noise else None)


class Combined:
    """A state and a memory are the members', end to end.

    A member with memory also follows the items that it lost to a later one, so it remembers what it would have.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._members = snapshot, [runtime_for(member) for member in snapshot.members]
        self._shapes = [member.inputs.layout.frame_shape for member in snapshot.members]
        self._action_count = len(snapshot.inputs.layout.actions)
        self.items, self.state_size = list(snapshot.items), sum(member.state_size for member in self._members)

    def step(
        self,
        items: Sequence[str],
        states: np.ndarray,
        memories: Sequence[Any],
        noise: np.random.Generator | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        q, memory = np.zeros((len(states), self._action_count), np.float32), padded(memories, self.state_size)
        owners = np.array([self._snapshot.member_with(item) for item in items])
        frames = np.split(states[:, 0], np.cumsum([*map(math.prod, self._shapes)]), axis=1)
        parts = np.split(memory, np.cumsum([member.state_size for member in self._members]), axis=1)
        for number, (member, shape) in enumerate(zip(self._members, self._shapes, strict=True)):
            rows = np.flatnonzero(np.isin(items, member.items) if member.state_size else owners == number)
            if rows.size:
                own = (
                    frames[number][rows]
                    .reshape(len(rows), *shape, -1)
                    .swapaxes(3, 4)
                    .reshape(len(rows), *shape[:2], -1)
                )
                q[rows], parts[number][rows] = member.step(
                    [items[row] for row in rows.tolist()], own, list(parts[number][rows]), noise
                )
        return q, memory

    def load(self, snapshot: Snapshot) -> None:
        for member, own in zip(self._members, snapshot.members, strict=True):
            member.load(own)
