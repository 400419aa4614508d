"""Which subtask forging plays next, and from where. A stage is a step of the chain, or play for score after it."""

import math
from collections import Counter, deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median
from typing import Any

import numpy as np

from forger.agent.snapshot import Snapshot
from forger.algorithms.stretches import Stretch
from forger.demos.pickles import plain_only
from forger.rollout.collect import LOST_LIFE, PAUSED, Try
from forger.rollout.outcome import GOAL
from forger.rollout.starts import Origin, Start

_TRIES_REMEMBERED, _STATES_KEPT, _STARTS_IN_A_ROW = 50, 32, 8
_LEAST_STRIDE, _STRIDE_SHARE, _RETREAT = 12, 0.15, 0.05
_RECORDED_ON_THE_WAY, _RECORDED_ONCE_THERE, _AFTER_A_LOST_LIFE = 0.9, 0.4, 0.3
_BEFORE_A_FAILURE, _RUN_UP = 0.5, 12  # the share of recorded starts, and up to how many waypoints before it
_UPKEEP = 0.05  # what a solved stage weighs, where one that always fails weighs 1
_LAST_LIFE = 0.2  # the chance that a lost life is a game's last


@dataclass
class Stage:
    """`recent` has the ending and the frames of its latest tries from a hand-over.

    Starts in the recordings have come `back` that many frames from its end, of `length` (Salimans and Chen, 2018).
    The slowest recording took `longest`. Where it has waypoints, its latest tries `failed_at` those.
    """

    stretches: Sequence[Stretch]
    length: float
    longest: float
    back: float = 0.0
    tries: int = 0
    recent: deque[tuple[str, int]] = field(default_factory=lambda: deque(maxlen=_TRIES_REMEMBERED))
    handed_over: deque[Start] = field(default_factory=lambda: deque(maxlen=_STATES_KEPT))
    respawned: deque[Start] = field(default_factory=lambda: deque(maxlen=_STATES_KEPT))
    failed_at: deque[int] = field(default_factory=lambda: deque(maxlen=_TRIES_REMEMBERED))

    @property
    def success(self) -> float:
        return fmean([ending == GOAL for ending, _ in self.recent] or [0])

    @property
    def passes(self) -> float:
        """The chance that a game gets past it, in as many lives as that takes."""
        endings = Counter(ending for ending, _ in self.recent)
        return endings[GOAL] / (len(self.recent) - (1 - _LAST_LIFE) * endings[LOST_LIFE] or 1)


class Curriculum:
    """With `stretches`, each try is of one stage, from a saved state. With None, each is a whole episode."""

    def __init__(
        self, snapshot: Snapshot, items: Collection[str], stretches: Mapping[int, Sequence[Stretch]] | None, seed: int
    ) -> None:
        chain, self._skip, self._rng = snapshot.chain, snapshot.world.frame_skip, np.random.default_rng([seed, 1])
        self._chain, self._paused = chain, deque[Start]()
        self._is_forged = [step.item in items for step in (*chain, *chain[-1:] * snapshot.plays_for_score)] or [True]
        self.stages, self.by_stage = list[Stage](), stretches is not None
        self.waypoints: dict[int, np.ndarray] = {}
        for number in range(len(self._is_forged)):
            own = (stretches or {}).get(number, [])
            usable = [stretch for stretch in own if stretch.starts]
            longest = max((stretch.frames for stretch in own), default=math.inf)
            self.stages.append(Stage(usable, fmean([stretch.frames for stretch in usable] or [0]), longest))
            if usable and usable[0].waypoints:  # they pay all along the way, so it needn't be learned from its end
                self.waypoints[number], self.stages[-1].back = np.array(usable[0].waypoints), usable[0].frames

    def starts(self, environments: int, steps: float) -> list[list[Start]]:
        """For each environment of a round, those to play in turn. Tries that the last round cut off go on first."""
        if not self.by_stage:
            return [[Start()]] * environments
        numbers = self._rng.choice(len(self.stages), environments, p=self._shares(steps)).tolist()
        paused = [[self._paused.popleft()] if self._paused else [] for _ in numbers]
        return [
            [*first, *(self._draw(number) for _ in range(_STARTS_IN_A_ROW))]
            for first, number in zip(paused, numbers, strict=True)
        ]

    def note(self, played: Try) -> list[tuple[int, bool, int]]:
        """Returns the stage, success and frames of each try from a hand-over that has ended in it."""
        start, outcome, _, state = played
        frames, reached = start.frames + outcome.steps, len(outcome.passed)
        if state and outcome.ending == PAUSED and outcome.steps:
            self._paused.append(start._replace(state=state, frames=frames))
        elif state and outcome.ending == LOST_LIFE and start.origin != Origin.RECORDING:
            self.stages[reached].respawned.append(Start(reached, state, Origin.SETBACK, waypoint=start.waypoint))
        elif state and outcome.ending != LOST_LIFE:
            handed_over = self.stages[reached].handed_over
            if start.origin != Origin.RECORDING or len(handed_over) < _STATES_KEPT:  # it is much like the recording
                handed_over.append(Start(reached, state))
        if start.stage in self.waypoints and outcome.ending not in (GOAL, PAUSED):
            self.stages[start.stage].failed_at.append(start.furthest)
        if start.origin == Origin.RECORDING and outcome.ending != PAUSED:
            self._move_back(self.stages[start.stage], start.back, outcome.ending == GOAL)
        if start.origin != Origin.HAND_OVER:
            return []
        edges = [-start.frames, *outcome.passed[start.stage :], outcome.steps]
        endings = [GOAL] * (reached - start.stage) + [outcome.ending] * (outcome.ending not in (GOAL, PAUSED))
        results = []
        for number, ending, frames in zip(
            range(start.stage, len(self.stages)), endings, np.diff(edges).tolist(), strict=False
        ):
            self.stages[number].tries += 1
            self.stages[number].recent.append((ending, frames))
            results.append((number, ending == GOAL, frames))
        return results

    def progress(self) -> list[dict[str, Any]]:
        """For the report: a row for each step of the chain that was played."""
        rows = []
        for number, (step, stage) in enumerate(zip(self._chain, self.stages, strict=False), 1):
            failures = Counter(ending for ending, _ in stage.recent if ending != GOAL)
            rows.append(
                {
                    "subtask": f"{number}. {step}",
                    "tries": stage.tries,
                    "success": stage.success if stage.recent else None,
                    "back": stage.back / stage.length if stage.length else None,
                    "failures": [
                        (cause, count / len(stage.recent), median(n for ending, n in stage.recent if ending == cause))
                        for cause, count in failures.most_common()
                    ],
                }
            )
        return [row for row in rows if row["tries"] or row["back"]]

    def state(self) -> dict[str, Any]:
        def sent(starts: Collection[Start]) -> list[Start]:
            return [start._replace(state=np.frombuffer(start.state, np.uint8)) for start in starts]

        stages = [
            {"back": stage.back, "tries": stage.tries, "recent": [*stage.recent], "failed_at": [*stage.failed_at]}
            | {"handed_over": sent(stage.handed_over), "respawned": sent(stage.respawned)}
            for stage in self.stages
        ]
        return {"stages": stages, "paused": sent(self._paused), "random": self._rng.bit_generator.state}

    def restore(self, state: Mapping[str, Any]) -> None:
        """No file may run code, so saved states that hold objects are dropped, and play gathers others."""

        def received(saved: Sequence[Sequence[Any]]) -> list[Start]:
            starts = (Start(number, plain_only(sent.tobytes()), *rest) for number, sent, *rest in saved)
            return [start for start in starts if start.state]

        self._paused.extend(received(state["paused"]))
        self._rng.bit_generator.state = state["random"]
        for stage, saved in zip(self.stages, state["stages"], strict=True):
            stage.back, stage.tries = saved["back"], saved["tries"]
            stage.recent.extend(map(tuple, saved["recent"]))
            stage.failed_at.extend(saved["failed_at"])
            stage.handed_over.extend(received(saved["handed_over"]))
            stage.respawned.extend(received(saved["respawned"]))

    def _shares(self, steps: float) -> np.ndarray:
        """A stage costs the goal the games that end in it, as often as play comes to it.

        That chance is taken hopefully, so that several stages are learned at once. A long try is finished in later
        rounds, so its stage is drawn less often.
        """
        weights, reach = [], 1.0
        for number, (stage, is_forged) in enumerate(zip(self.stages, self._is_forged, strict=True)):
            can_start = number == 0 or bool(stage.stretches or stage.handed_over)
            frames = max(steps, fmean([frames for _, frames in stage.recent] or [0]))
            cost = (1 - stage.passes) * is_forged + _UPKEEP * any(self._is_forged[number:])
            weights.append(can_start * reach * (cost or _UPKEEP * (not any(self._is_forged))) / frames**0.5)
            reach *= (1 + stage.passes) / 2 if can_start else 1
        return np.array(weights) / sum(weights)

    def _draw(self, number: int) -> Start:
        """The better a stage does from real starts, the less it needs the recordings'."""
        stage, rng = self.stages[number], self._rng
        is_there = stage.back >= stage.length
        recorded = (1 - stage.success) * (_RECORDED_ONCE_THERE if is_there else _RECORDED_ON_THE_WAY)
        if stage.stretches and (rng.random() < recorded or not stage.handed_over):
            frames, starts, _ = stage.stretches[int(rng.integers(len(stage.stretches)))]
            back = stage.length * rng.random() if is_there else stage.back + self._stride(stage) * rng.uniform(-1, 1)
            start = min(starts, key=lambda start: abs(start.back - back * frames / stage.length))
            if stage.failed_at and rng.random() < _BEFORE_A_FAILURE:
                before = rng.choice(stage.failed_at) - rng.integers(1, _RUN_UP)
                start = min(starts, key=lambda start: abs(start.waypoint - before))
            share = start.back / starts[0].back  # so that each recording's beginning is the stage's
            return start._replace(back=math.ceil(stage.length * share), patience=self._patience(stage.longest * share))
        real = stage.respawned if stage.respawned and rng.random() < _AFTER_A_LOST_LIFE else stage.handed_over
        start = real[rng.integers(len(real))] if real else Start()
        return start._replace(patience=self._patience(stage.longest))

    def _patience(self, recorded: float) -> float:
        return 2 * recorded + 100 * self._skip

    def _move_back(self, stage: Stage, back: int, succeeded: bool) -> None:
        """It comes to rest where about one try in five succeeds."""
        if succeeded:
            stage.back = min(max(stage.back, back), stage.length)
        elif stage.back < stage.length:
            stage.back = max(0.0, stage.back - _RETREAT * self._stride(stage))

    def _stride(self, stage: Stage) -> float:
        return max(_LEAST_STRIDE * self._skip, _STRIDE_SHARE * stage.back)
