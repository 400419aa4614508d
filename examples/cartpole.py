"""Record 20 scripted CartPole episodes as the Minari dataset cartpole/scripted-v0."""

import gymnasium
import minari
import numpy as np
from minari.data_collector import EpisodeBuffer


def play(env, seed):
    observation, _ = env.reset(seed=seed)
    observations, steps, over = [observation], [], False
    while not over:
        action = int(observation @ [0.1, 0.5, 10, 2] > 0)  # push towards where the pole is falling
        observation, reward, terminated, truncated, _ = env.step(action)
        observations.append(observation)
        steps.append((action, reward, terminated, truncated))
        over = terminated or truncated
    columns = zip(("actions", "rewards", "terminations", "truncations"), zip(*steps, strict=True), strict=True)
    return EpisodeBuffer(seed=seed, observations=np.array(observations), **{key: list(rows) for key, rows in columns})


if __name__ == "__main__":
    env = gymnasium.make("CartPole-v1")
    about = dict.fromkeys(("author", "author_email", "code_permalink", "description", "algorithm_name"), "scripted")
    episodes = [play(env, seed) for seed in range(20)]
    minari.create_dataset_from_buffers("cartpole/scripted-v0", episodes, env, eval_env=env, **about)
