"""Imitation: train each sub-agent on its item's segments of the demonstrations."""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from forger.agent.subagents import SubAgents
from forger.algorithms.demo_buffers import Demonstrations
from forger.algorithms.held_out import PATIENCE, Best, agreement
from forger.algorithms.learner.curves import Point
from forger.algorithms.learner.optimiser import learning_rate
from forger.algorithms.learner.trainer import Trainer
from forger.algorithms.settings import LearnerSettings, PretrainStage
from forger.hub.logger import Logger
from forger.io import console
from forger.io.checkpoint import Checkpoint
from forger.replay.sampler import BatchShare, batch_shares_by_size

Agreement = Callable[[Sequence[str]], dict[str, np.ndarray]]
_CURVE_POINTS, _CHECKS, _LEAST_BETWEEN_CHECKS = 50, 20, 100
_EPOCHS, _EPOCHS_IN_REAL_TIME, _FEWEST_UPDATES, _MOST_UPDATES = 100, 10, 1000, 7000
_BATCHES_AN_EPOCH, _FEWEST_ROWS, _MOST_ROWS_AT_FULL_DECAY = 64, 64, 256


@dataclass
class PretrainingJob:
    """The training of the items that share a network. No job depends on another. `state` is the trainer's."""

    batch_shares: dict[str, BatchShare]
    updates: int
    learner: LearnerSettings
    seed: int
    done: int = 0
    state: Any = None
    best: Best = field(default_factory=Best)

    def passes(self, marks: int) -> bool:
        """Whether the last update went past one of that many even marks."""
        return self.done * marks // self.updates > (self.done - 1) * marks // self.updates


def imitate(
    job: PretrainingJob, trainer: Trainer, held_out_agreement: Agreement | None = None
) -> Generator[dict[str, Point]]:
    """The pretraining loop. It yields after each update, with the points that it added to the curves."""
    items, subagents = list(job.batch_shares), trainer.subagents
    group = next(group for group in subagents.groups if items[0] in group)
    if job.state:
        trainer.restore(job.state)
    else:
        trainer.begin(items, job.seed)
    while job.done < job.updates:
        rate = learning_rate(job.learner, (job.done + 0.5) / job.updates)
        trainer.update(job.batch_shares, rate, another_follows=job.done + 1 < job.updates)
        job.done += 1
        checks = held_out_agreement and job.passes(min(_CHECKS, max(1, job.updates // _LEAST_BETWEEN_CHECKS)))
        if held_out_agreement and checks and (agrees := held_out_agreement(items)):
            job.best.consider(agrees, subagents.parameters[group], job.done)
            for item, own in agrees.items():
                trainer.curves.note(item, "held_out_agreement", own.mean())
            job.updates = job.done if job.best.behind == PATIENCE else job.updates
        if job.done == job.updates and job.best.behind:
            subagents.parameters[group] = subagents.held(job.best.parameters)
        is_point = checks or job.done % max(1, job.updates // _CURVE_POINTS) == 0 or job.done in (1, job.updates)
        yield trainer.curves.close_point(job.done) if is_point else {}


def agreement_on_held_out(demos: Demonstrations, subagents: SubAgents) -> Agreement | None:
    held_out = demos.buffer(demos.held_out, subagents.items, offsets=1)
    rare_actions = demos.loss.settings.rare_actions
    return partial(agreement, subagents, held_out, demos.frames, rare_actions) if held_out.items.size else None


def suited_learner(learner: LearnerSettings, steps: int, is_fine_control: bool) -> LearnerSettings:
    """Small batches and a strong decay keep a clone of few steps from learning their flaws by heart.

    A decay also blurs the small differences that a balance turns on.
    """
    rows = learner.batch_size or min(max(steps // _BATCHES_AN_EPOCH, _FEWEST_ROWS), learner.rows)
    usual, given = 0.0 if is_fine_control else min(1.0, _MOST_ROWS_AT_FULL_DECAY / rows), learner.weight_decay
    return replace(learner, batch_size=rows, weight_decay=usual if given is None else given)


def usual_updates(batch_size: int, transitions: int, is_real_time: bool) -> int:
    """When a person moves in real time is mostly noise, and many passes would learn that by heart."""
    epochs = _EPOCHS_IN_REAL_TIME if is_real_time else _EPOCHS
    return min(max(epochs * transitions // batch_size, _FEWEST_UPDATES), _MOST_UPDATES)


def plan_jobs(
    stage: PretrainStage, learner: LearnerSettings, seed: int, sizes: dict[str, int], total: int, shared: bool
) -> list[PretrainingJob]:
    batch_shares = batch_shares_by_size(sizes)
    if shared:
        return [PretrainingJob(batch_shares, total, learner, seed)]
    updates = {item: round(share.weight * total) for item, share in batch_shares.items()} | stage.item_updates
    return [PretrainingJob({item: batch_shares[item]}, max(1, updates[item]), learner, seed) for item in batch_shares]


def pretrain(
    jobs: list[PretrainingJob],
    trainer: Trainer,
    held_out_agreement: Agreement | None,
    checkpoint: Checkpoint,
    logger: Logger,
) -> None:
    """Do the jobs, from their checkpoint if there is one."""

    def resume(state: Mapping[str, Any]) -> None:
        for job, saved in zip(jobs, state["jobs"], strict=True):
            job.done, job.state = saved["done"], saved["trainer"]
            job.updates, job.best = saved["updates"] or job.updates, Best(**saved["best"])
            if job.state:
                trainer.restore(job.state)

    def state(running: PretrainingJob | None = None) -> dict[str, Any]:
        if running:
            running.state = trainer.state(running.batch_shares)
        saved = [
            {"done": job.done, "trainer": job.state, "updates": job.updates, "best": vars(job.best)} for job in jobs
        ]
        return {"jobs": saved}

    checkpoint.restore(resume)
    with console.progress("Pretraining", sum(job.updates - job.done for job in jobs)) as advance:
        for job in jobs:
            for points in imitate(job, trainer, held_out_agreement):
                logger.log(points)
                checkpoint.save_if_due(partial(state, job))
                advance(note=f"held-out agreement {job.best.highest:.0%}" if job.best.update else "")
            job.state = trainer.state(job.batch_shares) | {"replay": None}  # no later job draws by its priorities
    checkpoint.save(state)  # picking the play settings takes a while, and no update is to be lost to it
