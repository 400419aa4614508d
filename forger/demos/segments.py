"""Cut a demonstration into segments per item, from its recorded inventory alone."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np

from forger.chains.chain import FLAT, Chain
from forger.chains.routes import steps_followed
from forger.chains.rules import Need, Rules
from forger.chains.sequences import gains
from forger.demos.trajectory import Trajectory


@dataclass(frozen=True)
class Segment:
    """Steps `start` to `end` - 1, which lead to row `end`.

    A `terminal` segment ends with its last gain or with the game. Any other was cut short, by an interrupt or a
    time limit, and its value is bootstrapped.
    """

    item: str
    start: int
    end: int
    terminal: bool


def cut_segments(demo: Trajectory, chain: Chain, rules: Rules, endless: bool = False) -> list[Segment]:
    """Each step belongs to the next gain that the chain wants, unless a need was being served.

    Where play is `endless`, as it is for a score, the chain wants every gain of its items.
    """
    if not chain:
        return [Segment(FLAT, 0, len(demo), demo.terminal)]
    # Later pieces override earlier ones. Where two needs overlap, the one listed first in the rules is being served.
    ranked = list(_work(demo, chain, rules, endless))
    for name, need in reversed(rules.needs.items()):
        ranked += _interrupts(demo.inventory, name, need)
    owner = np.full(len(demo), -1)
    for rank, piece in enumerate(ranked):
        owner[piece.start : piece.end] = rank
    edges = [0, *(np.flatnonzero(np.diff(owner)) + 1).tolist(), len(demo)]
    segments = []
    for start, end in pairwise(edges):
        if end > start and owner[start] >= 0:
            piece = ranked[owner[start]]
            terminal = (demo.terminal and end == len(demo)) or (piece.terminal and end == piece.end)
            segments.append(replace(piece, start=start, end=end, terminal=terminal))
    return segments


def _work(demo: Trajectory, chain: Chain, rules: Rules, endless: bool) -> Iterator[Segment]:
    """A run of gains ends a segment if the chain still wanted that item when the run began.

    Other gains happen on the way: the stone dug while looking for iron is part of looking for iron.
    """
    wanted: Counter[str] = Counter()
    for step in chain:
        wanted[step.item] += len(demo) if endless else step.count
    start = 0
    for item, run in groupby(gains(demo.inventory, wanted), key=lambda gain: gain[1]):
        steps = [step for step, _ in run]
        if wanted[item] > 0:
            wanted[item] -= int(np.diff(demo.inventory[item])[steps].sum())
            yield Segment(item, start, steps[-1] + 1, terminal=True)
            start = steps[-1] + 1
            if item == chain[-1].item and wanted[item] <= 0:
                return  # play past the goal shows nothing that the chain needs
    # A search that came to nothing still shows how to search.
    never_gained = (item for item in wanted if item in demo.inventory and not demo.inventory[item].any())
    followed = steps_followed(chain, demo.played(rules).sequence)
    if unfinished := chain[min(followed, len(chain) - 1)].item if endless else next(never_gained, None):
        yield Segment(unfinished, start, len(demo), terminal=False)


def _interrupts(inventory: Mapping[str, np.ndarray], name: str, need: Need) -> Iterator[Segment]:
    """From the level falling to `need.at` until the last gain that refills it."""
    levels = inventory.get(name, np.zeros(0))
    start = None
    for row, level in enumerate(levels.tolist()):
        if start is None and level <= need.at:
            start = row
        elif start is not None and level >= need.until:
            yield Segment(name, start, row, terminal=True)
            start = None
    if start is not None:
        yield Segment(name, start, len(levels) - 1, terminal=False)
