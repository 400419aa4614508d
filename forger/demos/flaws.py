"""The steps of a person's play that are no example to follow: long pauses, fatal moves and worthless episodes."""

from collections.abc import Iterator

import numpy as np

from forger.chains.sequences import gains
from forger.config.training import UpdateSettings
from forger.demos.store import Demos
from forger.demos.trajectory import SCRIPTED, Trajectory

NOOP = "noop"
_OFTEN_IDLE, _DEMOS_LOOKED_AT, _STEPS_LOOKED_AT = 0.25, 16, 1024
_FRAMES_AT_ONCE, _SHORTEST_TURN = 256, 4


def examples(demos: Demos, settings: UpdateSettings, frame_skip: int, health: str | None) -> Iterator[np.ndarray]:
    """For each episode, which of its steps are learned from. A script makes no mistakes but those that it marks.

    An agent's own steps are all kept, since they are never imitated. A correction is worth having, whatever came of it.
    """
    paid = [paid_steps(demo) for demo in demos]
    any_pays, any_ends_paid = any(steps.any() for steps in paid), any(steps[-1:].any() for steps in paid)
    for demo, is_paid in zip(demos, paid, strict=True):
        kept = np.ones(len(demo), bool) if demo.ignored is None else ~demo.ignored
        if demo.source != SCRIPTED:
            kept &= is_paid.any() or demo.taught is not None or not (any_pays and settings.drop_worthless)
            for death in _deaths(demo, health, lost_if_over=any_ends_paid and not is_paid[-1:].any()):
                kept[max(0, death - settings.before_death * frame_skip) : death] = False
            if settings.longest_idle is not None:
                with demos.reading():
                    idle = _idle_steps(demo, demos, len(demo))
                kept &= _steps_left_in_runs(idle) <= settings.longest_idle * frame_skip
        yield kept if demo.taught is None else kept | ~demo.taught


def before_take_overs(demo: Trajectory, frame_skip: int) -> np.ndarray:
    """The agent's last step before each. Its short turns between a person's key presses are no new fault."""
    if demo.taught is None or demo.labels is not None:
        return np.zeros(len(demo), bool)
    so_far = _steps_left_in_runs(~demo.taught[::-1])[::-1]
    is_own_turn = so_far >= np.minimum(_SHORTEST_TURN * frame_skip, np.arange(1, len(demo) + 1))
    return is_own_turn & np.append(demo.taught[1:], False)


def is_often_idle(demos: Demos) -> bool:
    """As a person is who plays in real time."""
    looked_at = demos[:: 1 + len(demos) // _DEMOS_LOOKED_AT]
    played = [demo for demo in looked_at if demo.source != SCRIPTED and demo.taught is None]
    with demos.reading():
        idle = [_idle_steps(demo, demos, min(len(demo), _STEPS_LOOKED_AT)) for demo in played]
    return bool(idle) and np.concatenate(idle).mean() > _OFTEN_IDLE


def _idle_steps(demo: Trajectory, demos: Demos, count: int) -> np.ndarray:
    """Of its first `count` steps, those of the world's noop. In a world with none, those that change nothing."""
    if demo.exact_actions is not None:
        return np.count_nonzero(demo.exact_actions[:count], axis=1) == 0
    if NOOP in demos.action_names or not count:
        return np.array(demos.action_names)[demo.actions[:count]] == NOOP
    chunks = (demo.images[start : start + _FRAMES_AT_ONCE + 1] for start in range(0, count, _FRAMES_AT_ONCE))
    return np.concatenate([(chunk[1:] == chunk[:-1]).all(axis=(1, 2, 3)) for chunk in chunks])[:count]


def paid_steps(demo: Trajectory) -> np.ndarray:
    paid = demo.rewards > 0
    paid[[step for step, _ in gains(demo.inventory, demo.inventory)]] = True
    return paid


def _deaths(demo: Trajectory, health: str | None, lost_if_over: bool) -> list[int]:
    """The rows in which they show. Where some games end on a reward or a gain, one that ends on neither was lost."""
    lost_lives = [] if demo.lives is None else (np.flatnonzero(np.diff(demo.lives) < 0) + 1).tolist()
    is_dead = demo.inventory[health][-1] <= 0 if health and health in demo.inventory else lost_if_over
    return lost_lives + [len(demo)] * bool(demo.terminal and is_dead)


def _steps_left_in_runs(flags: np.ndarray) -> np.ndarray:
    """The end of a pause is kept, since it shows what the player waited for."""
    steps = np.arange(len(flags))
    return np.minimum.accumulate(np.where(flags, len(flags), steps)[::-1])[::-1] - steps
