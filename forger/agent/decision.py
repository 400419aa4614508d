"""What a controller decides on each frame."""

from collections.abc import Mapping
from typing import NamedTuple

from forger.chains.chain import Command, Subtask


class Decision(NamedTuple):
    """`fresh` marks the first frame of an attempt. If it `interrupts`, the attempt before was given up, or can wait.

    `wander` asks for random moves. `manoeuvre` is a move that looks for room for a station, or for one that was placed.
    `passed` counts the chain's steps that are behind it.
    """

    subtask: Subtask
    command: Command | None = None
    fresh: bool = False
    wander: bool = False
    manoeuvre: int | None = None
    passed: int = 0
    interrupts: bool = False


def is_paused(subtask: Subtask, held: Mapping[str, int], after: Decision | None, is_cut: bool, is_over: bool) -> bool:
    """Whether an option rollout that stops here has only been cut short, so that its last state has a value."""
    return (is_cut or bool(after and after.interrupts)) and not is_over and held.get(subtask.item, 0) < subtask.count
