"""The map encoder's frame, a sketch: the map around the player, with the way that it faces at the top."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from forger.worlds.crafter.encoder import legend

AHEAD, RIGHT, BEHIND, LEFT = range(4)
FULL = 255


class Parts(NamedTuple):
    """A sketch's bytes by meaning. Directions run clockwise."""

    tiles: Any  # [side, side], the kind of each
    trail: Any  # [side, side], the steps spent on each
    bearings: Any  # [landmarks, 4], how much of each lies ahead, right, behind and left; the most is FULL
    levels: Any  # [levels], from 0 to FULL: the inventory, the hour, how near each landmark is
    facing: Any  # [4], 1 at the way that the player faces on the screen, from up


@dataclass(frozen=True)
class SketchLayout:
    """`moves` are the actions that go up, right, down and left on the screen."""

    side: int
    kinds: int
    landmarks: int
    levels: int
    moves: tuple[str, ...]

    @cached_property
    def spans(self) -> Parts:
        ends = np.cumsum([0, self.side**2, self.side**2, 4 * self.landmarks, self.levels, 4]).tolist()
        return Parts(*map(slice, ends, ends[1:]))

    @property
    def shape(self) -> tuple[int, int, int]:
        return 1, 1, self.spans.facing.stop

    def parts(self, sketch: np.ndarray) -> Parts:
        """Views into one sketch."""
        tiles, trail, bearings, levels, facing = map(sketch[0, 0].__getitem__, self.spans)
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


SKETCH = SketchLayout(legend.SIDE, len(legend.KINDS), len(legend.LANDMARKS), len(legend.LEVELS), legend.MOVES)
