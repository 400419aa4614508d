"""Play a demonstration back in its world, and save states of it to start from."""

from collections.abc import Collection, Iterator, Mapping
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from forger.agent.policy import PolicyState
from forger.agent.snapshot import Snapshot
from forger.demos.flaws import NOOP
from forger.rollout.episode import Episode, Observer, play
from forger.rollout.outcome import Outcome
from forger.rollout.starts import Origin, SavedState, Start
from forger.rollout.waypoints import WAYPOINT, waypoint_at
from forger.step import Step

_APART = 2  # saved rows, between a waypoint and the frames that it is told from


class Playback(NamedTuple):
    """A demonstration's `tape`, or else its `seed` and `actions`, and the `rows` of it to save.

    Those that are `marked` may become waypoints.
    """

    seed: int | None
    actions: np.ndarray
    tape: Mapping[str, np.ndarray]
    rows: Collection[int]
    exact_actions: np.ndarray | None = None
    marked: Collection[int] = ()


def recorded_starts(snapshot: Snapshot, world: Any, playback: Playback) -> Episode[list[tuple[Start, np.ndarray]]]:
    """Each with the waypoint that it would make. A playback that ends early gives fewer."""
    saving = _Saving(world, playback.rows, max(playback.rows))
    played = _Taped(world.replay(playback.tape)) if playback.tape else world
    moves = playback.actions.tolist()
    exact = moves if playback.exact_actions is None else map(tuple, playback.exact_actions.tolist())
    yield from play(_Following(snapshot, zip(moves, exact, strict=True)), played, playback.seed or 0, saving)
    layout, starts, found = snapshot.inputs.layout, [*saving.starts.items()], []
    is_pixel = np.concatenate([np.full(part.size, part.kind == "image") for part in layout.parts])
    noop = layout.actions.index(NOOP) if NOOP in layout.actions else 0
    for number, (row, start) in enumerate(starts):
        waypoint = np.zeros((), WAYPOINT)
        if row in playback.marked:
            (since, earlier), (_, later) = starts[max(0, number - _APART)], starts[number : number + _APART + 1][-1]
            before, now, after = (SavedState.from_bytes(one.state) for one in (earlier, start, later))
            idle = _Following(snapshot, repeat((noop, noop)))
            yield from play(idle, world, 0, _Saving(world, (), row - since), before.restore(world, idle))
            waypoint = waypoint_at(now.policy["frame"], [idle.frame, after.policy["frame"]], is_pixel)
        found.append((start, waypoint))
    return found


class _Following(PolicyState):
    """It takes the recorded moves. A network with memory watches, and so remembers what it would have."""

    def __init__(self, snapshot: Snapshot, moves: Iterator[tuple[int, Any]]) -> None:
        super().__init__(snapshot, snapshot.items, snapshot.control, np.random.default_rng(0))
        self._moves = moves

    @property
    def asks_for(self) -> str | None:
        return super().asks_for if self._snapshot.network.memory else None

    def act(self, q: np.ndarray | None) -> Any:
        (self.move, exact), self._age = next(self._moves), self._age + 1
        return self._kind.encode(exact, None, self.rng)


class _Taped(NamedTuple):
    steps: Iterator[Step]

    def reset(self, seed: int) -> Step:
        return next(self.steps)

    def step(self, action: Any) -> Step:
        return next(self.steps)

    def close(self) -> None:
        """Its world stays open."""


class _Saving(Observer):
    def __init__(self, world: Any, rows: Collection[int], last: int) -> None:
        self.starts: dict[int, Start] = {}
        self._world, self._rows, self._last = world, rows, last

    def has_enough(self, outcome: Outcome) -> bool:
        return outcome.steps == self._last

    def seen(self, policy: PolicyState, step: Step, outcome: Outcome, is_last: bool) -> Episode[None]:
        if outcome.steps in self._rows and policy.decision and not step.ending:
            state = SavedState.of(self._world, policy, step).to_bytes()
            self.starts[outcome.steps] = Start(policy.passed, state, Origin.RECORDING)
        yield from ()
