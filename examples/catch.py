"""A Gymnasium environment of your own, with all that a person needs to play it: keys, a picture and a way back."""

from typing import ClassVar

import gymnasium
import numpy as np


class Catch(gymnasium.Env):
    """Slide the paddle under the falling ball. A miss ends the game."""

    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 15}
    observation_space = gymnasium.spaces.Box(-1, 1, (3,))  # the paddle, and the ball's place and height
    action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.state = np.float32([0, self.np_random.uniform(-1, 1), 1])
        return self.state, {}

    def step(self, action):
        paddle, ball, height = np.clip(self.state + np.array([0.1 * action[0], 0, -0.08]), -1, 1)
        is_caught = bool(height == -1 and abs(paddle - ball) < 0.2)
        self.state = np.float32([paddle, self.np_random.uniform(-1, 1), 1] if is_caught else [paddle, ball, height])
        return self.state, float(is_caught), height == -1 and not is_caught, False, {}

    def render(self):
        paddle, ball, height = np.rint(32 + 26 * self.state * [1, 1, -1]).astype(int)
        picture = np.zeros((64, 64, 3), np.uint8)
        picture[60:62, paddle - 5 : paddle + 5] = picture[height - 1 : height + 1, ball - 1 : ball + 1] = 255
        return picture

    def get_keys_to_action(self):
        return {("a",): [-1.0], ("d",): [1.0]}

    def save(self):
        return self.state, self.np_random.bit_generator.state

    def restore(self, saved):
        self.state, self.np_random.bit_generator.state = saved


def demonstrator(env, observation):
    paddle, ball, _ = observation
    return [10 * (ball - paddle)]


if "Catch-v0" not in gymnasium.registry:
    gymnasium.register("Catch-v0", Catch, max_episode_steps=300)
