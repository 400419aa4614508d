"""One episode of an agent in a world, written as a generator so that several can share the network's calls."""

from collections import deque
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from forger.agents.playthrough import Playthrough
from forger.agents.preprocess import join
from forger.agents.rewards import PseudoReward
from forger.agents.turns import Choice, Turn, TurnLog
from forger.agents.weights import Weights
from forger.settings import LearnerSettings, OnlineSettings
from forger.stages.outcome import GOAL, Attempt, Clip, Outcome
from forger.step import Step
from forger.worlds.protocol import Rewindable, World

R = TypeVar("R")
# Yields (item, state), is sent that item's Q values, and returns its result.
Episode = Generator[tuple[str, np.ndarray], np.ndarray, R]


def filmed(weights: Weights, world: World, seed: int) -> Episode[tuple[Outcome, Clip]]:
    player = Playthrough(weights, list(weights.items), weights.control, np.random.default_rng(seed))
    outcome, clip = Outcome(seed), Clip()
    step = world.reset(seed)
    while True:
        item = player.see(step.image, step.inventory)
        if player.decision is None or step.ending:
            break
        clip.add(step.image, str(player.decision.subtask) if weights.chain else f"reward {outcome.reward:g}")
        step = _take_step(player, (yield item, player.state()) if item else None, world, step, outcome)
    outcome.ending = GOAL if player.decision is None else str(step.ending)
    clip.finish(step.image, outcome.ending)
    return outcome, clip


@dataclass(frozen=True)
class Practice:
    """What forging asks of its episodes. They end once nothing is left to play but what `items` leaves out."""

    items: list[str]
    learner: LearnerSettings
    online: OnlineSettings
    stop_after: str | None = None


class _Moment(NamedTuple):
    world: Any
    player: Playthrough
    step: Step


def practised(weights: Weights, practice: Practice, world: World, seed: int) -> Episode[tuple[Outcome, list[Turn]]]:
    """An episode that keeps each turn of the items being forged.

    One that dies goes back a little, where the world can. That practises the danger, and gives later items their turn.
    """
    player = Playthrough(weights, list(weights.items), weights.control, np.random.default_rng(seed))
    outcome = Outcome(seed)
    rewards = {item: PseudoReward.of(item, weights, practice.online) for item in practice.items if weights.chain}
    turns: list[Turn] = []
    log: TurnLog | None = None
    moments: deque[_Moment] = deque(maxlen=2)
    retries = practice.online.retries if weights.chain and isinstance(world, Rewindable) else 0
    next_save = 0
    step = world.reset(seed)
    item = player.see(step.image, step.inventory)
    while True:
        decision = player.decision
        done = outcome.attempts and outcome.attempts[-1].succeeded and outcome.last_subtask == practice.stop_after
        over = decision is None or step.ending or done
        if log and (over or (decision and decision.fresh)):
            log.end(step._replace(image=player.frame))
            # A need, the clock or the controller's patience may cut a turn short. Anything else is its real end.
            paused = step.ending or (decision and (decision.wander or decision.subtask.item in weights.rules.needs))
            terminal = outcome.attempts[-1].succeeded or step.terminal or not paused
            last_q = None if terminal else (yield log.item, join(log.last_frames()))
            turns.append(log.to_turn(last_q, practice.learner, practice.online))
            log = None
        if decision is None or done or (step.ending and not (step.terminal and retries and moments)):
            return outcome, turns
        if step.ending:
            saved, player, step = moments[0]
            cast(Rewindable, world).restore(saved)
            player, retries, next_save = player.fork(), retries - 1, outcome.steps + practice.online.rewind
            item = player.decision.subtask.item if player.decision else None
            moments = deque([moments[0]], maxlen=2)
            continue
        if decision.fresh:
            name = decision.subtask.item
            log = TurnLog(name, rewards.get(name), weights.preprocessing) if name in practice.items else None
        if retries and item and outcome.steps >= next_save:
            moments.append(_Moment(cast(Rewindable, world).save(), player.fork(), step))
            next_save = outcome.steps + practice.online.rewind
        q = (yield item, player.state()) if item else None
        before, step = step._replace(image=player.frame), _take_step(player, q, world, step, outcome)
        if log:
            log.add(before, None if q is None or player.move is None else Choice(player.move, q, player.by_chance))
        item = player.see(step.image, step.inventory)


def _take_step(player: Playthrough, q: np.ndarray | None, world: World, before: Step, outcome: Outcome) -> Step:
    assert player.decision
    if player.decision.fresh:
        outcome.attempts.append(Attempt(player.decision.subtask.item))
    after = world.step(player.act(q))
    outcome.note(player.decision.subtask, player.move, before, after)
    return after
