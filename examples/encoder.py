"""An encoder of your own: world.encoder=examples/encoder.py:Trail"""

import numpy as np


class Trail:
    """One is made for each episode. It adds a fading trail of a vector observation, and the last action."""

    version = 1  # raise it when the meaning of a number changes, so that older weights are not played with it

    def __init__(self):
        self.trail = None

    def __call__(self, observation, inventory, last_action):
        self.trail = observation if self.trail is None else 0.8 * self.trail + 0.2 * observation
        return {
            "now": observation,
            "trail": self.trail,
            "held": np.array([sum(inventory.values())]),
            "last_action": np.array([-1 if last_action is None else last_action]),
        }
