"""What a controller decides on each frame."""

from typing import NamedTuple

from forger.chains.chain import Command, Subtask


class Decision(NamedTuple):
    """`fresh` marks the first frame of an attempt. `wander` asks for random moves, after one was given up.

    `manoeuvre` is a move that looks for room for a station, or for one that was placed.
    `passed` counts the chain's steps that are behind it.
    """

    subtask: Subtask
    command: Command | None = None
    fresh: bool = False
    wander: bool = False
    manoeuvre: int | None = None
    passed: int = 0
