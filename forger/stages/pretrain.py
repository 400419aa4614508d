"""Imitate: train each item's sub-agent on the demonstrations with DQfD."""

import contextlib
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from forger import console
from forger.agents.controller import items_needing_weights
from forger.agents.demo_buffers import load_demo_buffers
from forger.agents.frames import FrameFile
from forger.agents.learner import learning_rate
from forger.agents.replay import Portion, Replay, portions_by_size
from forger.agents.subagents import SubAgents
from forger.agents.trainer import Trainer
from forger.agents.weights import Weights, read_weights, save_weights
from forger.chains.chain import items_of
from forger.chains.check import check_chain
from forger.chains.forms import known_name, read_chain, to_tokens
from forger.chains.rules import load_rules
from forger.demos.store import Demos
from forger.errors import ForgerError
from forger.files import owning
from forger.hub.logger import Logger, logging_to
from forger.settings import PretrainSettings
from forger.stages.checkpoint import Checkpoint
from forger.worlds import world_kind

_CURVE_POINTS = 50
# The items that train together, each with the learning rates of its updates.
Schedule = list[tuple[dict[str, Portion], list[float]]]


def pretrain(settings: PretrainSettings) -> Path:
    folder, kind = Path(settings.run_dir) / "weights", world_kind(settings.world)
    with contextlib.ExitStack() as stack:
        demos = stack.enter_context(Demos(settings.demos))
        start = _starting_weights(settings, folder, demos.is_flat)
        stack.enter_context(owning(folder.parent))
        logger = stack.enter_context(logging_to(settings.logger, "pretrain", folder.parent, asdict(settings)))
        frames = stack.enter_context(FrameFile(kind.frame_shape, folder.parent))
        buffers, frames_taken = load_demo_buffers(demos, start, settings.learner, frames)
        items = _items_to_train(settings, start, list(buffers))
        subagents = SubAgents(start, items, settings.seed)
        trainer = Trainer(subagents, Replay(buffers, frames, kind, settings.learner), settings.seed)
        inputs = {"the store": demos.fingerprint(), "the chain": to_tokens(start.chain)}
        checkpoint = Checkpoint(folder.parent / "pretrain-checkpoint.h5", settings, inputs)
        _imitate(trainer, _schedule(settings, {item: len(buffers[item]) for item in items}), checkpoint, logger)

        how = {"demonstrations": len(demos), "updates": settings.updates, "seed": settings.seed}
        training = {
            **logger.link,
            "settings": {**how, "item_updates": settings.item_updates, "learner": asdict(settings.learner)},
            "pretrain": start.training.get("pretrain", {}) | trainer.curves.points,
            "demo_frames": {item: float(np.median(lengths)) for item, lengths in frames_taken.items()},
        }
        save_weights(replace(subagents.export(), training=training), folder)
        checkpoint.discard()

    agreement = {item: trainer.curves.latest("agreement", [item]) for item in items}
    console.table(
        ["Item", "Slices", "Transitions", "Agreement on replayed steps"],
        [[item, len(frames_taken[item]), f"{len(buffers[item]):,}", f"{agreement[item]:.0%}"] for item in items],
    )
    console.say(f"Wrote {folder}")
    return folder


def _schedule(settings: PretrainSettings, sizes: dict[str, int]) -> Schedule:
    portions = portions_by_size(sizes)
    counts = [(portions, settings.updates)]
    if not settings.network.shared:
        counts = [
            ({item: portion}, max(1, settings.item_updates.get(item, round(portion.weight * settings.updates))))
            for item, portion in portions.items()
        ]
    return [
        (part, [learning_rate(settings.learner, (n + 0.5) / count) for n in range(count)]) for part, count in counts
    ]


def _imitate(trainer: Trainer, schedule: Schedule, checkpoint: Checkpoint, logger: Logger) -> None:
    done, note = [0] * len(schedule), ""

    def resume(state: Mapping[str, Any]) -> None:
        done[:] = state["done"]
        trainer.restore(state["trainer"])

    checkpoint.restore(resume)
    with console.progress("Pretraining", sum(len(rates) for _, rates in schedule) - sum(done)) as advance:
        for part, (portions, rates) in enumerate(schedule):
            for _ in trainer.train(portions, rates[done[part] :]):
                update = done[part] = done[part] + 1
                if update % max(1, len(rates) // _CURVE_POINTS) == 0 or update in (1, len(rates)):
                    logger.log(trainer.curves.close_point(update))
                    note = f"agreement {trainer.curves.latest('agreement', list(portions)):.0%}"
                checkpoint.save_if_due(lambda: {"done": done, "trainer": trainer.state()})
                advance(note=note)


def _starting_weights(settings: PretrainSettings, folder: Path, flat: bool) -> Weights:
    """No tensors yet, unless `items` are being added to the weights that `folder` holds."""
    rules = load_rules(settings.world.name, settings.world.rules)
    chain = () if flat else read_chain(settings.chain, rules)
    if chain and not (verdict := check_chain(chain, rules)).ok:
        console.warn(f"The chain can't be played as written. {verdict.message}")
    blank = Weights(settings.world, settings.network, settings.control, chain, rules)
    if not folder.exists():
        return blank
    if not settings.items:
        raise ForgerError(f"{folder} exists already. Give another run_dir=, or items= to train some of them further.")
    old = read_weights(folder)
    theirs, ours = ({"world": w.world.name, **asdict(w.preprocessing), **asdict(w.network)} for w in (old, blank))
    if theirs != ours:
        raise ForgerError(f"{folder} was trained with {theirs}, not {ours}. Use the same, or another run_dir=.")
    return replace(blank, trunk=old.trunk, items=old.items, training=old.training)


def _items_to_train(settings: PretrainSettings, start: Weights, shown: list[str]) -> list[str]:
    required = items_needing_weights(start.chain, start.rules)
    known = [*required, *items_of(start.chain), *start.rules.needs]
    for item in settings.item_updates:
        known_name("item", item, known, "item_updates")
    items = list(dict.fromkeys(known_name("item", item, known, "items") for item in settings.items))
    items = items or [*required, *(need for need in start.rules.needs if need in shown)]
    if missing := [item for item in items if item not in shown]:
        raise ForgerError(
            f"No demonstration in {settings.demos} gains {', '.join(missing)}. Add demonstrations that do, "
            "extract a chain with an earlier goal=, or name the items to train with items=."
        )
    return items
