"""Record demonstrations, by a script or by a person at the keyboard."""

import contextlib
from collections.abc import Generator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from forger.chains.forms import goal_of
from forger.chains.rules import load_rules
from forger.commands.settings.schemas import RecordSettings
from forger.config.sections import WorldSettings
from forger.demos.appending import appending
from forger.demos.trajectory import Trajectory
from forger.errors import ForgerError
from forger.io import console
from forger.io.plugins import files_named_in
from forger.rollout.failures import Lost, play_each
from forger.rollout.recorder import Recorder
from forger.rollout.workers import start_workers
from forger.worlds import OWN, world_kind
from forger.worlds.seeds import MAX_EPISODES, world_seeds


def record(settings: RecordSettings) -> Path:
    kind, path = world_kind(settings.world), Path(settings.demos)
    require_player(settings.world, settings.player)
    goal = goal_of(settings.goal, load_rules(kind.name, settings.world.rules))
    by_hand, recorded, reached, frames = settings.player == "human", 0, 0, 0
    with appending(path, settings.world, kind.layout) as store:
        # A script would play a seed the same way again, so it has nothing to add. A person gets new worlds.
        count = MAX_EPISODES if by_hand else settings.episodes
        asked = world_seeds("demonstration", settings.seed, count, settings.world)
        both = enumerate(zip(asked, world_seeds("demonstration", settings.seed, count), strict=True), 1)
        # An earlier release recorded every world on the wide seeds.
        done = max((n for n, pair in both for seed in pair if settings.episode_name(seed) in store.names), default=0)
        seeds = asked[done:][: settings.episodes]
        if by_hand:
            from forger.evaluation.live import played_by_hand  # needs the extra `window`

            playing = played_by_hand(settings.world, settings, goal, seeds)
        else:
            playing = _scripted(settings, goal, seeds, done > 0)
        with contextlib.closing(playing) as episodes:
            for episode in episodes:
                store.add(episode)
                recorded, frames = recorded + 1, frames + len(episode)
                reached += bool(np.max(episode.inventory.get(goal, 0)) > 0)
    outcome = f"; {reached} reached {goal}" if goal else ""
    console.say(f"Recorded {recorded} {settings.player} episodes ({frames:,} steps) in {path}{outcome}.")
    if len(seeds) < settings.episodes:
        console.say(f"{settings.episodes - len(seeds)} were in the store already. Another seed= gives new ones.")
    return path


def require_player(world: WorldSettings, player: str) -> None:
    kind = world_kind(world)
    if player == "human" and not kind.keys:
        raise ForgerError(f"{kind.name} has no keys for a person to play with. Record with a script.")
    if player == "scripted" and not (kind.demonstrator or kind.gatherer):
        own = "name one as world.demonstrator=FILE.py:FUNCTION, or " if kind.name in OWN else ""
        raise ForgerError(
            f"{kind.name} has no scripted demonstrator, so {own}bring recorded play in: "
            "with 'forger import', or as source= or demos= of 'forger run'."
        )


def _scripted(settings: RecordSettings, goal: str, seeds: Sequence[int], resumed: bool) -> Generator[Trajectory]:
    if not seeds:
        return
    build, world = partial(Recorder, settings.world, settings, goal), settings.world
    with (
        start_workers(settings.workers, build, len(seeds), world, files_named_in(world)) as workers,
        console.progress("Recording", len(seeds)) as tick,
    ):
        parts = ([seed] for seed in seeds)
        for episode in play_each(workers, Recorder.record, parts, streak=[] if resumed else None):
            if not isinstance(episode, Lost):
                yield episode
            tick()
