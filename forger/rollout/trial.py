"""Try a game for a few seconds, with no agent: its start, its frames, and the commands that make one item."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from forger.agent.policy import PolicyState
from forger.agent.snapshot import Snapshot
from forger.chains.chain import PLACE, Subtask
from forger.chains.repair import repair
from forger.chains.rules import load_rules
from forger.config.sections import ControlSettings, NetworkSettings, WorldSettings
from forger.rollout.episode import play, run_in_step
from forger.rollout.recording import Recording
from forger.worlds import world_kind

_MOST_FRAMES = 1000
_OTHER_COLOUR, _MOST_CHANGED = 64, 0.03  # releases differ in their fog and their shading, by fewer levels


def try_game(world: WorldSettings) -> Iterator[tuple[str, bool, Any]]:
    """Each part that is tried, whether it works, and what was seen. It stops at the first command that fails."""
    kind, rules, world = world_kind(world), load_rules(world.name), replace(world, max_steps=_MOST_FRAMES)
    assert kind.trial
    chain, _ = repair([Subtask(kind.trial.goal, 1)], rules, kind.trial.holding)
    blank = Snapshot(world, NetworkSettings(), ControlSettings(), chain, rules)
    began = time.monotonic()
    with contextlib.closing(kind.start(world, 0, holding=kind.trial.holding)) as game:
        recording = Recording(kind, game, 0)
        run_in_step([play(PolicyState(blank, (), blank.control, np.random.default_rng(0)), game, 0, recording)])
    steps, name = recording.steps, kind.version(world) or world.name
    yield ("start", True, f"{name} played {len(steps) - 1} frames in {time.monotonic() - began:.0f} s")
    distinct = {step.observation.tobytes() for step in steps if np.ptp(step.observation)}
    yield "frames", len(distinct) > 1, f"{len(distinct)} different pictures that aren't blank"
    if kind.trial.first_frame:
        gaps = np.abs(np.asarray(Image.open(kind.trial.first_frame), int) - steps[0].observation).max(axis=-1)
        share = np.mean(gaps > _OTHER_COLOUR)
        yield "picture", share <= _MOST_CHANGED, f"{share:.1%} of the first frame differs from the stored one"
    for command in dict.fromkeys(command for subtask in chain for command in subtask.commands):
        changes = np.diff([step.inventory.get(command.target, 0) for step in steps])
        works = bool((changes < 0).any() if command.verb == PLACE else (changes > 0).any())
        yield "command", works, f"{command} {'works' if works else 'has no effect'}"
        if not works:
            return
