"""Episodes in a window: an agent's to watch, and a person's to record."""

import contextlib
from collections.abc import Generator, Sequence
from functools import partial
from typing import Any

import numpy as np

from forger.agent.policy import PolicyState
from forger.agent.runtime import runtime_for
from forger.agent.snapshot import Snapshot
from forger.config.sections import WorldSettings
from forger.demos.trajectory import Trajectory
from forger.evaluation.pictures import picture_of
from forger.evaluation.window import SIDE, Window, WindowClosedError
from forger.io import console
from forger.rollout.episode import Observer, play, run_in_step
from forger.rollout.outcome import Outcome
from forger.rollout.recorder import Demonstration, RecordStage
from forger.step import Step
from forger.worlds import world_kind
from forger.worlds.protocol import WorldLostError


class _Screen(Observer):
    wants_every_frame = True

    def __init__(self, window: Window, snapshot: Snapshot, speed: float) -> None:
        self._window, self._snapshot, self._speed = window, snapshot, speed
        self._kind, self._values = world_kind(snapshot.world), dict[str, float]()

    def chosen(self, policy: Any, step: Step, outcome: Outcome, q: np.ndarray | None) -> None:
        if q is not None:
            self._values = dict(zip(self._kind.actions, q.tolist(), strict=True))
        lines = [f"Step {outcome.steps}, reward {outcome.reward:g}", *self._chain_lines(policy)]
        chosen = "" if policy.move is None else self._kind.actions[policy.move]
        self._window.show(
            picture_of(step.observation, self._kind.layout, SIDE), lines, self._values if chosen else None, chosen
        )
        self._window.pause(self._speed)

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
    with (
        Window("forger watch") as window,
        contextlib.closing(world_kind(snapshot.world).start(snapshot.world, 0)) as world,
    ):
        subagents = runtime_for(snapshot)  # after the window, which fails sooner than this imports
        for seed in seeds:
            policy = PolicyState(snapshot, subagents.items, snapshot.control, np.random.default_rng(seed))
            network = partial(subagents.step, noise=policy.rng if snapshot.control.noise else None)
            try:
                (outcome,) = run_in_step([play(policy, world, seed, _Screen(window, snapshot, speed))], network)
                place = f" It stopped at {outcome.stopped_at(snapshot.chain)}." if snapshot.chain else ""
                console.say(
                    f"Seed {seed}: {outcome.ending} after {outcome.steps} steps, reward {outcome.reward:g}.{place}"
                )
            except WorldLostError as error:
                console.warn(f"The world was lost ({error}).")


def played_by_hand(
    settings: WorldSettings, stage: RecordStage, goal: str, seeds: Sequence[int]
) -> Generator[Trajectory]:
    """The game waits for each key. Closing the window keeps the episode so far."""
    kind = world_kind(settings)
    legend = [
        f"{', '.join(keys)}: {name}"
        for action, name in enumerate(kind.actions)
        if (keys := [key for key in kind.keys if kind.keys[key] == action])
    ]

    def ask(step: Step, _last_action: int | None) -> int:
        title = f"Episode {seeds.index(seed) + 1} of {len(seeds)}. Get: {goal}"
        window.show(picture_of(step.observation, kind.layout, SIDE), [title, "", *legend, "escape: save and stop"])
        while (key := window.next_key()) not in kind.keys:
            pass
        return kind.keys[key]

    with Window("forger record") as window, contextlib.closing(kind.start(settings, 0)) as world:
        for seed in seeds:
            demo, finished = Demonstration(kind, goal, ask, seed), []
            with contextlib.suppress(WindowClosedError):
                finished = run_in_step([play(demo, world, seed, demo)])
            if demo.actions:
                yield demo.trajectory(stage)
            if not finished:
                return
