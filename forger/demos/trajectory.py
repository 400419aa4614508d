"""One recorded episode."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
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


@dataclass(frozen=True)
class Trajectory:
    """T steps of play. Action t was taken on seeing row t, and its result shows in row t + 1.

    Attributes:
        images: T + 1 uint8 frames. From a store this is an `h5py.Dataset`, read as it is sliced.
        inventory: T + 1 counts for each item.
        actions, rewards: T rows. Actions index the world's action names; rewards are the game's own.
        commands: (step, command) for each craft, place, equip or the like.
        terminal: whether the game ended at the last step. A time limit doesn't count.
        ignored: T flags, or None. A flagged step is no example to learn from: injected noise, or time in a menu.
        source: who played, such as "scripted".
        seed: the world's seed, where it is known.
        layout: in a world of the user's own, how `observations` are packed into `images`.
        lives: T + 1 counts, in a game that has them. They are for training, and no agent sees them.
        tape: the arrays that its world needs to play it back, and so to restore any of its steps.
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
        if self.lives is not None:
            expected["lives"], found["lives"] = len(self) + 1, len(self.lives)
        for key, rows in found.items():
            if rows != expected[key]:
                raise ForgerError(f"{self.name}: {len(self)} actions need {expected[key]} rows of {key}, not {rows}.")

    @property
    def observations(self) -> Any:
        """T + 1 rows as the world gave them: an array, or a dict of arrays by dotted key. This reads them all."""
        return self.layout.observation_of(self.images[:]) if self.layout else self.images[:]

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
