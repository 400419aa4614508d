"""A chain: the subtasks that lead to a goal, in order."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

PLACE, EQUIP = "place", "equip"
FLAT = "reward"  # the one sub-agent of a world with no inventory, whose chain is empty


class Command(NamedTuple):
    verb: str
    target: str

    def __str__(self) -> str:
        return f"{self.verb} {self.target}"


@dataclass(frozen=True)
class Subtask:
    """Hold `count` of `item`. The count is an inventory level, not an amount to gain."""

    item: str
    count: int
    commands: tuple[Command, ...] = ()

    def __str__(self) -> str:
        return f"{self.item}:{self.count}"


Chain = tuple[Subtask, ...]


def items_of(chain: Iterable[Subtask]) -> list[str]:
    """The chain's items, once each, in order of first appearance."""
    return list(dict.fromkeys(step.item for step in chain))
