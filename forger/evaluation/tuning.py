"""Pick the temperature and the repeat penalty by playing validation seeds."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from forger.agent.controller import items_needing_weights
from forger.agent.weights import Weights
from forger.chains.chain import items_of
from forger.config.sections import WorkerSettings
from forger.demos.store import Demos
from forger.errors import ForgerError, unknown
from forger.io import console
from forger.rollout.actor import Actor, split_seeds, start_actors
from forger.rollout.failures import Lost, play_each
from forger.worlds import world_kind
from forger.worlds.seeds import world_seeds

CANDIDATES = {"control.temperature": (0.03, 0.1, 0.2), "world.rut_penalty": (0.0, 0.03, 0.1)}
# Episodes for each candidate follow the training's length, so that picking stays a small part of it.
_UPDATES_AN_EPISODE, _FEWEST_EPISODES, _MOST_EPISODES = 30, 16, 96
_LONGEST = 10  # times the longest demonstration


def tuned(
    weights: Weights, names: Collection[str], updates: int, workers: WorkerSettings, seed: int, demos: Demos
) -> Weights:
    """The weights with the best of the candidates for the settings `names`, if there is a world to play cheaply."""
    for name in set(names).difference(CANDIDATES):
        raise unknown("play setting", name, CANDIDATES, "tune")
    own = {"control.temperature": weights.control.temperature, "world.rut_penalty": weights.world.rut_penalty}
    episodes, needed = (
        min(updates // _UPDATES_AN_EPISODE, _MOST_EPISODES),
        items_needing_weights(weights.chain, weights.rules),
    )
    if (
        names
        and episodes >= _FEWEST_EPISODES
        and not world_kind(weights.world).heavy
        and set(needed) <= set(weights.items)
    ):
        # Its own come first, and so win a tie.
        options = [dict.fromkeys([value, *(CANDIDATES[name] if name in names else ())]) for name, value in own.items()]
        steps = min(weights.world.max_steps, _LONGEST * max(map(len, demos)))
        short = replace(weights, world=replace(weights.world, max_steps=steps), training={})
        try:
            best = _best(
                short,
                list(itertools.product(*options)),
                world_seeds("validation", seed, episodes, weights.world),
                workers,
            )
        except ForgerError as error:
            console.warn(f"The play settings keep their defaults, since the world can't be played here: {error}")
        else:
            console.say(f"Picked on {episodes} validation seeds: {_shown(own, best)}.")
            return _with(weights, *best)
    console.say(f"It plays with {_shown(own, own.values())}.")
    return weights


def _best(
    weights: Weights, candidates: list[tuple[float, ...]], seeds: Sequence[int], settings: WorkerSettings
) -> tuple[float, ...]:
    """All play a third of the seeds, and the best third of them play the rest."""
    items, first = items_of(weights.chain), len(seeds) // 3
    scores, finalists = dict.fromkeys(candidates, 0.0), -(-len(candidates) // 3)
    with (
        start_actors(settings, weights, len(split_seeds(seeds, weights.world))) as workers,
        console.progress("Picking play settings", len(candidates) + finalists) as advance,
    ):
        for heat, kept in ((seeds[:first], finalists), (seeds[first:], 1)):
            for candidate in candidates:
                job = partial(Actor.score, weights=_with(weights, *candidate))
                for one in play_each(workers, job, split_seeds(heat, weights.world)):
                    if not isinstance(one, Lost):
                        scores[candidate] += sum(item in one.reached for item in items) if items else one.reward
                advance()
            candidates = sorted(candidates, key=scores.__getitem__, reverse=True)[:kept]
    return candidates[0]


def _with(weights: Weights, temperature: float, repeat_penalty: float) -> Weights:
    control, world = (
        replace(weights.control, temperature=temperature),
        replace(weights.world, rut_penalty=repeat_penalty),
    )
    return replace(weights, control=control, world=world)


def _shown(names: Collection[str], values: Collection[float]) -> str:
    return " ".join(f"{name}={value:g}" for name, value in zip(names, values, strict=True))
