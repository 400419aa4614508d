"""Play one episode with an agent, and keep what happened."""

import numpy as np

from forger import console
from forger.agents.playthrough import Playthrough
from forger.agents.weights import Weights
from forger.errors import ForgerError
from forger.stages.outcome import GOAL, Attempt, Clip, Outcome
from forger.worlds import world_kind
from forger.worlds.protocol import WorldLostError

_TRIES = 3


class Actor:
    """A world and the sub-agents that play it. Each worker has one."""

    def __init__(self, weights: Weights, number: int) -> None:
        from forger.agents.subagents import SubAgents  # only workers pay for importing TensorFlow

        self._weights = weights
        self._subagents = SubAgents(weights)
        self._world = world_kind(weights.world.name).start(weights.world, number)

    def play(self, seed: int) -> tuple[Outcome, Clip]:
        """An episode whose world is lost doesn't count, and is played again."""
        for _ in range(_TRIES):
            try:
                return self._play(seed)
            except WorldLostError as error:
                cause = error
                console.warn(f"The world was lost ({cause}). Seed {seed} is played again.")
        raise ForgerError(f"The world was lost {_TRIES} times in a row ({cause}). Check that the game is running.")

    def close(self) -> None:
        self._world.close()

    def _play(self, seed: int) -> tuple[Outcome, Clip]:
        weights = self._weights
        player = Playthrough(weights, self._subagents, weights.control, np.random.default_rng(seed))
        outcome, clip = Outcome(seed), Clip()
        step = self._world.reset(seed)
        while True:
            action = player.act(step.image, step.inventory)
            if player.decision is None or step.ending:
                break
            subtask = player.decision.subtask
            if player.decision.fresh:
                outcome.attempts.append(Attempt(subtask.item))
            clip.add(step.image, str(subtask))
            before, step = step, self._world.step(action)
            outcome.note(subtask, player.move, before, step)
        outcome.ending = GOAL if player.decision is None else str(step.ending)
        clip.finish(step.image, outcome.ending)
        return outcome, clip
