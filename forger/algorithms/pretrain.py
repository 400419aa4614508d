"""Imitation: train each sub-agent on its item's segments of the demonstrations, here or on workers."""

import contextlib
import tempfile
import time
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from forger.agent.subagents import SubAgents
from forger.agent.weights import Weights
from forger.algorithms.demo_buffers import DemoBuffers, load_demo_buffers, timeline_of
from forger.algorithms.held_out import PATIENCE, Best, agreement
from forger.algorithms.learner.curves import Point
from forger.algorithms.learner.optimiser import learning_rate
from forger.algorithms.learner.trainer import Trainer
from forger.algorithms.objectives.table import Loss
from forger.algorithms.settings import LearnerSettings, PretrainStage
from forger.demos.store import Demos
from forger.hub.logger import Logger
from forger.io import console
from forger.io.checkpoint import Checkpoint
from forger.replay.frames import FrameFile
from forger.replay.sampler import Portion, portions_by_size
from forger.rollout.workers import Workers

Judge = Callable[[Sequence[str]], dict[str, np.ndarray]]
_CURVE_POINTS, _CHECKS, _LEAST_BETWEEN_CHECKS = 50, 20, 100
_EPOCHS, _FEWEST_UPDATES, _MOST_UPDATES = 100, 1000, 7000
_LEAST_SECONDS = 5  # a job's state is as large as four networks, so it shouldn't travel after each update


@dataclass
class PretrainingJob:
    """The training of the items that share a network. No job depends on another. `state` is the trainer's."""

    portions: dict[str, Portion]
    updates: int
    learner: LearnerSettings
    seed: int
    done: int = 0
    state: Any = None
    best: Best = field(default_factory=Best)

    def passes(self, marks: int) -> bool:
        """Whether the last update went past one of that many even marks."""
        return self.done * marks // self.updates > (self.done - 1) * marks // self.updates


def imitate(job: PretrainingJob, trainer: Trainer, judge: Judge | None = None) -> Generator[dict[str, Point]]:
    """The pretraining loop. It yields after each update, with the points that it added to the curves."""
    items, subagents = list(job.portions), trainer.subagents
    group = next(group for group in subagents.groups if items[0] in group)
    if job.state:
        trainer.restore(job.state)
    else:
        trainer.begin(items, job.seed)
    while job.done < job.updates:
        rate = learning_rate(job.learner, (job.done + 0.5) / job.updates)
        trainer.update(job.portions, rate, another_follows=job.done + 1 < job.updates)
        job.done += 1
        checks = judge and job.passes(min(_CHECKS, max(1, job.updates // _LEAST_BETWEEN_CHECKS)))
        if judge and checks and (agrees := judge(items)):
            job.best.consider(agrees, subagents.parameters[group], job.done)
            for item, own in agrees.items():
                trainer.curves.note(item, "held_out_agreement", own.mean())
            job.updates = job.done if job.best.behind == PATIENCE else job.updates
        if job.done == job.updates and job.best.behind:
            subagents.parameters[group] = subagents.held(job.best.parameters)
        is_point = checks or job.done % max(1, job.updates // _CURVE_POINTS) == 0 or job.done in (1, job.updates)
        yield trainer.curves.close_point(job.done) if is_point else {}


def judge_of(demos: DemoBuffers, subagents: SubAgents, start: Weights, frames: FrameFile, loss: Loss) -> Judge | None:
    timeline = timeline_of(demos.held_out, subagents.items, [0], start.world.frame_skip)
    return timeline and partial(
        agreement, subagents, timeline, frames, loss.settings.rare_actions * bool(subagents.state_size)
    )


def total_updates(stage: PretrainStage, learner: LearnerSettings, sizes: Mapping[str, int]) -> int:
    usual = _EPOCHS * sum(sizes.values()) // learner.batch_size
    return stage.updates or min(max(usual, _FEWEST_UPDATES), _MOST_UPDATES)


def plan_jobs(
    stage: PretrainStage, learner: LearnerSettings, seed: int, sizes: dict[str, int], shared: bool
) -> list[PretrainingJob]:
    portions, total = portions_by_size(sizes), total_updates(stage, learner, sizes)
    if shared:
        return [PretrainingJob(portions, total, learner, seed)]
    updates = {item: round(portion.weight * total) for item, portion in portions.items()} | stage.item_updates
    return [PretrainingJob({item: portions[item]}, max(1, updates[item]), learner, seed) for item in portions]


def pretrain(
    jobs: list[PretrainingJob],
    trainer: Trainer,
    judge: Judge | None,
    checkpoint: Checkpoint,
    logger: Logger,
    workers: Workers["Imitator"] | None = None,
) -> None:
    """Do the jobs, from their checkpoint if there is one. With `workers`, `trainer` only keeps up with them."""

    def resume(state: Mapping[str, Any]) -> None:
        for job, saved in zip(jobs, state["lessons"], strict=True):
            job.done, job.state = saved["done"], saved["trainer"]
            job.updates, job.best = saved.get("updates", job.updates), Best(**saved.get("best", {}))
            if job.state:
                trainer.restore(job.state)

    def state(running: PretrainingJob | None = None) -> dict[str, Any]:
        if running:
            running.state = trainer.state(running.portions)
        return {
            "lessons": [
                {"done": job.done, "trainer": job.state, "updates": job.updates, "best": vars(job.best)} for job in jobs
            ]
        }

    checkpoint.restore(resume)
    with console.progress("Pretraining", sum(job.updates - job.done for job in jobs)) as advance:
        for job in () if workers else jobs:
            for points in imitate(job, trainer, judge):
                logger.log(points)
                checkpoint.save_if_due(partial(state, job))
                advance(note=f"held-out agreement {job.best.highest:.0%}" if job.best.update else "")
            job.state = trainer.state(job.portions)
        while workers and (left := [job for job in jobs if job.done < job.updates]):
            for job, later in zip(left, workers.map(Imitator.work_until_checkpoint, left, True), strict=True):
                trainer.restore(later.state)
                for item in job.portions:
                    for point in trainer.curves.points[item]:
                        if point["update"] > job.done:
                            logger.log({item: point})
                advance(later.done - job.done)
                vars(job).update(vars(later))
            checkpoint.save_if_due(state)
    checkpoint.save(state)  # picking the play settings takes a while, and no update is to be lost to it


class Imitator:
    """A worker with its own buffers. It keeps nothing of a job, so any other can go on where it stopped."""

    def __init__(
        self, store: str, start: Weights, items: list[str], loss: Loss, seed: int, seconds: float, _number: int
    ) -> None:
        self._seconds = max(seconds, _LEAST_SECONDS)
        self._frames = FrameFile(start.inputs.layout.frame_shape, Path(tempfile.gettempdir()))
        with Demos(store, start.world) as demos:
            loaded = load_demo_buffers(demos, start, loss, self._frames, loss.settings.held_out)
        subagents = SubAgents(start, items, seed)
        self._trainer = Trainer(subagents, loaded.replay(subagents, start, loss, self._frames), loss, seed)
        self._judge = judge_of(loaded, subagents, start, self._frames, loss)

    def work_until_checkpoint(self, job: PretrainingJob) -> PretrainingJob:
        end = time.monotonic() + self._seconds
        with contextlib.closing(imitate(job, self._trainer, self._judge)) as updates:
            for _ in updates:
                if time.monotonic() > end:
                    break
        return replace(job, state=self._trainer.state(list(job.portions)))

    def close(self) -> None:
        self._frames.close()
