"""The stretches of the recordings that forging starts from: those in which one step of the chain is played."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from forger.agent.snapshot import Snapshot
from forger.algorithms.segments import decisions
from forger.chains.chain import items_of
from forger.config.training import UpdateSettings
from forger.demos.flaws import examples
from forger.demos.store import Demos
from forger.demos.trajectory import Trajectory
from forger.io import console
from forger.rollout.actor import Actor
from forger.rollout.playback import Playback
from forger.rollout.starts import Start
from forger.rollout.workers import Workers
from forger.worlds import world_kind

_MOST_RECORDINGS, _MOST_STATES, _LEAST_SPACING = 32, 4000, 4


class Stretch(NamedTuple):
    """It took `frames`. Its `starts` are in the order played."""

    frames: int
    starts: list[Start]


def recorded_stretches(
    demos: Demos, snapshot: Snapshot, settings: UpdateSettings, workers: Workers[Actor]
) -> dict[int, list[Stretch]]:
    """By stage. Only the quicker half of a stage's have starts, since the others are full of detours and deaths."""
    world, kind, spans = snapshot.world, world_kind(snapshot.world), dict[int, list[tuple[int, range]]]()
    kept = list(examples(demos, settings, world.frame_skip, kind.health))
    replayable = [number for number, demo in enumerate(demos) if demo.tape or demo.seed is not None][:_MOST_RECORDINGS]
    for number in replayable:
        for stage, rows in _stages_played(demos[number], snapshot):
            spans.setdefault(stage, []).append((number, rows))
    stretches, wanted = (
        dict[int, list[Stretch]](),
        {number: dict[int, tuple[int, int, Stretch]]() for number in replayable},
    )
    spacing = max(_LEAST_SPACING, sum(len(rows) for own in spans.values() for _, rows in own) // 2 // _MOST_STATES)
    for stage, own in spans.items():
        for rank, (number, rows) in enumerate(sorted(own, key=lambda span: len(span[1]))):
            stretches.setdefault(stage, []).append(stretch := Stretch(len(rows), []))
            chosen = (row for row in rows[:: spacing * world.frame_skip] if kept[number][row] and 2 * rank < len(own))
            wanted[number] |= {row: (stage, rows.stop - row, stretch) for row in chosen}

    wanted = {number: dict(sorted(rows.items())) for number, rows in wanted.items() if rows and kind.repeats}
    chosen_rows = ((demos[number], set(rows)) for number, rows in wanted.items())
    recordings = [Playback(demo.seed, demo.actions, demo.tape, rows, demo.exact_actions) for demo, rows in chosen_rows]
    replays = workers.map(Actor.play_back, recordings, if_lost=lambda _: [])
    with console.progress("Replaying the recordings", len(recordings)) as advance:
        for places, starts in zip(wanted.values(), replays, strict=True):
            for (stage, back, stretch), start in zip(places.values(), starts, strict=False):
                if start.stage != stage:  # the world doesn't repeat itself
                    break
                stretch.starts.append(start._replace(back=back))
            advance()
    return stretches


def _stages_played(demo: Trajectory, snapshot: Snapshot) -> Iterator[tuple[int, range]]:
    """Each stage that it passes on the chain's own route, and its rows in it.

    With no rules, an item may stand for several places. So the last stage before the routes part is left out too.
    """
    chain, rules, on_route = snapshot.chain, snapshot.rules, len(snapshot.chain)
    if not rules.known:
        gained = (step.item for step in demo.played(rules).sequence if step.item in items_of(chain))
        pairs = enumerate(zip((item for item, _ in groupby(gained)), chain, strict=False))
        on_route = next((number - 1 for number, (item, step) in pairs if item != step.item), on_route)
    passed = [
        decision.passed if decision else len(chain) for decision, _ in decisions(demo, chain, rules, snapshot.world)
    ]
    firsts = np.searchsorted(np.maximum.accumulate(passed), np.arange(len(chain) + 1)).tolist()
    for stage in range(min(on_route, max(passed))):
        if rows := range(firsts[stage], firsts[stage + 1]):
            yield stage, rows
