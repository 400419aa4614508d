"""The stretches of the recordings that forging starts from: those in which one step of the chain is played."""

import math
from collections.abc import Iterator, Mapping
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from forger.agent.snapshot import Snapshot
from forger.algorithms.segments import decisions
from forger.chains.chain import items_of
from forger.config.training import UpdateSettings
from forger.demos.flaws import examples, paid_steps
from forger.demos.store import Demos
from forger.demos.trajectory import Trajectory
from forger.io import console
from forger.rollout.actor import Actor
from forger.rollout.playback import Playback
from forger.rollout.starts import Start
from forger.rollout.waypoints import Way
from forger.rollout.workers import Workers
from forger.worlds import world_kind
from forger.worlds.encoders import frames_of

_MOST_RECORDINGS, _MOST_STATES, _LEAST_SPACING = 32, 4000, 4
_SLACK = 150  # decisions, on top of twice what the recording took to its next waypoint


class Stretch(NamedTuple):
    """It took `frames`. Its `starts` and any `waypoints` are in the order played."""

    frames: int
    starts: list[Start]
    waypoints: list[np.ndarray]


class _Span(NamedTuple):
    """Of a recording, in which it plays one stage."""

    recording: int
    rows: range
    gains: int


class _Place(NamedTuple):
    """A row to start from, `back` frames before its stretch's end."""

    stage: int
    back: int
    stretch: Stretch
    is_marked: bool


def recorded_stretches(
    demos: Demos, snapshot: Snapshot, settings: UpdateSettings, workers: Workers[Actor], with_waypoints: bool = False
) -> dict[int, list[Stretch]]:
    """By stage, quickest first. Only the quicker half have starts, since the others are full of detours and deaths.

    Where gains are over half the discount's horizon apart, the quickest may have waypoints. It alone is then used.
    """
    kind, skip, spans = world_kind(snapshot.world), snapshot.world.frame_skip, _spans(demos, snapshot)
    stretches = {stage: [Stretch(len(span.rows), [], []) for span in own] for stage, own in spans.items()}
    if not kind.repeats:
        return stretches
    kept, wanted = list(examples(demos, settings, skip, kind.health)), dict[int, dict[int, _Place]]()
    spacing = max(_LEAST_SPACING, sum(len(span.rows) for own in spans.values() for span in own) // 2 // _MOST_STATES)
    for stage, own in spans.items():
        is_marked = with_waypoints and len(own[0].rows) / skip * (1 - settings.gamma) > own[0].gains / 2
        used = own[: 1 if is_marked else math.ceil(len(own) / 2)]
        for (number, rows, _), stretch in zip(used, stretches[stage], strict=False):
            for row in (row for row in rows[:: spacing * skip] if kept[number][row]):
                wanted.setdefault(number, {})[row] = _Place(stage, rows.stop - row, stretch, is_marked)

    for (_, back, stretch, is_marked), start, waypoint in _played_back(demos, wanted, workers):
        stretch.starts.append(start._replace(back=back))
        stretch.waypoints.extend([waypoint] * is_marked)
    seen = {number: enumerate(frames_of(demos[number], snapshot.inputs.start())) for number in wanted}
    for stage, ((number, rows, _), *_) in sorted(spans.items()):  # so that each recording is read once
        if stretches[stage][0].waypoints:
            frames = islice((frame for row, frame in seen[number] if row in rows), len(rows))
            with demos.reading():
                way = _without_detours(stretches[stage][0], frames, paid_steps(demos[number])[rows], spacing * skip)
            stretches[stage][0] = way
            for count, waypoint in enumerate(way.waypoints):
                # To keep up with a recording is then worth 1 at every step, as the subtask's end is.
                waypoint["potential"] = count * spacing * (1 - settings.gamma)
                waypoint["patience"] += _SLACK * skip
    return stretches


def _without_detours(stretch: Stretch, frames: Iterator[np.ndarray], is_paid: np.ndarray, spacing: int) -> Stretch:
    """Of a stretch with a waypoint for each start. One that shows no move only adds to the time of the one before."""
    by_row = {stretch.frames - start.back: (start, one) for start, one in zip(*stretch[1:], strict=True)}
    starts, way = list[Start](), Way()
    for row, frame in enumerate(frames):
        way.see(frame)
        while starts and starts[-1].waypoint >= len(way.waypoints):
            starts.pop()
        if row in by_row:
            start, waypoint = by_row[row]
            if waypoint["contrast"].any() or not way.waypoints:
                way.add(waypoint)
            way.waypoints[-1]["patience"] += 2 * spacing
            starts.append(start._replace(waypoint=len(way.waypoints) - 1))
        if is_paid[row]:
            way.settle()
    return Stretch(stretch.frames, starts, way.waypoints)


def _spans(demos: Demos, snapshot: Snapshot) -> dict[int, list[_Span]]:
    """By stage, quickest first, of the recordings that can be played back."""
    spans = dict[int, list[_Span]]()
    replayable = [number for number, demo in enumerate(demos) if demo.tape or demo.seed is not None]
    for number in replayable[:_MOST_RECORDINGS]:
        for stage, rows in _stages_played(demo := demos[number], snapshot):
            levels = demo.inventory.get(snapshot.chain[stage].item, np.zeros(0))[rows.start : rows.stop + 1]
            spans.setdefault(stage, []).append(_Span(number, rows, int((np.diff(levels) > 0).sum())))
    return {stage: sorted(own, key=lambda span: len(span.rows)) for stage, own in spans.items()}


def _played_back(
    demos: Demos, wanted: Mapping[int, Mapping[int, _Place]], workers: Workers[Actor]
) -> Iterator[tuple[_Place, Start, np.ndarray]]:
    """`wanted` is by recording and row. Each place comes with its start and the waypoint that it would make."""
    recordings = []
    for number, places in wanted.items():
        demo, marked = demos[number], {row for row, place in places.items() if place.is_marked}
        recordings.append(Playback(demo.seed, demo.actions, demo.tape, set(places), demo.exact_actions, marked))
    replays = workers.map(Actor.play_back, recordings, if_lost=lambda _: [])
    with console.progress("Replaying the recordings", len(recordings)) as advance:
        for places, found in zip(wanted.values(), replays, strict=True):
            for row, (start, waypoint) in zip(sorted(places), found, strict=False):
                if start.stage != places[row].stage:  # the world doesn't repeat itself
                    break
                yield places[row], start, waypoint
            advance()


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
