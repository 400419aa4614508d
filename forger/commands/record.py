"""Record demonstrations or corrections, by a script or by a person at the keyboard."""

import contextlib
from collections.abc import Callable, Collection, Generator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from forger.agent.loading import open_weights, snapshot_to_play
from forger.agent.snapshot import Snapshot
from forger.chains.forms import goal_of
from forger.chains.rules import load_rules
from forger.commands.settings.schemas import RecordSettings
from forger.config.presets import read_preset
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
from forger.worlds.seeds import world_seeds

_MOST_SKIPPED = 10_000  # seeds whose episodes were discarded or dropped


def record(settings: RecordSettings) -> Path:
    world, path, by_hand = settings.world, Path(settings.demos), settings.player == "human"
    require_player(world, settings.player)
    pupil, goal = _pupil_and_goal(settings)
    world, recorded, reached, frames, taught = pupil.world if pupil else world, 0, 0, 0, 0
    with appending(path, world, world_kind(world).layout) as store:
        seeds, version = _new_seeds(settings, store.names, bool(pupil)), world_kind(world).version(world)
        if by_hand:
            from forger.evaluation.by_hand import played_by_hand  # needs the extra `window`

            playing = played_by_hand(world, settings, goal, pupil, seeds)
        else:
            files = pupil.files if pupil else files_named_in(world)
            playing = _scripted(settings, partial(Recorder, world, settings, goal, pupil), files, seeds)
        with contextlib.closing(playing) as episodes:
            for episode in episodes:
                store.add(replace(episode, game_version=version))
                recorded, frames = recorded + 1, frames + len(episode)
                reached += bool(np.max(episode.inventory.get(goal, 0)) > 0)
                taught += 0 if episode.taught is None else int(episode.taught.sum())
    outcome = f"; {reached} reached {goal}" if goal else ""
    what = (
        f"episodes of the agent, with {taught:,} {settings.player} actions" if pupil else f"{settings.player} episodes"
    )
    console.say(f"Recorded {recorded} {what} ({frames:,} steps) in {path}{outcome}.")
    if len(seeds) < settings.episodes:
        console.say(f"{settings.episodes - len(seeds)} were in the store already. Another seed= gives new ones.")
    return path


def _pupil_and_goal(settings: RecordSettings) -> tuple[Snapshot | None, str]:
    world = settings.world
    if not settings.weights:
        usual = read_preset("world", world.name, world.id).other_sections.get("goal")
        return None, goal_of(settings.goal or usual, load_rules(world.name, world.rules))
    control = open_weights(Path(settings.weights)).control
    pupil = snapshot_to_play(settings.weights, None, world, control, settings.goal)
    return pupil, "" if pupil.plays_for_score else pupil.chain[-1].item


def _new_seeds(settings: RecordSettings, names: Collection[str], corrects: bool) -> Sequence[int]:
    """A script alone would play a seed the same way again, so it has nothing to add. Anyone else gets new worlds."""
    by_hand, words = settings.player == "human", {word for name in names for word in name.split("-")}
    count = settings.episodes + (len(names) + _MOST_SKIPPED) * (by_hand or corrects)
    asked = world_seeds("demonstration", settings.seed, count, settings.world)

    def is_taken(seed: int) -> bool:
        return str(seed) in words if by_hand or corrects else settings.episode_name(seed) in names

    # An earlier release recorded every world on the wide seeds.
    both = enumerate(zip(asked, world_seeds("demonstration", settings.seed, count), strict=True), 1)
    left = asked[max((number for number, pair in both if any(map(is_taken, pair))), default=0) :]
    return left if by_hand else left[: settings.episodes]  # a person may discard some


def require_player(world: WorldSettings, player: str) -> None:
    kind = world_kind(world)
    if player == "human" and not kind.keys:
        raise ForgerError(f"{kind.name} has no keys for a person to play with. Record with a script.")
    if player == "scripted" and not (kind.demonstrator or kind.gatherer):
        own = "name one as world.demonstrator=FILE.py:FUNCTION, give player=human, or " if kind.name in OWN else ""
        raise ForgerError(
            f"{kind.name} has no scripted demonstrator, so {own}bring recorded play in: "
            "with 'forger import', or as source= or demos= of 'forger run'."
        )


def _scripted(
    settings: RecordSettings, build: Callable[[int], Recorder], files: Sequence[str], seeds: Sequence[int]
) -> Generator[Trajectory]:
    if not seeds:
        return
    with (
        start_workers(settings.workers, build, len(seeds), settings.world, files) as workers,
        console.progress("Recording", len(seeds)) as tick,
    ):
        parts, resumed = ([seed] for seed in seeds), len(seeds) < settings.episodes
        for episode in play_each(workers, Recorder.record, parts, streak=[] if resumed else None):
            if not isinstance(episode, Lost):
                yield episode
            tick()
