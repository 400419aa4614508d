"""What forger needs of a world."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from forger.chains.chain import Command
from forger.config.sections import WorldSettings
from forger.demos.layout import Layout
from forger.errors import ForgerError
from forger.step import Step

Script = Callable[[Step, int | None], int]
# Of one episode: (a frame, the inventory, the action that led to them) to the frame that the network takes.
Encoder = Callable[[np.ndarray, Mapping[str, int], int | None], np.ndarray]


class WorldLostError(Exception):
    """The game went away in mid-episode. The episode is void, and the next reset starts afresh."""


class DemonstratorError(ForgerError):
    """The demonstrator failed, and not the world."""


class World(Protocol):
    def reset(self, seed: int) -> Step: ...

    def step(self, action: Any) -> Step:
        """Play one frame with the world's own kind of action."""

    def close(self) -> None: ...


class Rewindable(World, Protocol):
    """A world that can go back to an earlier moment, which lets forging try a subtask again."""

    def save(self) -> Any: ...

    def restore(self, saved: Any) -> None: ...


class Symmetry(Protocol):
    @property
    def swap(self) -> tuple[str, str]:
        """The two actions that change places."""

    def flip(self, states: np.ndarray, rows: np.ndarray) -> None: ...


@dataclass(frozen=True)
class Mirror:
    """A symmetry: an image flipped along `axis`, and two actions swapped.

    Only its top left `rows` by `columns` is, if those are given. `part` names the image, where there are several.
    `within` has its bytes and its sides, in a frame that holds more than the image.
    """

    axis: int
    rows: int | None
    columns: int | None
    swap: tuple[str, str]
    part: str | None = None
    within: tuple[slice, tuple[int, ...]] | None = None

    def flip(self, states: np.ndarray, rows: np.ndarray) -> None:
        area = pixels_of(states, self.within)[:, : self.rows, : self.columns]
        area[rows] = np.flip(area[rows], self.axis + 1)


def pixels_of(states: np.ndarray, within: tuple[slice, tuple[int, ...]] | None) -> np.ndarray:
    """A view of an image in each state, by whole pixels, which copy several times faster than bytes."""
    if within:
        span, sides = within
        image = states[:, 0, span] if states.shape[1] == 1 else states
        states = image.reshape(len(states), *sides, math.prod(image.shape[1:]) // math.prod(sides))
    return states.view(np.dtype((np.void, states.shape[-1])))


@dataclass(frozen=True)
class EncoderKind:
    """The `layout` and the symmetries of an encoder's frames. `start` makes one for a new episode."""

    layout: Layout
    start: Callable[[], Encoder]
    mirrors: tuple[Symmetry, ...] = ()


@dataclass(frozen=True)
class WorldKind:
    """What is known of a world without starting it.

    Attributes:
        layout: what an observation holds, and the names of a sub-agent's discrete actions.
        wander: the actions that are harmless at random, to get unstuck.
        start: (settings, the number of the worker) to a running world.
        encode: (discrete action or None to stand still, command or None, random generator) to the world's action.
        heavy: whether one running world is all that a machine should be asked for by default.
        rewindable: whether it is `Rewindable`.
        forging_steps: the default budget of forging, if one has been measured for it.
        health: the inventory's entry that falls when the player is hurt.
        vitals: the entries that run down with time, and cost health once they are empty.
        encoders: each version of the world's own encoder. Weights play with the one that they were trained on.
        commands: the actions that are commands, in a world where sub-agents give them.
        keys: the action of each key, by pygame's names, where a person can play.
        demonstrator: (world, random generator) to a script, which is told each frame and the action before it.
    """

    name: str
    layout: Layout
    wander: tuple[int, ...]
    start: Callable[[WorldSettings, int], World]
    encode: Callable[[int | None, Command | None, np.random.Generator], Any]
    heavy: bool = False
    rewindable: bool = False
    forging_steps: int | None = None
    health: str | None = None
    vitals: tuple[str, ...] = ()
    mirrors: tuple[Mirror, ...] = ()
    encoders: Mapping[int, EncoderKind] = field(default_factory=dict)
    commands: Mapping[int, Command] = field(default_factory=dict)
    keys: Mapping[str, int] = field(default_factory=dict)
    demonstrator: Callable[[Any, np.random.Generator], Script] | None = None

    @property
    def frame_shape(self) -> tuple[int, ...]:
        return self.layout.frame_shape

    @property
    def actions(self) -> tuple[str, ...]:
        return self.layout.actions

    def commands_in(self, actions: Iterable[int]) -> list[tuple[int, Command]]:
        return [(step, self.commands[action]) for step, action in enumerate(actions) if action in self.commands]
