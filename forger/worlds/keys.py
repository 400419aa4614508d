"""The keys that a person plays with. They go by pygame's names, and `MOUSE` has those of the mouse."""

import string
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from forger.demos.controls import Controls, Move
from forger.demos.layout import Layout

MOUSE = ("mouse left", "mouse right", "mouse up", "mouse down", "left click", "right click")
_NUMBERED = string.digits + string.ascii_lowercase


@dataclass(frozen=True)
class KeyMap:
    """The move of each chord, where () is that of no key. A world in real time has a `speed`, in steps a second."""

    moves: Mapping[tuple[str, ...], Move]
    speed: float = 0.0

    @classmethod
    def of(cls, keys_of_each_action: Iterable[str], speed: float = 0.0) -> Self:
        """Each action has its keys between commas."""
        listed = enumerate(keys_of_each_action)
        return cls({(key,): action for action, keys in listed for key in keys.split(", ")}, speed)

    @classmethod
    def numbered(cls, layout: Layout, speed: float) -> Self:
        """A key for each action. Real controls have one for each button or choice, and for each end of an axis."""
        if not (controls := layout.controls):
            return cls.of(_NUMBERED[: len(layout.actions)])
        moves = zip(_NUMBERED[1:], _single_moves(controls), strict=False)
        return cls({(): tuple(controls.at_rest.tolist())} | {(key,): move for key, move in moves}, speed)

    @property
    def keys(self) -> set[str]:
        return {key for chord in self.moves for key in chord}

    def move(self, held: Sequence[str], controls: Controls | None) -> Move | None:
        """Of the keys in the order that they went down: the longest chord's, and of those the latest.

        Real controls can do several things at once, so the moves of separate chords add up.
        """
        down = [chord for chord in self.moves if chord and set(chord) <= set(held)]
        down = [chord for chord in down if not any(set(chord) < set(other) for other in down)]
        if not down:
            return None
        if not controls:
            return self.moves[max(down, key=lambda chord: (len(chord), max(map(held.index, chord))))]
        changes = np.array([self.moves[chord] for chord in down]) - controls.at_rest
        return tuple(np.clip(controls.at_rest + changes.sum(axis=0), *controls.bounds).tolist())

    def legend(self, name_of: Callable[[Move], str]) -> list[str]:
        """Chords of keys that each have a move of their own go without saying."""
        shown: dict[Move, list[str]] = {}
        for chord, move in self.moves.items():
            if len(chord) == 1 or not all((key,) in self.moves for key in chord):
                shown.setdefault(move, []).append("+".join(chord))
        return [f"{', '.join(chords)}: {name_of(move)}" for move, chords in shown.items()]


def _single_moves(controls: Controls) -> Iterator[Move]:
    rest = controls.at_rest.tolist()
    for column, (low, high) in enumerate(controls.reach.T.tolist()):
        for value in range(int(low), int(high) + 1) if controls.is_whole[column] else (low, high):
            if value != rest[column]:
                yield (*rest[:column], float(value), *rest[column + 1 :])
