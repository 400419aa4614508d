"""Forge: play the chain, and train each sub-agent on its own option rollouts while its demonstrations fade."""

import contextlib
import math
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from forger.agent.controller import items_needing_weights
from forger.agent.loading import open_weights, require_trainable, snapshot_to_play
from forger.agent.snapshot import blank_snapshot, unscored
from forger.agent.storage import is_weights, save_weights
from forger.agent.subagents import SubAgents
from forger.algorithms.curriculum import Curriculum
from forger.algorithms.demo_buffers import Demonstrations, load_demonstrations
from forger.algorithms.forge import Forging
from forger.algorithms.objectives.table import Loss
from forger.algorithms.resources import capacity_of, longest_rollout, require_resources
from forger.algorithms.schedule import MOST_IN_A_ROUND
from forger.algorithms.settings import forging_learner
from forger.algorithms.stretches import recorded_stretches
from forger.chains.check import require_playable
from forger.chains.forms import known_name, read_chain
from forger.chains.rules import rules_of
from forger.commands.provenance import keys_to_record
from forger.commands.resuming import checkpoint_of, inputs_of, is_finished, keeping_last_good
from forger.commands.settings.schemas import ITS_OWN, ForgeSettings
from forger.commands.stores import store_of, with_action_table
from forger.demos.store import Demos
from forger.demos.trajectory import Trajectory
from forger.errors import ForgerError
from forger.evaluation.tuning import play_keys
from forger.evaluation.validation import Allowance, Score, Validation
from forger.hub.logger import logging_to
from forger.io import console
from forger.io.checkpoint import Checkpoint
from forger.io.files import owning
from forger.io.outputs import keep_earlier, require_replaceable
from forger.replay.frames import FrameFile
from forger.rollout.actor import split_seeds, start_actors
from forger.rollout.recorder import random_play
from forger.worlds import world_kind
from forger.worlds.seeds import world_seeds

_PAPER_DECISIONS = 1_000_000
_VALIDATION_SHARE, _OVERRUN = 0.5, 1.5  # of the budget


def forge(settings: ForgeSettings) -> Path:
    folder = Path(settings.run_dir)
    if settings.demos == ITS_OWN:
        trained = open_weights(Path(settings.weights), settings.chain) if settings.weights else None
        settings = replace(settings, demos=store_of(trained, settings.weights))
    subagents = _starting_subagents(settings)
    start, items = subagents.export(), _items_to_forge(settings, subagents)
    settings = replace(settings, world=start.world)
    given, budget, learner = settings, _budget(settings), forging_learner(settings.learner, settings.online)
    can_restore = world_kind(start.world).rewindable()
    online = settings.online if can_restore else replace(settings.online, saved_starts=False, retries=0)
    capacity = capacity_of(Loss(learner, online).online, start, budget.steps)
    loss = Loss(learner, replace(online, capacity=capacity))
    settings = replace(settings, online=replace(settings.online, capacity=capacity))
    loss.online.require_sense()
    _require_sense(settings, capacity, longest_rollout(start, online))
    with contextlib.ExitStack() as stack:
        demos = stack.enter_context(Demos(settings.demos, settings.world)) if settings.demos else None
        stack.enter_context(owning(folder))
        checkpoint = checkpoint_of(settings, inputs_of(start, demos))
        if is_finished(checkpoint, folder / "weights"):
            return folder / "weights"
        _make_room(settings, checkpoint)
        require_resources(start, folder, demos, loss.settings, settings.online)
        config = asdict(replace(settings, learner=loss.settings))
        logger = stack.enter_context(logging_to(settings.logger, "forge", folder, config))
        frames = stack.enter_context(FrameFile(start.inputs.layout.frame_shape, folder))
        loaded = (
            Demonstrations(start, loss, frames)
            if demos is None
            else load_demonstrations(demos, start, loss, frames, workers=settings.workers)
        )
        jobs = len(split_seeds(range(settings.online.round or MOST_IN_A_ROUND), start.world))
        workers = stack.enter_context(start_actors(settings.workers, start, jobs, beside_learner=True))
        validation = Validation(workers, start, settings.seed, _allowance(budget), folder / "forging")
        recorded = demos if online.saved_starts else None
        stretches = recorded_stretches(recorded, start, learner, workers, online.waypoints) if recorded else {}
        curriculum = Curriculum(start, items, stretches if online.saved_starts else None, settings.seed)
        forging = Forging(subagents, items, loaded, curriculum, settings.seed)
        with keeping_last_good(subagents.export, folder, "online.learning_rate"):
            best = forging.run(budget, workers, validation, checkpoint, logger)
        best = replace(best, training=best.training | {"keys": start.training.get("keys", {}) | keys_to_record(given)})
        checkpoint.finish(best.fingerprint(), partial(save_weights, best, folder / "weights"))

    _tell(validation.scores, budget, folder)
    console.say(f"It plays with {play_keys(best)}.")
    return folder / "weights"


def _make_room(settings: ForgeSettings, checkpoint: Checkpoint) -> None:
    """Validation writes its weights again and again. Those of another forging are kept."""
    folder, inputs = Path(settings.run_dir), [settings.weights, settings.demos, settings.chain]
    validated = [folder / "forging" / name for name in ("last", "best")]
    for output in (*validated, folder / "last-good"):
        require_replaceable(output, "run_dir", inputs, is_weights)
    if (left := list(filter(Path.exists, validated))) and not checkpoint.exists:
        keep_earlier(*left)


def _tell(scores: list[Score], budget: ForgeSettings, folder: Path) -> None:
    start, last, kept = scores[0], scores[-1], next(score for score in scores if score.kept)
    console.table(
        ["Validation after", "Updates", *start.rates, "Reward"],
        [
            [f"{s.steps:,} steps", f"{s.update:,}", *(f"{rate:.0%}" for rate in s.rates.values()), f"{s.reward:.2f}"]
            for s in scores
        ],
    )
    further = sum(score.played + score.to_decide for score in scores)
    console.say(f"Each row has {last.episodes} episodes, and validation played {further:,} further steps in all.")
    if not last.update:
        console.warn("The budget ended before the first update. Raise steps=, or lower online.start.")
    elif kept is start:
        console.warn(
            "Forging didn't beat the agent that it began with, so that one is kept. "
            f"The forged one is in {folder / 'forging' / 'last'}."
        )
    if budget.steps and last.steps > _OVERRUN * budget.steps:
        console.warn(
            f"Whole rounds took steps={budget.steps} to {last.steps:,}. Leave online.round unset to keep to it."
        )
    console.say(f"Wrote {folder / 'weights'}: the best of these, from step {kept.steps:,}.")


def _require_sense(settings: ForgeSettings, capacity: int, longest: int) -> None:
    online = settings.online
    if settings.minutes == 0:
        raise ForgerError("minutes=0 leaves no time to forge in. Give a number above 0.")
    if capacity < max(longest, online.start + 1):
        raise ForgerError(
            f"online.capacity={capacity} must hold an episode of {longest} frames, and more than "
            f"online.start={online.start}. Raise {'online.memory_gib' if online.memory_gib is not None else 'it'}."
        )


def _allowance(budget: ForgeSettings) -> Allowance:
    share = _VALIDATION_SHARE / (budget.validations + 1)
    steps, minutes = budget.steps or math.inf, budget.minutes or math.inf
    return Allowance(budget.validation_episodes, share * steps, share * 60 * minutes)


def _budget(settings: ForgeSettings) -> ForgeSettings:
    kind = world_kind(settings.world)
    usual = None if settings.minutes else kind.forging_steps or _PAPER_DECISIONS * settings.world.frame_skip
    return replace(settings, steps=settings.steps or usual, tune=[] if kind.heavy else settings.tune)


@contextlib.contextmanager
def _episodes(settings: ForgeSettings) -> Iterator[Iterable[Trajectory]]:
    """A store's frames are read only when they are needed, so it stays open after its last episode."""
    if settings.demos:
        with Demos(settings.demos, settings.world) as demos:
            demos.require_world(settings.world, world_kind(settings.world).layout)
            yield demos
    else:
        yield random_play(settings.world, world_seeds("forging", settings.seed, 8, settings.world), steps=200)


def _starting_subagents(settings: ForgeSettings) -> SubAgents:
    if settings.weights:
        snapshot = snapshot_to_play(settings.weights, settings.chain, settings.world, settings.control)
        require_trainable(snapshot, settings.weights)
        return SubAgents(replace(snapshot, training=unscored(snapshot.training)))
    if not settings.chain and (settings.world.name != "gymnasium" or settings.world.inventory):
        raise ForgerError("A new agent has no chain. Give chain=, or weights= to start from.")
    rules = rules_of(settings.world)
    chain = read_chain(settings.chain, rules) if settings.chain else ()
    require_playable(chain, rules, settings.control.mode)
    with _episodes(settings) as episodes:
        settings = replace(settings, world=with_action_table(settings.world, episodes))
    with _episodes(settings) as episodes:
        blank = blank_snapshot(settings.world, settings.network, settings.control, chain, rules, episodes)
    return SubAgents(blank, items_needing_weights(blank.chain, rules), settings.seed)


def _items_to_forge(settings: ForgeSettings, subagents: SubAgents) -> list[str]:
    named = [known_name("item", item, subagents.items, "items") for item in settings.items]
    return list(dict.fromkeys(named)) or subagents.items
