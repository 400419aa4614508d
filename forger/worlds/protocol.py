"""What forger needs of a world."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from forger.chains.chain import Command
from forger.demos.action_table import ActionTable
from forger.demos.controls import Move
from forger.demos.layout import Layout
from forger.demos.values import as_whole
from forger.errors import ForgerError, unknown
from forger.step import Step
from forger.worlds.keys import KeyMap

Script = Callable[[Step, Any], Move]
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
    """The `layout` and the symmetries of an encoder's frames. `start` makes one for a new episode.

    An export's player must install the `packages` that it reads.
    """

    layout: Layout
    start: Callable[[], Encoder]
    mirrors: tuple[Symmetry, ...] = ()
    packages: tuple[str, ...] = ()


class Trial(NamedTuple):
    """A quick check of a game: to make `goal` from `holding`, which `start` then takes as a keyword.

    `first_frame` is a picture of how seed 0 should begin.
    """

    holding: Mapping[str, int]
    goal: str
    first_frame: Path | None = None


class Taping(NamedTuple):
    """For a world whose play doesn't repeat from its seed once it was rewound.

    `note` takes what it needs from the world at each row, and `tape` makes a trajectory's from the actions and those.
    """

    note: Callable[[Any], Any]
    tape: Callable[[np.ndarray, Sequence[Any]], Mapping[str, np.ndarray]]


@dataclass(frozen=True)
class WorldKind:
    """What is known of a world without starting it.

    Attributes:
        layout: what an observation holds, and the names of a sub-agent's discrete actions.
        wander: the actions that are harmless at random, to get unstuck.
        start: (settings, the number of the worker) to a running world.
        encode: (move or None to stand still, command or None, random generator) to the world's action.
        heavy: whether it is slow, and a worker runs just one.
        games_a_machine: of a heavy one, how many a machine is asked for by default, at two a core at most.
        manoeuvres: the moves to try in turn while a station can't be placed or used.
        rewindable: tells whether it is `Rewindable`.
        repeats: whether a recording's seed and actions play it again.
        forging_steps: the default budget of forging, if one has been measured for it.
        health: the inventory's entry that falls when the player is hurt.
        vitals: the entries that run down with time, and cost health once they are empty.
        encoders: each version of the world's own encoder. Weights play with the one that they were trained on.
        commands: the actions that are commands, in a world where sub-agents give them.
        first_action: the number that the world has for its first discrete action.
        table: what an agent's actions stand for, in a world with real controls.
        keys: gives a running world's, where a person can play.
        demonstrator: (world, random generator) to a script, which is told each frame and the action before it.
        chains: where the controller gives the commands, the ready-made chain that is recorded in each `world.id`.
        gatherer: a demonstrator for such a world. Its script is told each item to gather, in place of the frame.
        start_drawn: starts it so that it draws pictures for people, if it can.
        version: from its settings, that of the program that plays it, where that isn't a Python package.
        reward_threshold: gives the reward at which the world counts an episode as solved.
    """

    name: str
    layout: Layout
    wander: tuple[int, ...]
    start: Callable[..., World]
    encode: Callable[[Any, Command | None, np.random.Generator], Any]
    heavy: bool = False
    games_a_machine: int = 1
    manoeuvres: tuple[int, ...] = ()
    rewindable: Callable[[], bool] = lambda: False
    repeats: bool = True
    forging_steps: int | None = None
    health: str | None = None
    vitals: tuple[str, ...] = ()
    mirrors: tuple[Mirror, ...] = ()
    encoders: Mapping[int, EncoderKind] = field(default_factory=dict)
    commands: Mapping[int, Command] = field(default_factory=dict)
    first_action: int = 0
    table: ActionTable | None = None
    keys: Callable[[Any], KeyMap] | None = None
    taping: Taping | None = None
    demonstrator: Callable[[Any, np.random.Generator], Script] | None = None
    chains: Mapping[str, str] = field(default_factory=dict)
    gatherer: Callable[[Any, np.random.Generator], Callable[[str, int | None], int]] | None = None
    trial: Trial | None = None
    start_drawn: Callable[[], Any] | None = None
    version: Callable[[Any], str | None] = lambda _: None
    reward_threshold: Callable[[], float | None] = lambda: None

    @property
    def frame_shape(self) -> tuple[int, ...]:
        return self.layout.frame_shape

    @property
    def actions(self) -> tuple[str, ...]:
        return self.layout.actions

    def exact(self, move: Move) -> Move:
        """As a store has it: a table's row is its numbers, and with no table yet, 0 is the controls at rest."""
        if isinstance(move, tuple) or not (controls := self.layout.controls):
            return move
        return tuple((self.table.rows[move] if self.table else controls.at_rest).tolist())

    def row_of(self, move: Move) -> Move:
        """As an agent has it."""
        return int(self.table.nearest(np.array([move]))[0]) if self.table else move

    def move_of(self, action: Any) -> Move:
        """Of the world's own action. A discrete one may go by its name."""
        if controls := self.layout.controls:
            return tuple(controls.pack(action).tolist())
        if not isinstance(action, str):
            first, last = self.first_action, self.first_action + len(self.actions) - 1
            return int(as_whole(action, "an action", (), first, last)) - first
        if action not in self.actions:
            raise unknown("action", action, self.actions)
        return self.actions.index(action)

    def name_of(self, move: Any) -> str:
        return self.layout.controls.name_of(move) if self.layout.controls else self.actions[move]

    def random_move(self, rng: np.random.Generator) -> Move:
        controls = None if self.table else self.layout.controls
        return controls.random_move(rng) if controls else int(rng.integers(len(self.actions)))

    def action_for(self, command: Command | None, otherwise: int | None = None) -> int | None:
        """The action that is that command, in a world where one is."""
        return next((action for action, own in self.commands.items() if own == command), otherwise)

    def commands_in(self, actions: Iterable[int]) -> list[tuple[int, Command]]:
        return [(step, self.commands[action]) for step, action in enumerate(actions) if action in self.commands]
