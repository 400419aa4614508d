"""Forge: play the chain, and train each sub-agent on its own turns while its demonstrations fade."""

import contextlib
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from forger import console
from forger.agents.controller import items_needing_weights
from forger.agents.demo_buffers import load_demo_buffers
from forger.agents.frames import FrameFile
from forger.agents.loading import weights_to_play
from forger.agents.subagents import SubAgents
from forger.agents.weights import Weights, save_weights
from forger.chains.forms import known_name, read_chain
from forger.chains.rules import load_rules
from forger.demos.store import Demos
from forger.errors import ForgerError
from forger.files import owning
from forger.hub.logger import logging_to
from forger.settings import ForgeSettings
from forger.stages.actor import split_seeds, start_actors
from forger.stages.checkpoint import Checkpoint
from forger.stages.forging import Forging
from forger.stages.room import require_room, with_capacity
from forger.stages.training import inputs_of, is_finished, keeping_last_good

_SET_ANEW = ("batch_size", "td_share", "learning_rate", "weight_decay", "gamma")  # by `online`, over `learner`


def forge(settings: ForgeSettings) -> Path:
    folder = Path(settings.run_dir)
    subagents = _starting_subagents(settings)
    start, items = subagents.export(), _items_to_forge(settings, subagents)
    settings = replace(settings, online=with_capacity(settings.online, start))
    _require_sense(settings)
    with contextlib.ExitStack() as stack:
        demos = stack.enter_context(Demos(settings.demos)) if settings.demos else None
        stack.enter_context(owning(folder))
        checkpoint = Checkpoint("forge", settings, inputs_of(start, demos))
        if is_finished(checkpoint, folder / "weights"):
            return folder / "weights"
        learner = replace(settings.learner, **{key: getattr(settings.online, key) for key in _SET_ANEW})
        settings = replace(settings, learner=learner)
        require_room(start, folder, demos, settings.online, len(items))
        logger = stack.enter_context(logging_to(settings.logger, "forge", folder, asdict(settings)))
        frames = stack.enter_context(FrameFile(start.seen.frame_shape, folder))
        shown = {}
        if demos is not None:
            shown = load_demo_buffers(demos, start, settings.learner, frames, settings.online).buffers
        jobs = len(split_seeds(range(settings.online.round), start.world))
        workers = stack.enter_context(start_actors(settings.workers, start, jobs, beside_learner=True))
        forging = Forging(settings, subagents, items, shown, frames, workers, logger)
        with keeping_last_good(subagents, folder, "online.learning_rate"):
            forging.run(checkpoint)
        best = forging.best_weights()
        checkpoint.finish(best.fingerprint(), partial(save_weights, best, folder / "weights"))

    scores = forging.validation.scores
    console.table(
        ["Validation after", "Updates", *scores[0].rates, "Reward"],
        [
            [f"{s.steps:,} steps", f"{s.update:,}", *(f"{rate:.0%}" for rate in s.rates.values()), f"{s.reward:.2f}"]
            for s in scores
        ],
    )
    if not scores[-1].update:
        console.warn("The budget ended before the first update. Raise steps=, or lower online.start.")
    kept = next(score for score in scores if score.kept)
    console.say(f"Wrote {folder / 'weights'}: the best of these, from step {kept.steps:,}.")
    return folder / "weights"


def _require_sense(settings: ForgeSettings) -> None:
    online, longest_turn = settings.online, settings.world.max_steps // settings.world.frame_skip + 2
    if settings.minutes == 0:
        raise ForgerError("minutes=0 leaves no time to forge in. Give a number above 0.")
    if online.capacity < max(longest_turn, online.start + 1):
        raise ForgerError(
            f"online.capacity={online.capacity} must hold an episode of {longest_turn} frames, and more than "
            f"online.start={online.start}. Raise {'online.memory_gib' if online.memory_gib is not None else 'it'}."
        )
    if online.loss == "advantage" and not online.temperature:
        raise ForgerError("online.loss=advantage learns from sampled actions. Give online.temperature above 0.")


def _starting_subagents(settings: ForgeSettings) -> SubAgents:
    if settings.weights:
        return SubAgents(weights_to_play(settings.weights, settings.chain, settings.world, settings.control))
    if not settings.chain and (settings.world.name != "gymnasium" or settings.world.inventory):
        raise ForgerError("A new agent has no chain. Give chain=, or weights= to start from.")
    rules = load_rules(settings.world.name, settings.world.rules)
    chain = read_chain(settings.chain, rules) if settings.chain else ()
    blank = Weights(settings.world, settings.network, settings.control, chain, rules)
    return SubAgents(blank, items_needing_weights(blank.chain, rules), settings.seed)


def _items_to_forge(settings: ForgeSettings, subagents: SubAgents) -> list[str]:
    named = [known_name("item", item, subagents.items, "items") for item in settings.items]
    return list(dict.fromkeys(named)) or subagents.items
