"""Imitate: train each item's sub-agent on the demonstrations."""

import contextlib
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np

from forger.agent.controller import items_needing_weights
from forger.agent.loading import require_trainable
from forger.agent.snapshot import Snapshot, blank_snapshot, unscored
from forger.agent.storage import is_weights, read_weights, replace_weights
from forger.agent.subagents import SubAgents
from forger.algorithms import pretrain as imitation
from forger.algorithms.corrections import help_needed
from forger.algorithms.demo_buffers import load_demonstrations
from forger.algorithms.learner.trainer import Trainer
from forger.algorithms.objectives.table import Loss
from forger.algorithms.resources import require_resources
from forger.chains.chain import FLAT, Subtask, items_of
from forger.chains.check import require_playable
from forger.chains.forms import known_name, read_chain
from forger.chains.rules import rules_of
from forger.commands.provenance import demonstrators_record, keys_to_record, origin_of
from forger.commands.resuming import checkpoint_of, inputs_of, is_finished, keeping_last_good
from forger.commands.settings.schemas import PretrainSettings
from forger.commands.stores import with_action_table
from forger.demos.flaws import is_often_idle
from forger.demos.store import Demos, unfinished_of
from forger.errors import ForgerError
from forger.evaluation.tuning import episodes_after, tuned
from forger.hub.logger import logging_to
from forger.io import console
from forger.io.files import owning, recover
from forger.io.outputs import require_replaceable
from forger.networks.table import resolved
from forger.replay.frames import FrameFile
from forger.worlds import world_kind


def pretrain(settings: PretrainSettings, start_from: Path | None = None) -> Path:
    recover(folder := Path(settings.run_dir) / "weights")
    with Demos(settings.demos, settings.world) as demos:
        demos.require_world(settings.world, world_kind(settings.world).layout)
        settings.world = with_action_table(settings.world, demos)
        is_fine_control = world_kind(settings.world).layout.is_fine_control
        learner = imitation.suited_learner(settings.learner, demos.frames, is_fine_control)
    if any(unfinished_of(Path(settings.demos)).glob("[0-9]*.h5")):
        console.warn(
            f"{settings.demos} lacks episodes whose recording was cut off. To add them, give that command again."
        )
    loss = Loss(learner)
    with contextlib.ExitStack() as stack:
        demos = stack.enter_context(Demos(settings.demos, settings.world))
        start_from = folder if settings.items and folder.exists() else start_from
        old = read_weights(start_from) if start_from else None
        start = _starting_snapshot(settings, old, demos)
        stack.enter_context(owning(folder.parent))
        checkpoint = checkpoint_of(settings, inputs_of(start, demos))
        if not settings.items and is_finished(checkpoint, folder, ", or items= to train some of them further"):
            return folder
        require_replaceable(folder, "run_dir", [settings.demos, settings.chain], is_weights)
        require_resources(start, folder.parent, demos, learner)
        logger = stack.enter_context(logging_to(settings.logger, "pretrain", folder.parent, asdict(settings)))
        frames = stack.enter_context(FrameFile(start.inputs.layout.frame_shape, folder.parent))
        loaded = load_demonstrations(demos, start, loss, frames, learner.held_out, settings.workers)
        frames_taken = loaded.frames_taken
        items = _items_to_train(settings, start, list(frames_taken))
        subagents = SubAgents(start, items, settings.seed)
        replay = loaded.replay(subagents)
        trainer = Trainer(subagents, replay, loss, settings.seed)
        sizes = {item: replay.demos.sizes[item] for item in items}
        # A batch that shrank for few steps earns no more updates, or it would learn them by heart after all.
        updates = settings.updates or imitation.usual_updates(
            settings.learner.rows, sum(sizes.values()), is_often_idle(demos)
        )
        jobs = imitation.plan_jobs(settings, learner, settings.seed, sizes, updates, settings.network.shared)
        with keeping_last_good(subagents.export, folder.parent, "learner.learning_rate"):
            held_out_agreement = imitation.agreement_on_held_out(loaded, subagents)
            imitation.pretrain(jobs, trainer, held_out_agreement, checkpoint, logger)

        how = {"demonstrations": len(demos), "updates": updates, "seed": settings.seed}
        points = {item: trainer.curves.points[item] for item in items if item in trainer.curves.points}
        held_out = {item: share for job in jobs for item, share in (job.best.agreement or {}).items()}
        shares = held_out or {item: trainer.curves.latest("agreement", [item]) for item in items}
        agreement = {item: share for item, share in shares.items() if share >= 0}  # NaN where an item had no row
        training = {
            **unscored(start.training),
            "store": demos.fingerprint(),
            **logger.link,
            "settings": {**how, "item_updates": settings.item_updates, "learner": asdict(learner)},
            "pretrain": start.training.get("pretrain", {}) | points,
            "demo_frames": start.training.get("demo_frames", {})
            | {item: float(np.median(lengths)) for item, lengths in frames_taken.items()},
            "agreement": start.training.get("agreement", {}) | agreement,
            "demonstrator": demonstrators_record(demos, items_of((old or start).chain)),
            "help": help_needed(demos, start.chain, start.rules, start.world),
            "keys": start.training.get("keys", {}) | keys_to_record(settings) | origin_of(demos),
        }
        snapshot = replace(subagents.export(), chain=(old or start).chain, training=training)
        if settings.tune and not settings.may_play:
            console.say("The store names code, so play settings are picked in its world only with trust=true.")
        episodes = episodes_after(updates) if settings.may_play else 0
        snapshot = tuned(snapshot, settings.tune, episodes, settings.workers, settings.seed, demos)
        checkpoint.finish(snapshot.fingerprint(), partial(replace_weights, snapshot, folder))

    shown = {item: f"{share:.0%}" for item, share in agreement.items()}
    console.table(
        [
            "Item",
            "Segments",
            "Transitions",
            "Agreement on " + (f"{len(loaded.held_out)} held-out episodes" if held_out else "the steps trained on"),
        ],
        [[item, len(frames_taken[item]), f"{sizes[item]:,}", shown.get(item, "")] for item in items],
    )
    for job in (job for job in jobs if job.best.behind):
        console.say(
            f"Held-out agreement fell after update {job.best.update:,} of {job.done:,}, so those weights are kept."
        )
    if old and (new := [item for item in items if item not in items_of(old.chain) and item not in old.rules.needs]):
        console.say(f"It keeps its chain to {old.chain[-1]}. Play for what it has learned with goal={new[-1]}.")
    console.say(f"Wrote {folder}")
    return folder


def _starting_snapshot(settings: PretrainSettings, old: Snapshot | None, demos: Demos) -> Snapshot:
    """No tensors yet, unless `old` weights are trained further. Its chain is the one to segment by."""
    spellings, folder = demos.items if demos.layout else (), Path(settings.run_dir) / "weights"
    rules = old.rules if old and not settings.world.rules else rules_of(settings.world, spellings)
    if old and settings.chain == PretrainSettings.chain and not Path(settings.chain).exists():
        chain = old.chain
    else:
        chain = () if demos.is_flat or settings.flat else read_chain(settings.chain, rules, spellings)
    if settings.flat and rules.issues_commands and any(demo.commands for demo in demos):
        raise ForgerError("In this world only a chain's controller can craft and place. Leave flat=true out.")
    require_playable(chain, rules, settings.control.mode)
    network = settings.network
    # Memory would learn when a person moved and not why, or to go on with a smooth move whatever it sees.
    is_fine_control = world_kind(settings.world).layout.is_fine_control
    if network.memory is None and network.version > 2 and (is_fine_control or is_often_idle(demos)):
        network = replace(network, memory=False)
    with demos.reading():
        blank = blank_snapshot(settings.world, network, settings.control, chain, rules, demos)
    if not old:
        return blank
    require_trainable(old, folder)
    names = [*(rules.items or spellings), *rules.needs, *items_of(chain), FLAT]
    added = {known_name("item", item, names, "items") for item in settings.items} - {
        *items_of(chain),
        *rules.needs,
        FLAT,
    }
    blank = replace(blank, chain=(*(Subtask(item, 1) for item in sorted(added)), *chain))
    if old.network.version < blank.network.version:  # new items join the network that is there
        blank = replace(blank, network=resolved(replace(blank.network, version=old.network.version)))
    theirs, ours = (
        {"world": w.world.name, "encoder": w.world.encoder, **asdict(w.preprocessing), **asdict(w.network)}
        for w in (old, blank)
    )
    if theirs != ours:
        raise ForgerError(f"{folder} was trained with {theirs}, not {ours}. Use the same, or another run_dir=.")
    return replace(blank, trunk=old.trunk, items=old.items, training=old.training, encoding=old.encoding)


def _items_to_train(settings: PretrainSettings, start: Snapshot, demonstrated: list[str]) -> list[str]:
    required = items_needing_weights(start.chain, start.rules)
    known = [*required, *items_of(start.chain), *start.rules.needs]
    for item in settings.item_updates:
        known_name("item", item, known, "item_updates")
    items = list(dict.fromkeys(known_name("item", item, known, "items") for item in settings.items))
    items = items or [*required, *(need for need in start.rules.needs if need in demonstrated)]
    if missing := [item for item in items if item not in demonstrated]:
        raise ForgerError(
            f"No demonstration in {settings.demos} gains {', '.join(missing)}. Add demonstrations that do, "
            "extract a chain with an earlier goal=, or name the items to train with items=."
        )
    return items
