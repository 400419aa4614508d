"""Pretraining's lessons, one for each network, taken here or spread over workers."""

import contextlib
import tempfile
import time
from collections.abc import Generator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from forger.agents.demo_buffers import load_demo_buffers
from forger.agents.frames import FrameFile
from forger.agents.optimiser import learning_rate
from forger.agents.replay import Portion, Replay, portions_by_size
from forger.agents.subagents import SubAgents
from forger.agents.trainer import Trainer
from forger.agents.weights import Weights
from forger.demos.store import Demos
from forger.settings import PretrainSettings

_CURVE_POINTS = 50
_LEAST_SECONDS = 5  # a lesson's state is as large as four networks, so it shouldn't travel after each update


@dataclass
class Lesson:
    """The training of the items that share a network. No lesson depends on another. `state` is the trainer's."""

    portions: dict[str, Portion]
    updates: int
    done: int = 0
    state: Any = None


def plan_lessons(settings: PretrainSettings, sizes: dict[str, int]) -> list[Lesson]:
    portions = portions_by_size(sizes)
    if settings.network.shared:
        return [Lesson(portions, settings.updates)]
    return [
        Lesson({item: portion}, max(1, settings.item_updates.get(item, round(portion.weight * settings.updates))))
        for item, portion in portions.items()
    ]


def take(lesson: Lesson, trainer: Trainer, settings: PretrainSettings) -> Generator[dict[str, dict[str, float]]]:
    """Go on with a lesson. Yields after each update, with the points that it added to the curves."""
    if lesson.state:
        trainer.restore(lesson.state)
    else:
        trainer.begin(list(lesson.portions), settings.seed)
    rates = [learning_rate(settings.learner, (n + 0.5) / lesson.updates) for n in range(lesson.done, lesson.updates)]
    for _ in trainer.train(lesson.portions, rates):
        lesson.done += 1
        is_point = lesson.done % max(1, lesson.updates // _CURVE_POINTS) == 0 or lesson.done in (1, lesson.updates)
        yield trainer.curves.close_point(lesson.done) if is_point else {}


class Imitator:
    """A worker with its own buffers. It keeps no lesson between jobs, so any other can go on where it stopped."""

    def __init__(self, settings: PretrainSettings, start: Weights, items: list[str], _number: int) -> None:
        self._settings, kind = settings, start.seen
        self._frames = FrameFile(kind.frame_shape, Path(tempfile.gettempdir()))
        with Demos(settings.demos) as demos:
            buffers = load_demo_buffers(demos, start, settings.learner, self._frames).buffers
        replay = Replay(buffers, self._frames, kind, settings.learner)
        self._trainer = Trainer(SubAgents(start, items, settings.seed), replay, settings.seed)

    def take_until_checkpoint(self, lesson: Lesson) -> Lesson:
        end = time.monotonic() + max(self._settings.checkpoint_every, _LEAST_SECONDS)
        with contextlib.closing(take(lesson, self._trainer, self._settings)) as updates:
            for _ in updates:
                if time.monotonic() > end:
                    break
        return replace(lesson, state=self._trainer.state(list(lesson.portions)))

    def close(self) -> None:
        self._frames.close()
