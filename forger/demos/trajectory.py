"""One recorded episode."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from forger.chains.chain import Command
from forger.chains.routes import Played
from forger.chains.rules import Rules
from forger.chains.sequences import sequence_of
from forger.demos.layout import Layout
from forger.errors import ForgerError

MAX_ITEMS = 2000
SCRIPTED = "scripted"
OPTIONAL_ROWS = {"ignored": 0, "lives": 1, "taught": 0, "labels": 0}  # how many each has beyond T


@dataclass(frozen=True)
class Trajectory:
    """T steps of play. Action t was taken on seeing row t, and its result shows in row t + 1.

    Attributes:
        images: T + 1 uint8 frames. From a store this is an `h5py.Dataset`, read as it is sliced.
        inventory: T + 1 counts for each item.
        actions, rewards: T rows. Rewards are the game's own. Actions index the world's action names, or are rows of
            numbers with real controls. An agent reads those as its table's, and `exact_actions` then has the numbers.
        commands: (step, command) for each craft, place, equip or the like.
        terminal: whether the game ended at the last step. A time limit doesn't count.
        ignored: T flags, or None. A flagged step is no example to learn from: injected noise, or time in a menu.
        source: who played, such as "scripted".
        seed: the world's seed, where it is known.
        layout: in a world of the user's own, how `observations` are packed into `images`.
        lives: T + 1 counts, in a game that has them. They are for training, and no agent sees them.
        tape: the arrays that its world needs to play it back, and so to restore any of its steps.
        taught: T flags, where an agent played. Only flagged steps are imitated: a teacher took or labelled them.
        labels: T actions that the teacher would have taken, where it didn't take the controls.
        game_version: that of the program that it was recorded in, where the world has one.
    """

    name: str
    images: Any
    inventory: Mapping[str, np.ndarray]
    actions: np.ndarray
    rewards: np.ndarray
    commands: Sequence[tuple[int, Command]] = ()
    terminal: bool = False
    ignored: np.ndarray | None = None
    source: str = ""
    seed: int | None = None
    layout: Layout | None = None
    lives: np.ndarray | None = None
    tape: Mapping[str, np.ndarray] = field(default_factory=dict)
    taught: np.ndarray | None = None
    labels: np.ndarray | None = None
    exact_actions: np.ndarray | None = None
    game_version: str | None = None

    def __post_init__(self) -> None:
        # HDF5 takes no NUL, nor the stand-ins for the bytes of a file name that isn't UTF-8.
        object.__setattr__(self, "name", _storable(self.name))
        if len(self.inventory) > MAX_ITEMS or any(item != _storable(item) for item in self.inventory):
            raise ForgerError(f"{self.name}: an inventory has up to {MAX_ITEMS:,} items, with names of plain text.")
        for item, counts in self.inventory.items():
            if len(counts) and not -(2**31) <= np.min(counts) <= np.max(counts) < 2**31:
                raise ForgerError(f"{self.name}: the counts of {item} don't fit in 32 bits. Scale them down.")
        expected = {"images": len(self) + 1, "rewards": len(self)}
        found = {"images": len(self.images), "rewards": len(self.rewards)}
        for item, counts in self.inventory.items():
            expected[item], found[item] = len(self) + 1, len(counts)
        for key, more in OPTIONAL_ROWS.items():
            if (column := getattr(self, key)) is not None:
                expected[key], found[key] = len(self) + more, len(column)
        for key, rows in found.items():
            if rows != expected[key]:
                raise ForgerError(f"{self.name}: {len(self)} actions need {expected[key]} rows of {key}, not {rows}.")

    @property
    def observations(self) -> Any:
        """T + 1 rows as the world gave them: an array, or a dict of arrays by dotted key. This reads them all."""
        return self.layout.observation_of(self.images[:]) if self.layout else self.images[:]

    @property
    def imitated(self) -> np.ndarray:
        """The teacher's action at each step, or -1."""
        actions = self.actions if self.labels is None else self.labels
        return actions if self.taught is None else np.where(self.taught, actions, -1)

    def between(self, start: int, stop: int) -> "Trajectory":
        """Those steps alone. With its opening gone, it can't be played back."""
        optional = ((key, getattr(self, key), more) for key, more in OPTIONAL_ROWS.items())
        return replace(
            self,
            images=self.images[start : stop + 1],
            inventory={item: counts[start : stop + 1] for item, counts in self.inventory.items()},
            actions=self.actions[start:stop],
            rewards=self.rewards[start:stop],
            commands=[(step - start, command) for step, command in self.commands if start <= step < stop],
            terminal=self.terminal and stop >= len(self),
            seed=None if start else self.seed,
            tape={} if start else self.tape,
            **{key: column[start : stop + more] for key, column, more in optional if column is not None},
        )

    def played(self, rules: Rules) -> Played:
        start = {item: int(counts[0]) for item, counts in self.inventory.items()}
        return Played(
            sequence_of(self.inventory, self.commands if rules.known else (), rules), start, float(self.rewards.sum())
        )

    def __len__(self) -> int:
        return len(self.actions)


def columns_of(inventories: Sequence[Mapping[str, int]]) -> dict[str, np.ndarray]:
    """Each item's count in each of `inventories`."""
    return {item: np.array([held.get(item, 0) for held in inventories]) for item in sorted(set().union(*inventories))}


def _storable(name: str) -> str:
    return name.encode(errors="backslashreplace").decode().replace("\0", "")
