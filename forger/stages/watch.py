"""Show an agent playing live, with its subtask and its Q values."""

import contextlib

import numpy as np

from forger import console
from forger.agents.loading import weights_to_play
from forger.agents.playthrough import Playthrough
from forger.seeds import world_seeds
from forger.settings import WatchSettings
from forger.stages.outcome import GOAL
from forger.stages.pictures import picture_of
from forger.stages.window import SIDE, Window
from forger.worlds import world_kind
from forger.worlds.protocol import WorldLostError


def watch(settings: WatchSettings) -> None:
    weights = weights_to_play(settings.weights, settings.chain, settings.world, settings.control)
    kind = world_kind(weights.world)
    with Window("forger watch") as window, contextlib.closing(kind.start(weights.world, 0)) as world:
        from forger.agents.subagents import SubAgents  # after the window, which fails sooner than this imports

        subagents = SubAgents(weights)

        def play(seed: int) -> str:
            player = Playthrough(weights, subagents.items, weights.control, np.random.default_rng(seed))
            step, steps, reward, values = world.reset(seed), 0, 0.0, dict[str, float]()
            while True:
                item, q = player.see(step.image, step.inventory), None
                if player.decision is None or step.ending:
                    return f"{GOAL if player.decision is None else step.ending} after {steps} steps, reward {reward:g}"
                if item:
                    q = subagents.q_values(item, player.state()[None], player.rng if weights.control.noise else None)[0]
                    values = dict(zip(kind.actions, q.tolist(), strict=True))
                action = player.act(q)
                subtask = f"Subtask: {player.decision.subtask}" if weights.chain else "One flat agent"
                lines = [f"Step {steps}, reward {reward:.1f}", subtask]
                chosen = "" if player.move is None else kind.actions[player.move]
                window.show(picture_of(step.image, kind.layout, SIDE), lines, values if chosen else None, chosen)
                window.pause(settings.speed)
                step = world.step(action)
                steps, reward = steps + 1, reward + step.reward

        for seed in world_seeds("validation", settings.seed, settings.episodes):
            try:
                console.say(f"Seed {seed}: {play(seed)}.")
            except WorldLostError as error:
                console.warn(f"The world was lost ({error}).")
