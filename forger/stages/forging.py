"""The forging loop: play a round, learn from the round before, forget a little."""

import math
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from forger import console
from forger.agents.forgetting import Forgetting
from forger.agents.frames import FrameFile
from forger.agents.optimiser import learning_rate
from forger.agents.play_buffers import PlayBuffers
from forger.agents.replay import Buffer, Replay
from forger.agents.subagents import SubAgents
from forger.agents.trainer import Trainer
from forger.agents.turns import Turn
from forger.agents.weights import Weights
from forger.hub.logger import Logger
from forger.seeds import MAX_EPISODES, world_seeds
from forger.settings import ForgeSettings
from forger.stages.actor import Actor, split_seeds
from forger.stages.checkpoint import Checkpoint
from forger.stages.episode import Practice
from forger.stages.mishaps import Lost, play_each
from forger.stages.outcome import Outcome
from forger.stages.validation import Validation
from forger.workers import Workers

DEFAULT_STEPS = 3_500_000
_SETTLING = 0.15  # of the budget, in which returns come to rely on values that pretraining left wrong for play
_CURVE_POINTS = 40
Round = Iterator[tuple[Outcome, list[Turn]] | Lost]


@dataclass
class _Progress:
    """`spent` is the share of the budget that is played. The learner is at `learnt`, with `fresh` transitions to go."""

    episodes: int = 0
    steps: int = 0
    seconds: float = 0.0
    updates: int = 0
    spent: float = 0.0
    learnt: float = 0.0
    fresh: int = 0

    def passes(self, marks: int) -> bool:
        """Whether the last round went past one of that many even marks."""
        return int(self.spent * marks) > int(self.learnt * marks)


class Forging:
    """Actors play a round with the latest weights while the learner works through the round before.

    The two meet after each round, so a run is the same with any number of workers and at any speed.
    """

    def __init__(
        self,
        settings: ForgeSettings,
        subagents: SubAgents,
        items: list[str],
        shown: dict[str, Buffer],
        frames: FrameFile,
        workers: Workers[Actor],
        logger: Logger,
    ) -> None:
        online, world, learner, start = settings.online, settings.world, settings.learner, subagents.export()
        self._settings, self._subagents, self._workers, self._logger = settings, subagents, workers, logger
        self._played = PlayBuffers(items, frames, world.frame_stack, learner.priority_exponent, online)
        replay = Replay(shown, frames, start.seen, learner, self._played.buffers)
        self._trainer = Trainer(subagents, replay, settings.seed, online)
        self._forgetting = Forgetting(online, shown, start.rules.make)
        self._practice = Practice(items, learner, online, _last_to_play(start, items))
        self._at = _Progress()
        self._streak: list[Lost] = []
        self.validation = Validation(
            workers, settings.validation_episodes, settings.seed, Path(settings.run_dir) / "forging"
        )

    def run(self, checkpoint: Checkpoint) -> None:
        checkpoint.restore(self._restore)
        at, note = self._at, ""
        started = time.monotonic() - at.seconds
        with console.progress("Forging", 100 - int(100 * at.learnt)) as advance:
            if not self.validation.scores:
                note = self._validate()
            while at.learnt < 1:
                playing = self._start_round() if at.spent < 1 else None
                self._learn()
                if at.passes(_CURVE_POINTS):
                    self._logger.log(self._trainer.curves.close_point(at.updates))
                if at.passes(self._settings.validations):
                    note = self._validate()
                advance(int(100 * at.spent) - int(100 * at.learnt), note)
                at.learnt = at.spent
                if playing:
                    self._take_in(playing)
                    at.seconds = time.monotonic() - started
                    at.spent = self._share_of_budget()
                    checkpoint.save_if_due(self._state)

    def best_weights(self) -> Weights:
        how = {"steps": self._at.steps, "updates": self._at.updates, "seed": self._settings.seed}
        record = {
            "forge_settings": {**how, "items": self._practice.items, "online": asdict(self._settings.online)},
            "forge": self._trainer.curves.points,
            "validation": [asdict(score) for score in self.validation.scores],
        }
        return replace(self.validation.best, training=self.validation.best.training | self._logger.link | record)

    def _start_round(self) -> Round:
        online, weights, at = self._settings.online, self._subagents.export(), self._at
        epsilon = online.epsilon + at.spent * (online.final_epsilon - online.epsilon)
        noisy = weights.network.noisy
        exploring = replace(weights.control, temperature=online.temperature, epsilon=epsilon, noise=noisy)
        weights = replace(weights, control=exploring, training={})
        if online.loss == "advantage":  # it must know the chance of each action, which a penalty would change
            weights = replace(weights, world=replace(weights.world, rut_penalty=0.0))
        seeds = world_seeds("practice", self._settings.seed, MAX_EPISODES)[at.episodes :][: online.round]
        trace = 1 - min(1.0, at.spent / _SETTLING) * (1 - online.trace)
        practice = replace(self._practice, online=replace(online, trace=trace))
        job = partial(Actor.practise, weights=weights, practice=practice)
        return play_each(self._workers, job, split_seeds(seeds, weights.world), all_at_once=True, streak=self._streak)

    def _take_in(self, playing: Round) -> None:
        turns: list[Turn] = []
        for episode in playing:
            self._at.episodes += 1
            if isinstance(episode, Lost):
                continue
            outcome, its_turns = episode
            turns += its_turns
            self._at.steps += outcome.steps
            for item in self._practice.items:
                if record := outcome.record_of(item):
                    self._trainer.curves.note(item, "success", record.succeeded)
                    if record.succeeded:
                        self._trainer.curves.note(item, "steps_to_success", record.frames)
        self._played.add(turns)
        self._forgetting.advance(Counter(turn.item for turn in turns), self._played.sizes)
        self._at.fresh = sum(len(turn.transitions) for turn in turns if turn.item in self._forgetting.turns)

    def _share_of_budget(self) -> float:
        """By steps or by minutes, whichever runs out first."""
        minutes, at = self._settings.minutes, self._at
        steps = self._settings.steps or (math.inf if minutes else DEFAULT_STEPS)
        return min(1.0, max(at.steps / steps, at.seconds / 60 / (minutes or math.inf), at.episodes / MAX_EPISODES))

    def _learn(self) -> None:
        at, started = self._at, self._forgetting.turns
        portions = self._forgetting.portions(self._played.sizes)
        for group in self._subagents.groups if at.fresh else ():
            share = sum(portions[item].weight for item in group if item in started)
            share /= sum(portions[item].weight for item in started)
            updates = round(at.fresh * self._settings.online.updates_per_step * share)
            progress = [at.learnt + (at.spent - at.learnt) * (update + 0.5) / updates for update in range(updates)]
            rates = [learning_rate(self._settings.learner, point) for point in progress]
            for _ in self._trainer.train({item: portions[item] for item in group if item in portions}, rates):
                at.updates += 1

    def _validate(self) -> str:
        score = self.validation.score(self._subagents.export(), self._at.updates, self._at.steps)
        self._logger.log({"validation": {"update": score.update, "reward": score.reward, **score.rates}})
        return f"validation: {score.merit:.0%} of the chain" if score.rates else f"validation: {score.reward:.1f}"

    def _state(self) -> dict[str, Any]:
        parts = {"trainer": self._trainer.state(), "played": self._played.state(), "turns": self._forgetting.turns}
        return {"progress": asdict(self._at), "validation": self.validation.state(), **parts}

    def _restore(self, state: Mapping[str, Any]) -> None:
        self._at, self._forgetting.turns = _Progress(**state["progress"]), state["turns"]
        self._trainer.restore(state["trainer"])
        self._played.restore(state["played"])
        self.validation.restore(state["validation"], self._subagents.export())


def _last_to_play(weights: Weights, items: list[str]) -> str | None:
    """The item after which a practice episode has nothing more to teach, if the chain goes on past it."""
    order = [step.item for step in weights.chain]
    last = max(items, key=lambda item: order.index(item) if order.count(item) == 1 else len(order))
    return last if order.count(last) == 1 and last != order[-1] else None
