"""Record a person at the keyboard, who plays alone or takes over from an agent."""

import contextlib
import math
from collections import deque
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from forger.agent.policy import PolicyState
from forger.agent.runtime import runtime_for, stepping
from forger.agent.snapshot import Snapshot
from forger.config.sections import WorldSettings
from forger.demos.controls import Move
from forger.demos.trajectory import Trajectory
from forger.errors import ForgerError, unknown
from forger.evaluation.live import picture_in, start_shown
from forger.evaluation.window import Window, WindowClosedError, is_key
from forger.io import console
from forger.rollout.episode import Episode, play, run_in_step
from forger.rollout.outcome import Outcome
from forger.rollout.recorder import RecordStage, demonstration
from forger.rollout.recording import Recording
from forger.rollout.starts import SavedState
from forger.step import Step
from forger.worlds import world_kind
from forger.worlds.keys import MOUSE, KeyMap
from forger.worlds.protocol import World, WorldKind, WorldLostError

PAUSE, REWIND, DISCARD, NEXT, STOP = "return", "backspace", "delete", "end", "escape"
_COMMANDS = {PAUSE: "pause", REWIND: "rewind", DISCARD: "discard", NEXT: "keep, and go on", STOP: "keep, and stop"}
_AGENTS_SPEED = 4  # steps a second, in a world that waits
_HAND_BACK_AFTER = 0.6  # seconds with no key, in such a world; a held key repeats sooner
_SECONDS_BACK, _SAVES_KEPT = 3, 120


class _Interruption(Exception):
    """The person gave the command that is its argument."""


class _Seat(NamedTuple):
    """What stays from one episode to the next. An agent that is corrected plays at `speed` too."""

    window: Window
    kind: WorldKind
    world: World
    keys: KeyMap
    speed: float
    corrects: bool
    can_rewind: bool


class _Person(Recording):
    """`_move` is the person's for this step, if they made one."""

    wants_every_frame = True

    def __init__(self, seat: _Seat, seed: int, title: str) -> None:
        super().__init__(seat.kind, seat.world, seed, seat.corrects)
        self._seat, self._title, self._is_paused = seat, title, bool(seat.keys.speed or seat.corrects)
        self._move: Move | None = None
        self._saves: deque[tuple[int, SavedState]] = deque(maxlen=_SAVES_KEPT)
        self._taped: list[Any] = []
        self._was_rewound = False

    def seen(self, policy: Any, step: Step, outcome: Outcome, is_last: bool) -> Episode[None]:
        yield from super().seen(policy, step, outcome, is_last)
        self._taped += [self._kind.taping.note(self._world)] if self._kind.taping else []
        if is_last:
            return
        if self._seat.can_rewind and len(self.taken) % math.ceil(self._seat.keys.speed or 1) == 0:
            self._saves.append((len(self.taken), SavedState.of(self._world, policy, step)))
        self._move = self._wait(policy, step)

    def steer(self, policy: Any, action: Any) -> Any:
        if not self._has_controls(policy):
            return action
        policy.move = self._move if self._move is None else self._kind.row_of(self._move)
        return self._kind.encode(self._move, policy.decision.command, policy.rng)

    def chosen(self, policy: Any, step: Step, outcome: Outcome, q: np.ndarray | None) -> None:
        if self._has_controls(policy):
            self.note(policy, self._move, ignored=self._move is None, label=self._move)
        else:
            super().chosen(policy, step, outcome, q)

    def rewind(self, new_policy: Any) -> Step:
        """A few seconds in real time, and a step where the world waits."""
        for _ in range(min(len(self._saves), 1 + (_SECONDS_BACK if self._seat.keys.speed else 1))):
            number, saved = self._saves.pop()
        saved.restore(self._world, new_policy)
        step, self._was_rewound, self._is_paused = self.steps[number], True, bool(self._seat.speed)
        del self.steps[number:], self.taken[number:], self._lives[number:], self._taped[number:]
        return step

    def trajectory(self, name: str, source: str) -> Trajectory:
        demo, taping = super().trajectory(name, source), self._kind.taping
        return replace(demo, tape=taping.tape(demo.actions, self._taped)) if taping and self._was_rewound else demo

    def _has_controls(self, policy: Any) -> bool:
        """The controller's own commands go through."""
        return (self._move is not None or not self._corrects) and getattr(policy, "is_steered", True)

    def _wait(self, policy: Any, step: Step) -> Move | None:
        window, keys, controls = self._seat.window, self._seat.keys, self._kind.layout.controls
        while True:
            self._show(policy, step)
            pressed = self._keys()
            for command in (key for key in pressed if key in _COMMANDS):
                if command == PAUSE:
                    self._is_paused = not self._is_paused
                elif command != REWIND or self._saves:
                    raise _Interruption(command)
            if (move := keys.move([*window.held, *pressed], controls)) is not None and PAUSE not in pressed:
                if keys.speed or keys.keys.intersection(pressed):
                    self._is_paused = False
                    return move
            elif self._seat.speed and not self._is_paused:
                return None if self._corrects else keys.moves.get(())

    def _keys(self) -> list[str]:
        window, keys, speed = self._seat.window, self._seat.keys, self._seat.speed
        window.capture_mouse(not self._is_paused and not keys.keys.isdisjoint(MOUSE))
        if self._is_paused or not speed:
            return window.next_key()
        if keys.speed:
            return window.keys_of_next_frame(speed)
        return window.next_key(1 / speed if self._move is None else _HAND_BACK_AFTER)

    def _show(self, policy: Any, step: Step) -> None:
        kind, seat, item = self._kind, self._seat, policy.goal and policy.decision.subtask
        is_agents = self._corrects and self._move is None
        who = "the agent plays" if is_agents else "you play" if self._has_controls(policy) else "the controller plays"
        state = "paused" if self._is_paused else who
        lines = [self._title, f"Step {len(self.taken)}: {state}", *[f"Subtask: {item}"] * bool(item)]
        lines += kind.layout.texts_of(step.observation)
        commands = [f"{key}: {does}" for key, does in _COMMANDS.items() if key != REWIND or seat.can_rewind]
        seat.window.show(
            picture_in(self._world, kind, step), [*lines, "", *seat.keys.legend(kind.name_of), "", *commands]
        )


def played_by_hand(
    settings: WorldSettings, stage: RecordStage, goal: str, pupil: Snapshot | None, seeds: Sequence[int]
) -> Generator[Trajectory]:
    """Closing the window keeps the episode so far, and so does a world that crashes."""
    kind, kept = world_kind(settings), 0
    can_rewind = kind.rewindable()
    with Window("forger record") as window, contextlib.closing(start_shown(settings)) as world:
        keys, subagents = _key_map(kind, world, stage, bool(pupil)), pupil and runtime_for(pupil)
        speed = keys.speed or (stage.speed or _AGENTS_SPEED) * bool(pupil)
        seat = _Seat(window, kind, world, keys, speed, bool(pupil), can_rewind)

        def new_policy(rng: np.random.Generator) -> Any:
            if pupil and subagents:
                return PolicyState(pupil, subagents.items, pupil.control, rng)
            return demonstration(settings, goal, lambda *_: None, seed, rng)

        for seed in seeds:
            person = _Person(seat, seed, f"Episode {kept + 1} of {stage.episodes}")
            network = pupil and subagents and stepping(subagents, pupil.control, np.random.default_rng([seed, 1]))
            ending = _play(person, new_policy, world, seed, network)
            if ending != DISCARD and len(person.steps) > 1:
                kept += 1
                yield person.trajectory(stage.episode_name(seed, bool(pupil)), stage.player)
            if ending == STOP or kept == stage.episodes:
                return


def _play(person: _Person, new_policy: Callable[..., Any], world: World, seed: int, network: Any) -> str:
    """Returns the command that ended the episode."""
    rng = np.random.default_rng(seed)
    policy, restored = new_policy(rng), None
    while True:
        try:
            run_in_step([play(policy, world, seed, person, restored)], network)
            return NEXT
        except (KeyboardInterrupt, WindowClosedError):
            return STOP
        except WorldLostError as error:
            if len(person.steps) < 2:
                raise ForgerError(f"The world was lost ({error}). Mend it, and record again.") from error
            console.warn(f"The world was lost ({error}). The episode is kept as far as it came.")
            return NEXT
        except _Interruption as interruption:
            if (command := interruption.args[0]) != REWIND:
                return command
            restored = person.rewind(policy := new_policy(rng))


def _key_map(kind: WorldKind, world: World, stage: RecordStage, corrects: bool) -> KeyMap:
    """While an agent plays, `speed` sets its pace, and a world that waits for the person still does."""
    assert kind.keys
    keys = kind.keys(world)
    if stage.keys:
        chords = (() if str(chord).lower() == "none" else tuple(str(chord).lower().split("+")) for chord in stage.keys)
        moves = dict(zip(chords, map(kind.move_of, stage.keys.values()), strict=True))
        idle = {chord: move for chord, move in keys.moves.items() if not chord}
        keys = KeyMap(idle | moves, keys.speed or _AGENTS_SPEED * (() in moves))
    for key in keys.keys:
        if key in _COMMANDS:
            raise ForgerError(f"The key {key} is taken: it means '{_COMMANDS[key]}'. Give the world others with keys=.")
        if not (key in MOUSE or is_key(key)):
            raise unknown("key", key, ["up", "down", "left", "right", "space", "left shift", *MOUSE], "keys")
    if stage.speed is None or (corrects and not keys.speed):
        return keys
    return KeyMap(keys.moves, stage.speed)
