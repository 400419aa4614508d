"""Imitate: train each item's sub-agent on the demonstrations with DQfD."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from forger import console
from forger.agents.controller import items_needing_weights
from forger.agents.curves import Curves
from forger.agents.demo_buffers import load_demo_buffers
from forger.agents.frames import FrameFile
from forger.agents.learner import learning_rate
from forger.agents.replay import Portion, Replay, portions_by_size
from forger.agents.subagents import SubAgents
from forger.agents.trainer import Trainer
from forger.agents.weights import Weights, read_weights, save_weights
from forger.chains.chain import items_of
from forger.chains.check import check_chain
from forger.chains.forms import known_name, read_chain
from forger.chains.rules import load_rules
from forger.demos.store import Demos
from forger.errors import ForgerError
from forger.hub.logger import Logger, logging_to
from forger.settings import PretrainSettings
from forger.worlds import world_kind

_CURVE_POINTS = 50


def pretrain(settings: PretrainSettings) -> Path:
    folder, kind = Path(settings.run_dir) / "weights", world_kind(settings.world)
    with Demos(settings.demos) as demos:
        start = _starting_weights(settings, folder, demos.is_flat)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with (
            logging_to(settings.logger, "pretrain", folder.parent, asdict(settings)) as logger,
            FrameFile(kind.frame_shape, folder.parent) as frames,
        ):
            buffers, frames_taken = load_demo_buffers(demos, start, settings.learner, frames)
            items = _items_to_train(settings, start, list(buffers))
            replay = Replay(buffers, frames, kind, settings.learner)
            subagents = SubAgents(start, items, settings.seed)
            curves = _imitate(subagents, replay, items, settings, logger)
            link, demo_count = logger.link, len(demos)

    console.table(
        ["Item", "Slices", "Transitions", "Agreement on replayed steps"],
        [[i, len(frames_taken[i]), f"{len(buffers[i]):,}", f"{curves.latest('agreement', [i]):.0%}"] for i in items],
    )
    how = {"demonstrations": demo_count, "updates": settings.updates, "seed": settings.seed}
    training = {
        **link,
        "settings": {**how, "item_updates": settings.item_updates, "learner": asdict(settings.learner)},
        "pretrain": start.training.get("pretrain", {}) | curves.points,
        "demo_frames": {item: float(np.median(lengths)) for item, lengths in frames_taken.items()},
    }
    save_weights(replace(subagents.export(), training=training), folder)
    console.say(f"Wrote {folder}")
    return folder


def _imitate(
    subagents: SubAgents, replay: Replay, items: list[str], settings: PretrainSettings, logger: Logger
) -> Curves:
    trainer = Trainer(subagents, replay, settings.seed)
    portions = portions_by_size({item: len(replay.demos[item]) for item in items})
    schedule: list[tuple[dict[str, Portion], int]] = [(portions, settings.updates)]
    if not settings.network.shared:
        schedule = [
            ({item: portion}, max(1, settings.item_updates.get(item, round(portion.weight * settings.updates))))
            for item, portion in portions.items()
        ]
    with console.progress("Pretraining", sum(updates for _, updates in schedule)) as advance:
        for trained, updates in schedule:
            rates = [learning_rate(settings.learner, (update + 0.5) / updates) for update in range(updates)]
            for update in trainer.train(trained, rates):
                if update % max(1, updates // _CURVE_POINTS) == 0 or update in (1, updates):
                    logger.log(trainer.curves.close_point(update))
                    note = f"agreement {trainer.curves.latest('agreement', list(trained)):.0%}"
                advance(note=note)
    return trainer.curves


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
