"""Pick the temperature and the repeat penalty by playing validation seeds."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import replace

from forger.agent.controller import items_needing_weights
from forger.agent.snapshot import Snapshot
from forger.config import keys
from forger.config.sections import WorkerSettings
from forger.demos.flaws import is_often_idle
from forger.demos.store import Demos
from forger.errors import ForgerError
from forger.evaluation.statistics import paired_lead
from forger.evaluation.validation import TO_UNSEAT, played
from forger.io import console
from forger.rollout.actor import split_seeds, start_actors
from forger.rollout.outcome import value_of
from forger.worlds import world_kind
from forger.worlds.seeds import world_seeds

CANDIDATES = {"control.temperature": (0.03, 0.1, 0.2), "world.rut_penalty": (0.0, 0.03, 0.1)}
_UPDATES_AN_EPISODE, _FEWEST_EPISODES, _MOST_EPISODES = 30, 16, 96
_PENALTY_IN_GRIDS, _LONGEST_REPEAT, _DEMOS_LOOKED_AT = 0.03, 5, 50
_FINALISTS = 2
_LONGEST = 10  # times the longest demonstration
_MOST_DECISIONS, _DECISIONS_A_FINALIST = 2000, 72_000  # the opening of a long game ranks the candidates too


def episodes_after(updates: int) -> int:
    """They follow the training's length, so that picking stays a small part of it."""
    return min(updates // _UPDATES_AN_EPISODE, _MOST_EPISODES)


def tuned(
    snapshot: Snapshot, names: Collection[str], episodes: int, workers: WorkerSettings, seed: int, demos: Demos
) -> Snapshot:
    """The weights with the best of the candidates for the settings `names`, if there is a world to play cheaply."""
    if "control.temperature" in names and is_often_idle(demos):
        # Its best action is often to wait, so any sharper than it was cloned at, it may stand still for good.
        snapshot = snapshot.playing_at(
            snapshot.training["settings"]["learner"]["temperature"], snapshot.world.rut_penalty
        )
    if "world.rut_penalty" in names and _suits_a_penalty(snapshot, demos):
        snapshot = snapshot.playing_at(snapshot.control.temperature, _PENALTY_IN_GRIDS)
    own = {name: keys.value_of(snapshot, name) for name in CANDIDATES}
    is_whole = set(items_needing_weights(snapshot.chain, snapshot.rules)) <= set(snapshot.items)
    if names and episodes >= _FEWEST_EPISODES and is_whole and not world_kind(snapshot.world).heavy:
        options = [dict.fromkeys([value, *(CANDIDATES[name] if name in names else ())]) for name, value in own.items()]
        steps = min(
            snapshot.world.max_steps, _LONGEST * max(map(len, demos)), _MOST_DECISIONS * snapshot.world.frame_skip
        )
        short = replace(snapshot, world=replace(snapshot.world, max_steps=steps), training={})
        episodes = min(episodes, _DECISIONS_A_FINALIST * snapshot.world.frame_skip // steps)
        seeds = world_seeds("validation", seed, episodes, snapshot.world)
        try:
            best = _best(short, list(itertools.product(*options)), seeds, workers)
        except ForgerError as error:
            console.warn(f"The play settings keep their defaults, since the world can't be played here: {error}")
        else:
            picked = snapshot.playing_at(*best)
            console.say(f"Picked on {episodes} validation seeds: {play_keys(picked)}.")
            return picked
    console.say(f"It plays with {play_keys(snapshot)}.")
    return snapshot


def _suits_a_penalty(snapshot: Snapshot, demos: Demos) -> bool:
    """In a grid of codes a repeat is a loop, unless the demonstrator too does one thing on one frame for long."""
    kinds = {reading.kind for reading in snapshot.encoding.readings}
    if "codes" not in kinds or not kinds <= {"codes", "choice"}:
        return False
    with demos.reading():
        steps = (zip(map(bytes, demo.images[:]), demo.actions, strict=False) for demo in demos[:_DEMOS_LOOKED_AT])
        return all(len(list(run)) <= _LONGEST_REPEAT for episode in steps for _, run in itertools.groupby(episode))


def _best(
    snapshot: Snapshot, candidates: list[tuple[float, ...]], seeds: Sequence[int], settings: WorkerSettings
) -> tuple[float, ...]:
    """All play a third of the seeds. The first, which is the default, and the best two others play the rest."""
    (default, *others), third = candidates, len(seeds) // 3
    scores: dict[tuple[float, ...], list[float]] = {candidate: [] for candidate in candidates}
    with (
        start_actors(settings, snapshot, len(split_seeds(seeds, snapshot.world))) as workers,
        console.progress("Picking play settings", len(candidates) + 1 + _FINALISTS) as advance,
    ):
        for heat in (seeds[:third], seeds[third:]):
            for candidate in (default, *others):
                outcomes = played(workers, snapshot.playing_at(*candidate), heat)
                scores[candidate] += [value_of(outcome, snapshot) for outcome in outcomes]
                advance()
            others = sorted(others, key=lambda other: sum(scores[other]), reverse=True)[:_FINALISTS]
    return others[0] if paired_lead(scores[others[0]], scores[default]) > TO_UNSEAT else default


def play_keys(snapshot: Snapshot) -> str:
    return " ".join(f"{name}={keys.value_of(snapshot, name):g}" for name in CANDIDATES)
