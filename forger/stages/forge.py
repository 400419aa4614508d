"""Forge: play the chain, and train each sub-agent on its own turns while its demonstrations fade."""

import contextlib
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path

from forger import console
from forger.agents.controller import items_needing_weights
from forger.agents.demo_buffers import load_demo_buffers
from forger.agents.forgetting import Forgetting
from forger.agents.frames import FrameFile
from forger.agents.learner import learning_rate
from forger.agents.loading import weights_to_play
from forger.agents.play_buffers import PlayBuffers
from forger.agents.replay import Buffer, Replay
from forger.agents.subagents import SubAgents
from forger.agents.trainer import Trainer
from forger.agents.turns import Turn
from forger.agents.weights import Weights, save_weights
from forger.chains.forms import known_name, read_chain
from forger.chains.rules import load_rules
from forger.demos.store import Demos
from forger.errors import ForgerError
from forger.hub.logger import Logger, logging_to
from forger.seeds import MAX_EPISODES, world_seeds
from forger.settings import ForgeSettings
from forger.stages.actor import Actor, split_seeds
from forger.stages.episode import Practice
from forger.stages.outcome import Outcome
from forger.stages.validation import Validation
from forger.workers import Workers, count_workers
from forger.worlds import world_kind

DEFAULT_STEPS = 1_000_000
_CURVE_POINTS = 40
_SET_ANEW = ("batch_size", "td_share", "learning_rate", "weight_decay")  # `online` overrides these keys of `learner`
Round = Iterator[list[tuple[Outcome, list[Turn]]]]


def forge(settings: ForgeSettings) -> Path:
    folder = Path(settings.run_dir)
    if (folder / "weights").exists():
        raise ForgerError(f"{folder / 'weights'} exists already. Give another run_dir=.")
    _require_sense(settings)
    subagents = _starting_subagents(settings)
    start, items = subagents.export(), _items_to_forge(settings, subagents)
    with contextlib.ExitStack() as stack:
        demos = stack.enter_context(Demos(settings.demos)) if settings.demos else None
        folder.mkdir(parents=True, exist_ok=True)
        logger = stack.enter_context(logging_to(settings.logger, "forge", folder, asdict(settings)))
        frames = stack.enter_context(FrameFile(world_kind(start.world).frame_shape, folder))
        shown = load_demo_buffers(demos, start, settings.learner, frames).buffers if demos is not None else {}
        jobs = len(split_seeds(range(settings.online.round), start.world))
        count = count_workers(settings.workers, start.world, jobs, busy_cores=1)
        workers = stack.enter_context(Workers(partial(Actor, start), count, apart=True))
        forging = _Forging(settings, subagents, items, shown, frames, workers, logger)
        forging.run()

    save_weights(forging.with_record(forging.validation.best), folder / "weights")
    scores = forging.validation.scores
    console.table(
        ["Validation after", "Updates", *scores[0].rates, "Reward"],
        [
            [f"{s.steps:,} steps", f"{s.update:,}", *(f"{rate:.0%}" for rate in s.rates.values()), f"{s.reward:.2f}"]
            for s in scores
        ],
    )
    kept = next(score for score in scores if score.kept)
    console.say(f"Wrote {folder / 'weights'}: the best of these, from step {kept.steps:,}.")
    return folder / "weights"


@dataclass
class _Budget:
    """Steps or minutes, or whichever runs out first."""

    steps: int | None
    minutes: float | None
    steps_played: int = 0
    _started: float = field(default_factory=time.monotonic)

    def spent(self) -> float:
        by_steps = self.steps_played / self.steps if self.steps else 0.0
        by_clock = (time.monotonic() - self._started) / (60 * self.minutes) if self.minutes else 0.0
        return min(1.0, max(by_steps, by_clock))


class _Forging:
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
        online, world = settings.online, settings.world
        self._settings, self._subagents, self._workers, self._logger = settings, subagents, workers, logger
        self._learner = replace(settings.learner, **{key: getattr(online, key) for key in _SET_ANEW})
        self._played = PlayBuffers(items, frames, world.frame_stack, self._learner.priority_exponent, online)
        replay = Replay(shown, frames, world_kind(world), self._learner, self._played.buffers)
        self._trainer = Trainer(subagents, replay, settings.seed, online)
        self._forgetting = Forgetting(online, shown)
        self._practice = Practice(items, self._learner, online, _last_to_play(subagents.export(), items))
        self._budget = _Budget(settings.steps or (None if settings.minutes else DEFAULT_STEPS), settings.minutes)
        self._episodes = self._updates = 0
        self.validation = Validation(
            workers, settings.validation_episodes, settings.seed, Path(settings.run_dir) / "forging"
        )

    def run(self) -> None:
        spent, validations = 0.0, self._settings.validations
        with console.progress("Forging", 100) as advance:
            note = self._validate()
            playing: Round | None = self._start_round(spent)
            while playing:
                outcomes, turns = self._finish_round(playing)
                before, spent = spent, self._budget.spent() if self._episodes < MAX_EPISODES else 1.0
                due = int(spent * validations) > int(before * validations)
                playing = self._start_round(spent) if spent < 1 else None
                self._learn(turns, before, spent)
                self._chart(outcomes, closing=int(spent * _CURVE_POINTS) > int(before * _CURVE_POINTS))
                note = self._validate() if due else note
                advance(int(100 * spent) - int(100 * before), note)

    def with_record(self, weights: Weights) -> Weights:
        how = {"steps": self._budget.steps_played, "updates": self._updates, "seed": self._settings.seed}
        record = {
            "forge_settings": {**how, "items": self._practice.items, "online": asdict(self._settings.online)},
            "forge": self._trainer.curves.points,
            "validation": [asdict(score) for score in self.validation.scores],
        }
        return replace(weights, training=weights.training | self._logger.link | record)

    def _start_round(self, spent: float) -> Round:
        online, weights = self._settings.online, self._subagents.export()
        epsilon = online.epsilon + spent * (online.final_epsilon - online.epsilon)
        exploring = replace(weights.control, temperature=online.temperature, epsilon=epsilon, noise=True)
        weights = replace(weights, control=exploring, training={})
        seeds = world_seeds("practice", self._settings.seed, MAX_EPISODES)[self._episodes :][: online.round]
        self._episodes += len(seeds)
        jobs = [(weights, self._practice, part) for part in split_seeds(seeds, weights.world)]
        return self._workers.start(Actor.practise, jobs)

    def _finish_round(self, playing: Round) -> tuple[list[Outcome], list[Turn]]:
        episodes = [episode for part in playing for episode in part]
        self._budget.steps_played += sum(outcome.steps for outcome, _ in episodes)
        return [outcome for outcome, _ in episodes], [turn for _, turns in episodes for turn in turns]

    def _learn(self, turns: list[Turn], before: float, spent: float) -> None:
        self._played.add(turns)
        self._forgetting.advance(Counter(turn.item for turn in turns), self._played.sizes)
        portions, started = self._forgetting.portions(self._played.sizes), self._forgetting.turns
        fresh = sum(len(turn.transitions) for turn in turns if turn.item in started)
        total = sum(portions[item].weight for item in started)
        for group in self._subagents.groups:
            weight = sum(portions[item].weight for item in group if item in started)
            if fresh and (updates := round(fresh * self._settings.online.updates_per_step * weight / total)):
                progress = [before + (spent - before) * (update + 0.5) / updates for update in range(updates)]
                rates = [learning_rate(self._learner, share) for share in progress]
                for _ in self._trainer.train({item: portions[item] for item in group if item in portions}, rates):
                    self._updates += 1

    def _chart(self, outcomes: list[Outcome], closing: bool) -> None:
        curves = self._trainer.curves
        for outcome in outcomes:
            for item in self._practice.items:
                if record := outcome.record_of(item):
                    curves.note(item, "success", record.succeeded)
                    if record.succeeded:
                        curves.note(item, "steps_to_success", record.frames)
        if closing:
            self._logger.log(curves.close_point(self._updates))

    def _validate(self) -> str:
        score = self.validation.score(self._subagents.export(), self._updates, self._budget.steps_played)
        self._logger.log({"validation": {"update": score.update, "reward": score.reward, **score.rates}})
        return f"validation: {score.merit:.0%} of the chain" if score.rates else f"validation: {score.reward:.1f}"


def _require_sense(settings: ForgeSettings) -> None:
    online, longest_turn = settings.online, settings.world.max_steps // settings.world.frame_skip + 2
    if settings.minutes == 0:
        raise ForgerError("minutes=0 leaves no time to forge in. Give a number above 0.")
    if online.capacity < max(longest_turn, online.start + 1):
        raise ForgerError(
            f"online.capacity={online.capacity} must hold an episode of {longest_turn} frames, and more than "
            f"online.start={online.start}. Raise it."
        )
    if online.loss == "advantage" and not online.temperature:
        raise ForgerError("online.loss=advantage learns from sampled actions. Give online.temperature above 0.")


def _starting_subagents(settings: ForgeSettings) -> SubAgents:
    if settings.weights:
        return SubAgents(weights_to_play(settings.weights, settings.chain, settings.world, settings.control))
    if not settings.chain and (settings.world.name != "gymnasium" or settings.world.inventory):
        raise ForgerError("A new agent has no chain. Give chain=, or weights= to start from.")
    rules = load_rules(settings.world.name, settings.world.rules)
    chain = read_chain(settings.chain, rules) if settings.chain else ()
    blank = Weights(settings.world, settings.network, settings.control, chain, rules)
    return SubAgents(blank, items_needing_weights(blank.chain, rules), settings.seed)


def _items_to_forge(settings: ForgeSettings, subagents: SubAgents) -> list[str]:
    named = [known_name("item", item, subagents.items, "items") for item in settings.items]
    return list(dict.fromkeys(named)) or subagents.items


def _last_to_play(weights: Weights, items: list[str]) -> str | None:
    """The item after which a practice episode has nothing more to teach, if the chain goes on past it."""
    chain = [step.item for step in weights.chain]
    last = max(items, key=lambda item: chain.index(item) if chain.count(item) == 1 else len(chain))
    return last if chain.count(last) == 1 and last != chain[-1] else None
