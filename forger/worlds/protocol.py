"""What forger needs of a world."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from forger.chains.chain import Command
from forger.settings import WorldSettings

TIME_LIMIT = "time limit"


class Step(NamedTuple):
    """What a player sees after a reset or an action. `ending` says why the episode is over, if it is."""

    image: np.ndarray
    inventory: dict[str, int]
    reward: float = 0.0
    ending: str | None = None

    @property
    def terminal(self) -> bool:
        return self.ending not in (None, TIME_LIMIT)


class WorldLostError(Exception):
    """The game went away in mid-episode. The episode is void, and the next reset starts afresh."""


class World(Protocol):
    def reset(self, seed: int) -> Step: ...

    def step(self, action: Any) -> Step:
        """Play one frame with the world's own kind of action."""

    def close(self) -> None: ...


@runtime_checkable
class Rewindable(Protocol):
    """A world that can go back to an earlier moment, which lets forging practise a subtask again."""

    def save(self) -> Any: ...

    def restore(self, saved: Any) -> None: ...


@dataclass(frozen=True)
class Mirror:
    """A symmetry: the image's top left `rows` by `columns` flipped along `axis`, and two actions swapped."""

    axis: int
    rows: int
    columns: int
    swap: tuple[str, str]


@dataclass(frozen=True)
class WorldKind:
    """What is known of a world without starting it.

    Attributes:
        actions: the names of a sub-agent's discrete actions.
        wander: those that are harmless at random, to get out of a rut.
        start: (settings, the number of the worker) to a running world.
        encode: (discrete action or None to stand still, command or None, random generator) to the world's action.
        heavy: whether one running world is all that a machine should be asked for by default.
        health: the inventory's entry that falls when the player is hurt.
        commands: the actions that are commands, in a world where sub-agents give them.
        demonstrator: (world, random generator) to a function that returns the next scripted action.
    """

    name: str
    frame_shape: tuple[int, int, int]
    actions: tuple[str, ...]
    wander: tuple[int, ...]
    start: Callable[[WorldSettings, int], World]
    encode: Callable[[int | None, Command | None, np.random.Generator], Any]
    heavy: bool = False
    health: str | None = None
    mirrors: tuple[Mirror, ...] = ()
    commands: Mapping[int, Command] = field(default_factory=dict)
    demonstrator: Callable[[Any, np.random.Generator], Callable[[], int]] | None = None

    def commands_in(self, actions: Iterable[int]) -> list[tuple[int, Command]]:
        return [(step, self.commands[action]) for step, action in enumerate(actions) if action in self.commands]
