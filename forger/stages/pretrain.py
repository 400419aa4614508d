"""Imitate: train each item's sub-agent on the demonstrations with DQfD."""

import contextlib
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from forger import console
from forger.agents.controller import items_needing_weights
from forger.agents.demo_buffers import load_demo_buffers
from forger.agents.frames import FrameFile
from forger.agents.preprocess import world_as_seen
from forger.agents.replay import Replay
from forger.agents.subagents import SubAgents
from forger.agents.trainer import Trainer
from forger.agents.weights import Weights, read_weights, save_weights
from forger.chains.chain import items_of
from forger.chains.check import check_chain
from forger.chains.forms import known_name, read_chain
from forger.chains.rules import load_rules
from forger.demos.store import Demos
from forger.errors import ForgerError
from forger.files import owning, recover
from forger.hub.logger import Logger, logging_to
from forger.plugins import files_named_in
from forger.settings import PretrainSettings
from forger.stages.checkpoint import Checkpoint
from forger.stages.imitation import Imitator, Lesson, plan_lessons, take
from forger.stages.room import require_room
from forger.stages.training import inputs_of, is_finished, keeping_last_good
from forger.workers import Workers, start_workers


def pretrain(settings: PretrainSettings) -> Path:
    folder, kind = Path(settings.run_dir) / "weights", world_as_seen(settings.world, settings.network)
    recover(folder)
    with contextlib.ExitStack() as stack:
        demos = stack.enter_context(Demos(settings.demos))
        start = _starting_weights(settings, folder, demos)
        stack.enter_context(owning(folder.parent))
        checkpoint = Checkpoint("pretrain", settings, inputs_of(start, demos))
        if not settings.items and is_finished(checkpoint, folder, ", or items= to train some of them further"):
            return folder
        require_room(start, folder.parent, demos)
        logger = stack.enter_context(logging_to(settings.logger, "pretrain", folder.parent, asdict(settings)))
        frames = stack.enter_context(FrameFile(kind.frame_shape, folder.parent))
        buffers, frames_taken = load_demo_buffers(demos, start, settings.learner, frames)
        items = _items_to_train(settings, start, list(buffers))
        subagents = SubAgents(start, items, settings.seed)
        trainer = Trainer(subagents, Replay(buffers, frames, kind, settings.learner), settings.seed)
        lessons = plan_lessons(settings, {item: len(buffers[item]) for item in items})
        checkpoint.restore(partial(_resume, lessons, trainer))
        with keeping_last_good(subagents, folder.parent, "learner.learning_rate"):
            if settings.workers.name == "ray" and len(lessons) > 1:
                build, files = (
                    partial(Imitator, settings, start, items),
                    [settings.demos, *files_named_in(start.network)],
                )
                with start_workers(settings.workers, build, len(lessons), files=files) as workers:
                    _imitate_on(workers, lessons, trainer, checkpoint, logger)
            else:
                _imitate(lessons, trainer, settings, checkpoint, logger)

        how = {"demonstrations": len(demos), "updates": settings.updates, "seed": settings.seed}
        points = {item: trainer.curves.points[item] for item in items if item in trainer.curves.points}
        training = {
            **logger.link,
            "settings": {**how, "item_updates": settings.item_updates, "learner": asdict(settings.learner)},
            "pretrain": start.training.get("pretrain", {}) | points,
            "demo_frames": {item: float(np.median(lengths)) for item, lengths in frames_taken.items()},
        }
        weights = replace(subagents.export(), training=training)
        checkpoint.finish(weights.fingerprint(), partial(save_weights, weights, folder))

    agreement = {item: trainer.curves.latest("agreement", [item]) for item in items}
    console.table(
        ["Item", "Slices", "Transitions", "Agreement on replayed steps"],
        [[item, len(frames_taken[item]), f"{len(buffers[item]):,}", f"{agreement[item]:.0%}"] for item in items],
    )
    console.say(f"Wrote {folder}")
    return folder


def _imitate(
    lessons: list[Lesson], trainer: Trainer, settings: PretrainSettings, checkpoint: Checkpoint, logger: Logger
) -> None:
    def state() -> dict[str, Any]:
        lesson.state = trainer.state(lesson.portions)
        return _state_of(lessons)

    with console.progress("Pretraining", sum(lesson.updates - lesson.done for lesson in lessons)) as advance:
        for lesson in lessons:
            for points in take(lesson, trainer, settings):
                logger.log(points)
                checkpoint.save_if_due(state)
                advance(note=f"agreement {trainer.curves.latest('agreement', list(lesson.portions)):.0%}")
            lesson.state = trainer.state(lesson.portions)


def _imitate_on(
    workers: Workers[Imitator], lessons: list[Lesson], trainer: Trainer, checkpoint: Checkpoint, logger: Logger
) -> None:
    """`trainer` only keeps up with what the workers send back."""
    with console.progress("Pretraining", sum(lesson.updates - lesson.done for lesson in lessons)) as advance:
        while left := [lesson for lesson in lessons if lesson.done < lesson.updates]:
            for lesson, later in zip(left, workers.map(Imitator.take_until_checkpoint, left, True), strict=True):
                trainer.restore(later.state)
                for item in lesson.portions:
                    for point in trainer.curves.points[item]:
                        if point["update"] > lesson.done:
                            logger.log({item: point})
                advance(later.done - lesson.done)
                lesson.done, lesson.state = later.done, later.state
            checkpoint.save_if_due(partial(_state_of, lessons))


def _state_of(lessons: list[Lesson]) -> dict[str, Any]:
    return {"lessons": [{"done": lesson.done, "trainer": lesson.state} for lesson in lessons]}


def _resume(lessons: list[Lesson], trainer: Trainer, state: Mapping[str, Any]) -> None:
    for lesson, saved in zip(lessons, state["lessons"], strict=True):
        lesson.done, lesson.state = saved["done"], saved["trainer"]
        if lesson.state:
            trainer.restore(lesson.state)


def _starting_weights(settings: PretrainSettings, folder: Path, demos: Demos) -> Weights:
    """No tensors yet, unless `items` are being added to the weights that `folder` holds."""
    spellings = demos.items if demos.layout else ()
    rules = load_rules(settings.world.name, settings.world.rules, spellings)
    chain = () if demos.is_flat else read_chain(settings.chain, rules, spellings)
    if chain and not (verdict := check_chain(chain, rules)).ok:
        console.warn(f"The chain can't be played as written. {verdict.message}")
    blank = Weights(settings.world, settings.network, settings.control, chain, rules)
    if not (settings.items and folder.exists()):
        return blank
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
