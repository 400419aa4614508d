"""One recorded episode."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from forger.chains.chain import Command
from forger.demos.layout import Layout
from forger.errors import ForgerError


@dataclass(frozen=True)
class Trajectory:
    """T steps of play. Action t was taken on seeing row t, and its result shows in row t + 1.

    Attributes:
        images: T + 1 uint8 frames. From a store this is an `h5py.Dataset`, read as it is sliced.
        inventory: T + 1 counts for each item.
        actions, rewards: T rows. Actions index the world's action names; rewards are the game's own.
        commands: (step, command) for each craft, place, equip or the like.
        terminal: whether the game ended at the last step. A time limit doesn't count.
        ignored: T flags, or None. A flagged step is no example to learn from: a stumble, or time in a menu.
        source: who played, such as "scripted".
        seed: the world's seed, where it is known.
        layout: in a world of the user's own, how `observations` are packed into `images`.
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

    def __post_init__(self) -> None:
        expected = {"images": len(self) + 1, "rewards": len(self)}
        found = {"images": len(self.images), "rewards": len(self.rewards)}
        for item, counts in self.inventory.items():
            expected[item], found[item] = len(self) + 1, len(counts)
        for key, rows in found.items():
            if rows != expected[key]:
                raise ForgerError(f"{self.name}: {len(self)} actions need {expected[key]} rows of {key}, not {rows}.")

    @property
    def observations(self) -> Any:
        """T + 1 rows as the world gave them: an array, or a dict of arrays by dotted key. This reads them all."""
        parts = self.layout.unpack(self.images[:]) if self.layout else {"observation": self.images[:]}
        return parts if self.layout and self.layout.parts[0].keys else parts["observation"]

    def __len__(self) -> int:
        return len(self.actions)
