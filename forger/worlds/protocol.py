"""What forger needs of a world."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from forger.chains.chain import Command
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
    """A world that can go back to an earlier moment, which lets forging begin anywhere."""

    def save(self) -> Any: ...

    def restore(self, saved: Any) -> None: ...


@runtime_checkable
class Lazy(Protocol):
    """A world that draws only when asked. The image of a step is then the last that it drew."""

    def look(self) -> np.ndarray: ...


class Symmetry(Protocol):
    @property
    def swap(self) -> tuple[str, ...]:
        """Actions that change places: the first with the second, the third with the fourth."""

    def flip(self, states: np.ndarray, rows: np.ndarray) -> None: ...


@dataclass(frozen=True)
class Mirror:
    """A symmetry: an image flipped along `axis`, and pairs of actions swapped.

    Only its top left `rows` by `columns` is, if those are given. `part` names the image, where there are several.
    `within` has its bytes and its sides, in a frame that holds more than the image.
    """

    axis: int
    rows: int | None
    columns: int | None
    swap: tuple[str, ...]
    part: str | None = None
    within: tuple[slice, tuple[int, ...]] | None = None

    def flip(self, states: np.ndarray, rows: np.ndarray) -> None:
        from forger.worlds.flipping import flip  # imports numba, which takes a second

        area = pixels_of(states, self.within)[:, : self.rows, : self.columns, 0]
        starts = area.ctypes.data - states.ctypes.data + rows * area.strides[0]
        flip(states.reshape(-1, copy=False), starts, area.strides[1], area.shape[1:], self.axis, (0,) * area.itemsize)


def pixels_of(states: np.ndarray, within: tuple[slice, tuple[int, ...]] | None) -> np.ndarray:
    """A view of an image in each state, by whole pixels, which copy several times faster than bytes."""
    if within:
        span, sides = within
        image = states[:, 0, span] if states.shape[1] == 1 else states
        states = image.reshape(len(states), *sides, math.prod(image.shape[1:]) // math.prod(sides), copy=False)
    return states.view(np.dtype((np.void, states.shape[-1])))


@dataclass(frozen=True)
class EncoderKind:
    """The `layout` and the symmetries of an encoder's frames. `start` makes one for a new episode."""

    layout: Layout
    start: Callable[[], Encoder]
    mirrors: tuple[Symmetry, ...] = ()


class Trial(NamedTuple):
    """A quick check of a game: to make `goal` from `holding`, which `start` then takes as a keyword."""

    holding: Mapping[str, int]
    goal: str


class Gatherer(NamedTuple):
    """A demonstrator that takes the sub-agents' place, where the controller gives the commands.

    `start` makes a script from (world, random generator), which is told each item to gather and the move before.
    `chains` names the ready-made chain that it plays for each `world.id`.
    """

    start: Callable[[Any, np.random.Generator], Callable[[str, int | None], int]]
    chains: Mapping[str | None, str]


@dataclass(frozen=True)
class WorldKind:
    """What is known of a world without starting it.

    Attributes:
        layout: what an observation holds, and the names of a sub-agent's discrete actions.
        wander: the actions that are harmless at random, to get unstuck.
        start: (settings, the number of the worker) to a running world.
        encode: (discrete action or None to stand still, command or None, random generator) to the world's action.
        heavy: whether it is slow, and a worker runs just one.
        games_a_machine: of a heavy one, how many a machine is asked for by default, if it has as many cores.
        manoeuvres: the moves to try in turn while a station can't be placed or used.
        rewindable: tells whether it is `Rewindable`.
        forging_steps: the default budget of forging, if one has been measured for it.
        health: the inventory's entry that falls when the player is hurt.
        vitals: the entries that run down with time, and cost health once they are empty.
        encoders: each version of the world's own encoder. Weights play with the one that they were trained on.
        commands: the actions that are commands, in a world where sub-agents give them.
        keys: the action of each key, by pygame's names, where a person can play.
        demonstrator: (world, random generator) to a script, which is told each frame and the action before it.
        render: (an episode's seed, its actions, some of its frames by number) to pictures of those for people to see.
        reward_threshold: gives the reward at which the world counts an episode as solved.
    """

    name: str
    layout: Layout
    wander: tuple[int, ...]
    start: Callable[..., World]
    encode: Callable[[int | None, Command | None, np.random.Generator], Any]
    heavy: bool = False
    games_a_machine: int = 1
    manoeuvres: tuple[int, ...] = ()
    rewindable: Callable[[], bool] = lambda: False
    forging_steps: int | None = None
    health: str | None = None
    vitals: tuple[str, ...] = ()
    mirrors: tuple[Mirror, ...] = ()
    encoders: Mapping[int, EncoderKind] = field(default_factory=dict)
    commands: Mapping[int, Command] = field(default_factory=dict)
    keys: Mapping[str, int] = field(default_factory=dict)
    demonstrator: Callable[[Any, np.random.Generator], Script] | None = None
    gatherer: Gatherer | None = None
    trial: Trial | None = None
    render: Callable[[int, Sequence[int], Mapping[int, np.ndarray]], Mapping[int, np.ndarray] | None] | None = None
    reward_threshold: Callable[[], float | None] = lambda: None

    @property
    def frame_shape(self) -> tuple[int, ...]:
        return self.layout.frame_shape

    @property
    def actions(self) -> tuple[str, ...]:
        return self.layout.actions

    def action_for(self, command: Command | None, otherwise: int | None = None) -> int | None:
        """The action that is that command, in a world where one is."""
        return next((action for action, own in self.commands.items() if own == command), otherwise)

    def commands_in(self, actions: Iterable[int]) -> list[tuple[int, Command]]:
        return [(step, self.commands[action]) for step, action in enumerate(actions) if action in self.commands]
