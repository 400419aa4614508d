"""An agent's episodes in a window."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from forger.agent.policy import PolicyState
from forger.agent.runtime import runtime_for, stepping
from forger.agent.snapshot import Snapshot
from forger.config.sections import WorldSettings
from forger.errors import ForgerError
from forger.evaluation.pictures import picture_of
from forger.evaluation.window import SIDE, Window
from forger.io import console
from forger.rollout.episode import Observer, play, run_in_step
from forger.rollout.outcome import Outcome
from forger.step import Step
from forger.worlds import world_kind
from forger.worlds.protocol import World, WorldKind, WorldLostError
from forger.worlds.rendering import DrawnWorld


class _Screen(Observer):
    wants_every_frame = True

    def __init__(self, window: Window, world: World, snapshot: Snapshot, speed: float) -> None:
        self._window, self._world, self._snapshot, self._speed = window, world, snapshot, speed
        self._kind, self._values = world_kind(snapshot.world), dict[str, float]()

    def chosen(self, policy: Any, step: Step, outcome: Outcome, q: np.ndarray | None) -> None:
        if q is not None:
            self._values = dict(zip(self._kind.actions, q.tolist(), strict=True))
        lines = [f"Step {outcome.steps}, reward {outcome.reward:g}", *self._chain_lines(policy)]
        chosen = "" if policy.move is None else self._kind.actions[policy.move]
        lines += self._kind.layout.texts_of(step.observation)
        self._window.show(picture_in(self._world, self._kind, step), lines, self._values if chosen else None, chosen)
        self._window.keys_of_next_frame(self._speed)

    def _chain_lines(self, policy: Any) -> list[str]:
        if not (chain := self._snapshot.chain):
            return ["One flat agent"]
        ahead = " ".join(map(str, chain[policy.passed + 1 :][:2]))
        return [
            f"Subtask: {policy.decision.subtask}",
            f"Passed {policy.passed} of {len(chain)}",
            f"Then {ahead or '-'}",
        ]


def show_episodes(snapshot: Snapshot, seeds: Sequence[int], speed: float) -> None:
    with Window("forger watch") as window, contextlib.closing(start_shown(snapshot.world)) as world:
        subagents = runtime_for(snapshot)  # after the window, which fails sooner than this imports
        for seed in seeds:
            policy = PolicyState(snapshot, subagents.items, snapshot.control, np.random.default_rng(seed))
            network = stepping(subagents, snapshot.control, policy.rng)
            try:
                (outcome,) = run_in_step([play(policy, world, seed, _Screen(window, world, snapshot, speed))], network)
                place = f" It stopped at {outcome.stopped_at(snapshot.chain)}." if snapshot.chain else ""
                console.say(
                    f"Seed {seed}: {outcome.ending} after {outcome.steps} steps, reward {outcome.reward:g}.{place}"
                )
            except WorldLostError as error:
                console.warn(f"The world was lost ({error}).")


def start_shown(settings: WorldSettings) -> World:
    kind = world_kind(settings)
    try:
        return (kind.start_drawn and kind.start_drawn()) or kind.start(settings, 0)
    except WorldLostError as error:
        raise ForgerError(f"{settings.id} doesn't start: {error}. Mend it, or check world.arguments=.") from error


def picture_in(world: World, kind: WorldKind, step: Step) -> Image.Image:
    return world.picture(SIDE) if isinstance(world, DrawnWorld) else picture_of(step.observation, kind.layout, SIDE)
