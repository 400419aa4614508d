"""Imitation: train each sub-agent on its item's segments of the demonstrations, here or on workers."""

import contextlib
import tempfile
import time
from collections.abc import Generator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from forger.agent.subagents import SubAgents
from forger.agent.weights import Weights
from forger.algorithms.demo_buffers import load_demo_buffers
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
from forger.replay.sampler import Portion, Replay, portions_by_size
from forger.rollout.workers import Workers

_CURVE_POINTS = 50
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


def imitate(job: PretrainingJob, trainer: Trainer) -> Generator[dict[str, Point]]:
    """The pretraining loop. It yields after each update, with the points that it added to the curves."""
    if job.state:
        trainer.restore(job.state)
    else:
        trainer.begin(list(job.portions), job.seed)
    while job.done < job.updates:
        rate = learning_rate(job.learner, (job.done + 0.5) / job.updates)
        trainer.update(job.portions, rate, another_follows=job.done + 1 < job.updates)
        job.done += 1
        is_point = job.done % max(1, job.updates // _CURVE_POINTS) == 0 or job.done in (1, job.updates)
        yield trainer.curves.close_point(job.done) if is_point else {}


def plan_jobs(
    stage: PretrainStage, learner: LearnerSettings, seed: int, sizes: dict[str, int], shared: bool
) -> list[PretrainingJob]:
    portions = portions_by_size(sizes)
    if shared:
        return [PretrainingJob(portions, stage.updates, learner, seed)]
    updates = {item: round(portion.weight * stage.updates) for item, portion in portions.items()} | stage.item_updates
    return [PretrainingJob({item: portions[item]}, max(1, updates[item]), learner, seed) for item in portions]


def pretrain(
    jobs: list[PretrainingJob],
    trainer: Trainer,
    checkpoint: Checkpoint,
    logger: Logger,
    workers: Workers["Imitator"] | None = None,
) -> None:
    """Do the jobs, from their checkpoint if there is one. With `workers`, `trainer` only keeps up with them."""

    def resume(state: Mapping[str, Any]) -> None:
        for job, saved in zip(jobs, state["lessons"], strict=True):
            job.done, job.state = saved["done"], saved["trainer"]
            if job.state:
                trainer.restore(job.state)

    def state(running: PretrainingJob | None = None) -> dict[str, Any]:
        if running:
            running.state = trainer.state(running.portions)
        return {"lessons": [{"done": job.done, "trainer": job.state} for job in jobs]}

    checkpoint.restore(resume)
    with console.progress("Pretraining", sum(job.updates - job.done for job in jobs)) as advance:
        for job in () if workers else jobs:
            for points in imitate(job, trainer):
                logger.log(points)
                checkpoint.save_if_due(partial(state, job))
                advance(note=f"agreement {trainer.curves.latest('agreement', list(job.portions)):.0%}")
            job.state = trainer.state(job.portions)
        while workers and (left := [job for job in jobs if job.done < job.updates]):
            for job, later in zip(left, workers.map(Imitator.work_until_checkpoint, left, True), strict=True):
                trainer.restore(later.state)
                for item in job.portions:
                    for point in trainer.curves.points[item]:
                        if point["update"] > job.done:
                            logger.log({item: point})
                advance(later.done - job.done)
                job.done, job.state = later.done, later.state
            checkpoint.save_if_due(state)


class Imitator:
    """A worker with its own buffers. It keeps nothing of a job, so any other can go on where it stopped."""

    def __init__(
        self, store: str, start: Weights, items: list[str], loss: Loss, seed: int, seconds: float, _number: int
    ) -> None:
        self._seconds = max(seconds, _LEAST_SECONDS)
        self._frames = FrameFile(start.inputs.layout.frame_shape, Path(tempfile.gettempdir()))
        with Demos(store) as demos:
            buffers = load_demo_buffers(demos, start, loss, self._frames).buffers
        replay = Replay(buffers, self._frames, start.inputs, loss.settings)
        self._trainer = Trainer(SubAgents(start, items, seed), replay, loss, seed)

    def work_until_checkpoint(self, job: PretrainingJob) -> PretrainingJob:
        end = time.monotonic() + self._seconds
        with contextlib.closing(imitate(job, self._trainer)) as updates:
            for _ in updates:
                if time.monotonic() > end:
                    break
        return replace(job, state=self._trainer.state(list(job.portions)))

    def close(self) -> None:
        self._frames.close()
