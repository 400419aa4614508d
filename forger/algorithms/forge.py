"""Forging: play a round, learn from the round before, forget a little."""

import math
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from forger.agent.snapshot import Snapshot
from forger.agent.subagents import SubAgents
from forger.algorithms.curriculum import Curriculum
from forger.algorithms.demo_buffers import Demonstrations
from forger.algorithms.experience import to_experience
from forger.algorithms.forgetting import Forgetting
from forger.algorithms.learner.optimiser import learning_rate
from forger.algorithms.learner.trainer import Trainer
from forger.algorithms.rewards import PseudoReward
from forger.algorithms.schedule import Progress, Round, Schedule
from forger.algorithms.settings import ForgeStage
from forger.evaluation.validation import Validation
from forger.hub.logger import Logger
from forger.io import console
from forger.io.checkpoint import Checkpoint
from forger.replay.agent_buffers import AgentBuffers, Experience
from forger.replay.transitions import transition_type
from forger.rollout.actor import Actor, split_seeds
from forger.rollout.collect import Assignment, Try
from forger.rollout.failures import Lost, play_each
from forger.rollout.workers import Workers
from forger.worlds.seeds import MAX_EPISODES, world_seeds

_CURVE_POINTS = 40


class Forging:
    """Actors play a round with the latest weights while the learner works through the round before.

    The two meet after each round, so a run is the same with any number of workers and at any speed.
    """

    def __init__(
        self, subagents: SubAgents, items: list[str], demos: Demonstrations, curriculum: Curriculum, seed: int
    ) -> None:
        start, loss, objective = demos.snapshot, demos.loss, demos.loss.online
        self._subagents, self._items, self._objective, self._seed = subagents, items, objective, seed
        row = transition_type(start.world.frame_stack, objective.columns)
        self._buffers = AgentBuffers(
            items, demos.frames, row, loss.settings.priority_exponent, objective.online, subagents.state_size
        )
        self._trainer = Trainer(subagents, demos.replay(subagents, self._buffers), loss, seed)
        self._forgetting = Forgetting(objective.online, demos.frames_taken, start.rules.make)
        self._chain, self._curriculum, self._at = start.chain, curriculum, Progress()
        self._fresh: Counter[str] = Counter()  # each item's transitions that the learner has yet to take its turn on
        self._streak: list[Lost] = []

    def run(
        self,
        budget: ForgeStage,
        workers: Workers[Actor],
        validation: Validation,
        checkpoint: Checkpoint,
        logger: Logger,
    ) -> Snapshot:
        """The forging loop. Returns the weights that validation keeps."""
        checkpoint.restore(partial(self._restore, validation))
        at, objective, buffers, forgetting = self._at, self._objective, self._buffers, self._forgetting
        started, note = time.monotonic() - at.seconds, ""
        with console.progress("Forging", 100 - int(100 * at.learnt)) as advance:
            if not validation.scores:
                note = self._validate(validation, budget.tune, logger)
            schedule = Schedule(budget, objective, validation.best.world.frame_skip, validation.scores[0].mean_length)
            while at.learnt < 1:
                # Collect: the actors begin a round, while the learner works through the one before.
                episodes = self._start_round(workers, schedule.next_round(at)) if at.spent < 1 else None
                self._learn(schedule)
                if at.passes(_CURVE_POINTS):
                    logger.log(self._trainer.curves.close_point(at.updates))
                if at.passes(budget.validations):
                    note = self._validate(validation, budget.tune, logger)
                advance(int(100 * at.spent) - int(100 * at.learnt), note)
                at.learnt = at.spent
                if episodes is None:
                    break

                # Store the new round. Where it outgrows the buffers, learn from it before it is written over.
                visits: Counter[str] = Counter()
                round_ = [experience for episode in episodes for experience in self._counted(episode, visits)]
                at.seconds = time.monotonic() - started
                at.spent = at.share_of(budget)
                buffers.mark_seen()
                for experience, errors in zip(round_, objective.rank(round_) if round_ else (), strict=True):
                    if buffers.would_drop_unseen(experience):
                        forgetting.advance(Counter(), buffers.sizes)
                        self._learn(schedule)
                        buffers.mark_seen()
                    buffers.store(experience, errors)
                    self._fresh[experience.item] += len(experience.transitions)

                # Forget: each visit to an item moves that item's clock on.
                forgetting.advance(visits, buffers.sizes)
                checkpoint.save_if_due(partial(self._state, validation))

        validation.tune(budget.tune, objective.at(1).online.temperature)
        validation.decide()
        how = {"steps": at.steps, "updates": at.updates, "seed": self._seed, "items": self._items}
        record = {
            "forge_settings": {**how, "online": asdict(objective.online)},
            "forge": self._trainer.curves.points,
            "subtasks": self._curriculum.progress(),
            "validation": [asdict(score) for score in validation.scores],
        }
        return replace(validation.best, training=validation.best.training | logger.link | record)

    def _learn(self, schedule: Schedule) -> None:
        """Each network takes updates by its own fresh play, and each item has what is left of its demonstrations."""
        at, forgetting = self._at, self._forgetting
        batch_shares = forgetting.batch_shares(self._buffers.sizes, schedule.forget_over(at), at.learnt)
        for group in self._subagents.groups:
            due = schedule.updates_per_step(at) * sum(self._fresh[item] for item in group if item in forgetting.visits)
            updates, own = (
                max(round(due), due > 0),
                {item: batch_shares[item] for item in group if item in batch_shares},
            )
            for update in range(updates):
                progress = at.learnt + (at.spent - at.learnt) * (update + 0.5) / updates
                self._trainer.update(own, learning_rate(self._objective.learner, progress), update + 1 < updates)
            at.updates += updates
        self._fresh.clear()

    def _start_round(self, workers: Workers[Actor], round_: Round) -> Iterator[list[Try] | Lost]:
        objective, snapshot, at = self._objective.at(self._at.spent), self._subagents.export(), self._at
        online, noise = objective.online, snapshot.network.noisy and objective.uses_noise
        epsilon = online.epsilon + at.spent * (online.final_epsilon - online.epsilon)
        exploring = replace(snapshot.control, temperature=online.temperature, epsilon=epsilon, noise=noise)
        snapshot = objective.for_actors(replace(snapshot, control=exploring, training={}))
        rewards = {item: PseudoReward.of(item, snapshot, online) for item in self._items}
        assignment = Assignment(
            self._items,
            partial(to_experience, objective, rewards, snapshot.preprocessing),
            snapshot.preprocessing,
            _last_to_play(snapshot, self._items),
            online.retries if snapshot.chain else 0,
            online.rewind,
            round_.most_steps,
            self._curriculum.by_stage,
            [number for number, step in enumerate(snapshot.chain) if step.item not in snapshot.items],
            self._curriculum.waypoints,
        )
        so_far = min(at.episodes + round_.environments, MAX_EPISODES)
        seeds = world_seeds("forging", self._seed, so_far, snapshot.world, skip=at.episodes)
        starts = list(zip(seeds, self._curriculum.starts(len(seeds), round_.most_steps), strict=True))
        job = partial(Actor.collect, snapshot=snapshot, assignment=assignment)
        return play_each(workers, job, split_seeds(starts, snapshot.world), all_at_once=True, streak=self._streak)

    def _counted(self, tries: list[Try] | Lost, visits: Counter[str]) -> Iterator[Experience]:
        self._at.episodes += 1
        for played in () if isinstance(tries, Lost) else tries:
            self._at.steps += played.outcome.steps
            visits += Counter() if played.start.frames else played.outcome.visits
            for stage, succeeded, frames in self._curriculum.note(played):
                for step in (step for step in self._chain[stage : stage + 1] if step.item in self._items):
                    self._trainer.curves.note(step.item, "success", succeeded)
                    self._trainer.curves.note(step.item, "steps_to_success", frames if succeeded else math.nan)
            for one in played.experience:
                yield one._replace(transitions=one.transitions.copy())  # Ray's arrays are read-only

    def _validate(self, validation: Validation, tuned: Collection[str], logger: Logger) -> str:
        """A policy that has been cooled is scored no warmer than it now explores."""
        snapshot, now = self._subagents.export(), self._objective.at(self._at.spent).online.temperature
        if "control.temperature" in tuned and now < self._objective.online.temperature:
            snapshot = snapshot.playing_at(min(now, snapshot.control.temperature), snapshot.world.rut_penalty)
        score = validation.score(snapshot, self._at.updates, self._at.steps)
        logger.log({"validation": {"update": score.update, "reward": score.reward, **score.rates}})
        return f"validation: {score.value:{'.1f' if validation.best.plays_for_score else '.0%'}}"

    def _state(self, validation: Validation) -> dict[str, Any]:
        parts = {"trainer": self._trainer.state(), "played": self._buffers.state(), "visits": self._forgetting.visits}
        parts["curriculum"] = self._curriculum.state()
        return {"progress": asdict(self._at), "fresh": self._fresh, "validation": validation.state(), **parts}

    def _restore(self, validation: Validation, state: Mapping[str, Any]) -> None:
        self._at, self._fresh = Progress(**state["progress"]), Counter(state["fresh"])
        self._forgetting.visits = state["visits"]
        self._trainer.restore(state["trainer"])
        self._buffers.restore(state["played"])
        if state["curriculum"]:
            self._curriculum.restore(state["curriculum"])
        validation.restore(state["validation"])


def _last_to_play(snapshot: Snapshot, items: list[str]) -> str | None:
    """The item after which an episode has nothing more to teach, if the chain goes on past it."""
    order = [step.item for step in snapshot.chain if not snapshot.plays_for_score]
    last = max(items, key=lambda item: order.index(item) if order.count(item) == 1 else len(order))
    return last if order.count(last) == 1 and last != order[-1] else None
