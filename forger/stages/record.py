"""Record demonstrations, by a script or by a person at the keyboard."""

import contextlib
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from forger import console
from forger.chains.forms import goal_of
from forger.chains.rules import load_rules
from forger.demos.appending import appending
from forger.demos.trajectory import Trajectory
from forger.errors import ForgerError
from forger.plugins import files_named_in
from forger.seeds import MAX_EPISODES, world_seeds
from forger.settings import RecordSettings, WorldSettings
from forger.stages.mishaps import Lost, play_each, warn_of_retry
from forger.stages.pictures import picture_of
from forger.step import Step
from forger.workers import start_workers
from forger.workers.pool import TRIES
from forger.worlds import OWN, world_kind
from forger.worlds.protocol import WorldLostError

_STEADY_FRAMES = 6


def record(settings: RecordSettings) -> Path:
    kind, path = world_kind(settings.world), Path(settings.demos)
    require_player(settings.world, settings.player)
    goal = goal_of(settings.goal, load_rules(kind.name, settings.world.rules))
    by_hand, recorded, reached, frames = settings.player == "human", 0, 0, 0
    with appending(path, settings.world, kind.layout) as store:
        # A script would play a seed the same way again, so it has nothing to add. A person gets new worlds.
        asked = world_seeds("demonstration", settings.seed, MAX_EPISODES if by_hand else settings.episodes)
        done = max((n for n, seed in enumerate(asked, 1) if _name(seed, settings) in store.names), default=0)
        seeds = asked[done:][: settings.episodes]
        playing = _played_by_hand(settings, goal, seeds) if by_hand else _scripted(settings, goal, seeds, done > 0)
        with contextlib.closing(playing) as episodes:
            for episode in episodes:
                store.add(episode)
                recorded, frames = recorded + 1, frames + len(episode)
                reached += bool(np.any(episode.inventory.get(goal, 0)))
    outcome = f"; {reached} reached {goal}" if goal else ""
    console.say(f"Recorded {recorded} {settings.player} episodes ({frames:,} steps) in {path}{outcome}.")
    if len(seeds) < settings.episodes:
        console.say(f"{settings.episodes - len(seeds)} were in the store already. Another seed= gives new ones.")
    return path


def require_player(world: WorldSettings, player: str) -> None:
    kind = world_kind(world)
    if player == "human" and not kind.keys:
        raise ForgerError(f"{kind.name} has no keys for a person to play with. Only crafter does.")
    if player == "scripted" and not kind.demonstrator:
        own = "name one as world.demonstrator=FILE.py:FUNCTION, or " if kind.name in OWN else ""
        raise ForgerError(
            f"{kind.name} has no scripted demonstrator, so {own}bring recorded play in: "
            "with 'forger import', or as source= or demos= of 'forger run'."
        )


def _name(seed: int, settings: RecordSettings) -> str:
    return f"{settings.player}-{seed}" + (f"-corrupt{settings.corrupt:g}" if settings.corrupt else "")


def _scripted(settings: RecordSettings, goal: str, seeds: Sequence[int], resumed: bool) -> Generator[Trajectory]:
    if not seeds:
        return
    build, world = partial(_Recorder, settings, goal), settings.world
    with (
        start_workers(settings.workers, build, len(seeds), world, files_named_in(world)) as workers,
        console.progress("Recording", len(seeds)) as tick,
    ):
        parts = ([seed] for seed in seeds)
        for episode in play_each(workers, _Recorder.play_scripted, parts, streak=[] if resumed else None):
            if not isinstance(episode, Lost):
                yield episode
            tick()


def _played_by_hand(settings: RecordSettings, goal: str, seeds: Sequence[int]) -> Generator[Trajectory]:
    """The game waits for each key. Closing the window keeps the episode so far."""
    from forger.stages.window import SIDE, Window, WindowClosedError

    kind, closed = world_kind(settings.world), False
    legend = [
        f"{', '.join(keys)}: {name}"
        for action, name in enumerate(kind.actions)
        if (keys := [key for key in kind.keys if kind.keys[key] == action])
    ]

    def ask(step: Step) -> int | None:
        nonlocal closed
        title = f"Episode {seeds.index(seed) + 1} of {len(seeds)}. Get: {goal}"
        window.show(picture_of(step.image, kind.layout, SIDE), [title, "", *legend, "escape: save and stop"])
        try:
            while (key := window.next_key()) not in kind.keys:
                pass
        except WindowClosedError:
            closed = True
            return None
        return kind.keys[key]

    with Window("forger record") as window, contextlib.closing(_Recorder(settings, goal, 0)) as recorder:
        for seed in seeds:
            if len(episode := recorder.play(seed, ask)):
                yield episode
            if closed:
                return


class _Recorder:
    def __init__(self, settings: RecordSettings, goal: str, number: int) -> None:
        self._settings, self._goal = settings, goal
        self._kind = world_kind(settings.world)
        self._world = self._kind.start(settings.world, number)

    def play(self, seed: int, choose: Callable[[Step], int | None]) -> Trajectory:
        """Until the goal, the episode's end, or a choice of None."""
        kind, rng = self._kind, np.random.default_rng(seed)
        steps, actions = [self._world.reset(seed)], []
        while not (steps[-1].ending or steps[-1].inventory.get(self._goal)):
            if (action := choose(steps[-1])) is None:
                break
            actions.append(action)
            steps.append(self._world.step(kind.encode(action, None, rng)))
        items = sorted({item for step in steps for item in step.inventory})
        return Trajectory(
            name=_name(seed, self._settings),
            images=np.stack([step.image for step in steps]),
            inventory={item: np.array([step.inventory.get(item, 0) for step in steps]) for item in items},
            actions=np.array(actions),
            rewards=np.array([step.reward for step in steps[1:]]),
            commands=kind.commands_in(actions),
            terminal=steps[-1].terminal,
            source=self._settings.player,
            seed=seed,
        )

    def play_scripted(self, seeds: Sequence[int]) -> list[Trajectory | Lost]:
        return [self._retried(seed) for seed in seeds]

    def _retried(self, seed: int) -> Trajectory | Lost:
        for _ in range(TRIES):
            try:
                return self._demonstrate(seed)
            except WorldLostError as error:
                warn_of_retry(cause := str(error))
        return Lost(seed, cause)

    def _demonstrate(self, seed: int) -> Trajectory:
        kind, settings, rng = self._kind, self._settings, np.random.default_rng(seed)
        assert kind.demonstrator
        next_action = kind.demonstrator(self._world, rng)
        actions: list[int] = []
        stumbled: list[bool] = []

        def choose(step: Step) -> int:
            scripted = next_action(step, actions[-1] if actions else None)
            # A stumble away from a station would cost another, and teach a wasteful chain.
            at_work = any(earlier in kind.commands for earlier in actions[-_STEADY_FRAMES:])
            stumbled.append(not at_work and rng.random() < settings.stumble)
            if stumbled[-1]:
                actions.append(int(rng.choice(kind.wander)))
            elif settings.corrupt and rng.random() < settings.corrupt:
                actions.append(int(rng.integers(len(kind.actions))))
            else:
                actions.append(scripted)
            return actions[-1]

        return replace(self.play(seed, choose), ignored=np.array(stumbled, bool))

    def close(self) -> None:
        self._world.close()
