"""Scripted demonstrators for worlds with real controls."""

import numpy as np


def swing_up(env, observation):
    """Pendulum: pump energy in until it is near the top, and hold it there."""
    height, side, spin = observation
    if height > 0.85:
        return [-10 * np.arctan2(side, height) - 2 * spin]
    return [(15 * (1 - height) + 0.5 - spin**2 / 2) * (np.sign(spin) or 1)]


def land(env, observation):
    from gymnasium.envs.box2d.lunar_lander import heuristic  # Gymnasium's own, which needs box2d

    return heuristic(env, observation)


def aim(env, observation):
    """ViZDoom's Basic: step towards the blue monster, and shoot. Its buttons are left, right and attack."""
    band = observation["screen"][104:136].astype(int)
    columns = np.nonzero(band[..., 2] > band[..., 0] + 20)[1]
    aside = columns.mean() - band.shape[1] / 2 if len(columns) else 0
    return [aside < -6, aside > 6, abs(aside) < 12]


def at_random(env, observation):
    return env.action_space.sample()
