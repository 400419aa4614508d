"""Small things to build tests from."""

from functools import partial

import numpy as np

from forger.agent.policy import PolicyState
from forger.agent.snapshot import blank_snapshot
from forger.chains.forms import chain_from_data
from forger.chains.rules import load_rules
from forger.config.sections import ControlSettings, NetworkSettings, WorldSettings
from forger.demos.trajectory import Trajectory
from forger.rollout.collect import play_starts
from forger.rollout.episode import run_in_step
from forger.rollout.starts import Start


def chain_of(text, rules):
    return chain_from_data(text.split(), rules, "test")


def numbered_frames(count):
    """Frame t is filled with t."""
    return np.broadcast_to(np.arange(count, dtype=np.uint8)[:, None, None, None], (count, 64, 64, 3)).copy()


def trajectory(name="demo", terminal=False, commands=(), actions=None, **inventory):
    steps = len(next(iter(inventory.values()))) - 1
    return Trajectory(
        name,
        numbered_frames(steps + 1),
        {item: np.array(counts) for item, counts in inventory.items()},
        np.arange(steps) % 5 if actions is None else np.array(actions),
        np.zeros(steps),
        commands,
        terminal,
    )


def blank_weights(chain="wood:1", world=None, control=None, **network):
    """Weights with no tensors yet, for a small network."""
    world = world or WorldSettings()
    rules = load_rules(world.name)
    settings = NetworkSettings(**{"channels": 8, "hidden": 16} | network)
    episodes = [trajectory(wood=[0] * 200)] if settings.name == "general" else []
    return blank_snapshot(world, settings, control or ControlSettings(), chain_of(chain, rules), rules, episodes)


def q_values(subagents, item, states, noise=None):
    return subagents.step([item] * len(states), states, [()] * len(states), noise)[0]


def collected(weights, world, assignment, q=lambda: np.zeros((1, 17))):
    """The experience of one episode from a reset, and of its retries."""
    new_policy = partial(PolicyState, weights, weights.items, weights.control, np.random.default_rng(0))
    (tries,) = run_in_step(
        [play_starts(new_policy, world, 0, [Start()], assignment)], lambda *_: (q(), np.zeros((1, 0)))
    )
    return [one for played in tries for one in played.experience]
