"""Record scripted demonstrations."""

from functools import partial
from pathlib import Path

import numpy as np

from forger import console
from forger.chains.forms import known_name
from forger.chains.rules import load_rules
from forger.demos.store import appending
from forger.demos.trajectory import Trajectory
from forger.errors import ForgerError
from forger.seeds import world_seeds
from forger.settings import RecordSettings
from forger.workers import Workers, count_workers
from forger.worlds import world_kind

_STEADY_FRAMES = 6


def record(settings: RecordSettings) -> Path:
    kind, path = world_kind(settings.world.name), Path(settings.demos)
    if kind.demonstrator is None:
        raise ForgerError(f"{kind.name} has no scripted demonstrator. Bring recorded play in with 'forger import'.")
    rules = load_rules(kind.name, settings.world.rules)
    goal = known_name("item", settings.goal or rules.goal, rules.items, "goal")
    with appending(path, kind.name, kind.actions) as store:
        asked = world_seeds("demonstration", settings.seed, settings.episodes)
        seeds = [seed for seed in asked if _name(seed, settings) not in store.names]
        reached = frames = 0
        with (
            Workers(
                partial(_Recorder, settings, goal), count_workers(settings.workers, settings.world, len(seeds))
            ) as workers,
            console.progress("Recording", len(seeds)) as advance,
        ):
            for episode in workers.map(_Recorder.play, seeds):
                store.add(episode)
                reached += bool(episode.inventory[goal].any())
                frames += len(episode)
                advance()
    console.say(f"Recorded {len(seeds)} scripted episodes ({frames:,} steps) in {path}; {reached} reached {goal}.")
    if len(seeds) < len(asked):
        console.say(f"{len(asked) - len(seeds)} were in the store already. Another seed= gives new ones.")
    return path


def _name(seed: int, settings: RecordSettings) -> str:
    return f"scripted-{seed}" + (f"-corrupt{settings.corrupt:g}" if settings.corrupt else "")


class _Recorder:
    def __init__(self, settings: RecordSettings, goal: str, number: int) -> None:
        self._settings, self._goal = settings, goal
        self._kind = world_kind(settings.world.name)
        self._world = self._kind.start(settings.world, number)

    def play(self, seed: int) -> Trajectory:
        kind, rng = self._kind, np.random.default_rng(seed)
        assert kind.demonstrator
        steps, stumbled = [self._world.reset(seed)], []
        actions: list[int] = []
        next_action = kind.demonstrator(self._world, rng)
        while not (steps[-1].ending or steps[-1].inventory[self._goal]):
            # A stumble away from a station would cost another, and teach a wasteful chain.
            at_work = any(earlier in kind.commands for earlier in actions[-_STEADY_FRAMES:])
            stumbled.append(not at_work and rng.random() < self._settings.stumble)
            if stumbled[-1]:
                actions.append(int(rng.choice(kind.wander)))
            elif self._settings.corrupt and rng.random() < self._settings.corrupt:
                actions.append(int(rng.integers(len(kind.actions))))
            else:
                actions.append(next_action())
            steps.append(self._world.step(kind.encode(actions[-1], None, rng)))
        return Trajectory(
            name=_name(seed, self._settings),
            images=np.stack([step.image for step in steps]),
            inventory={item: np.array([step.inventory[item] for step in steps]) for item in steps[0].inventory},
            actions=np.array(actions),
            rewards=np.array([step.reward for step in steps[1:]]),
            commands=kind.commands_in(actions),
            terminal=steps[-1].terminal,
            ignored=np.array(stumbled, bool),
            source="scripted",
            seed=seed,
        )

    def close(self) -> None:
        self._world.close()
