"""A sketch: what a player remembers of a world of tiles, drawn around it with the way that it faces at the top."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

AHEAD, RIGHT, BEHIND, LEFT = range(4)
FULL = 255


class Memory(Protocol):
    def see(self, image: np.ndarray, inventory: Mapping[str, int], last_action: int | None) -> np.ndarray:
        """Take in an episode's next frame, and return the sketch."""


class Parts(NamedTuple):
    """A sketch's bytes by meaning. Directions run clockwise."""

    tiles: Any  # [side, side], the kind of each
    trail: Any  # [side, side], the steps spent on each
    bearings: Any  # [landmarks, 4], how much of each lies ahead, right, behind and left; the most is FULL
    levels: Any  # [levels], from 0 to FULL: the inventory, the hour, how near each landmark is
    facing: Any  # [4], 1 at the way that the player faces on the screen, from up


@dataclass(frozen=True)
class SketchKind:
    """`moves` are the actions that go up, right, down and left on the screen. `start` makes a blank memory.

    `version` goes up when a byte changes its meaning, which weights trained before would misread.
    """

    version: int
    side: int
    kinds: int
    landmarks: int
    levels: int
    moves: tuple[str, ...]
    start: Callable[[], Memory]

    @cached_property
    def spans(self) -> Parts:
        ends = np.cumsum([0, self.side**2, self.side**2, 4 * self.landmarks, self.levels, 4]).tolist()
        return Parts(*map(slice, ends, ends[1:]))

    @property
    def shape(self) -> tuple[int, int, int]:
        return 1, 1, self.spans.facing.stop

    def parts(self, sketch: np.ndarray) -> Parts:
        """Views into one sketch."""
        tiles, trail, bearings, levels, facing = (sketch[0, 0, span] for span in self.spans)
        return Parts(
            tiles.reshape(self.side, -1), trail.reshape(self.side, -1), bearings.reshape(-1, 4), levels, facing
        )

    def flip(self, sketches: np.ndarray, rows: np.ndarray) -> None:
        """Make those rows the sketches of a world with left and right exchanged."""
        sketches[rows] = sketches[rows][..., self._flipped]

    @property
    def swap(self) -> tuple[str, str]:
        return self.moves[LEFT], self.moves[RIGHT]

    @cached_property
    def _flipped(self) -> np.ndarray:
        own, ways = self.parts(np.arange(self.shape[-1]).reshape(self.shape)), [AHEAD, LEFT, BEHIND, RIGHT]
        parts = own.tiles[:, ::-1], own.trail[:, ::-1], own.bearings[:, ways], own.levels, own.facing[ways]
        return np.concatenate(parts, axis=None)
