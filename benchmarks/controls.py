"""Worlds with real controls, each from 20 scripted demonstrations and the defaults.

LunarLander needs `pip install box2d`, and ViZDoom `pip install vizdoom`. The script, a random player and the agent
all play the same seeds.
"""

import argparse
import contextlib
from pathlib import Path
from statistics import fmean

import control_scripts
import gymnasium
from rates import evaluated, print_table

import forger

WORLDS = {
    "Pendulum": ("Pendulum-v1", "swing_up", {}),
    "LunarLander": ("LunarLanderContinuous-v3", "land", {}),
    "ViZDoom": ("vizdoom.gymnasium_wrapper:VizdoomBasic-MultiBinary-v1", "aim", {"frame_skip": 4}),
}


def world_of(name):
    environment, script, arguments = WORLDS[name]
    demonstrator = f"{control_scripts.__file__}:{script}"
    return {"name": "gymnasium", "id": environment, "arguments": arguments, "demonstrator": demonstrator}


def rewards_of(script, name, seeds):
    with contextlib.closing(gymnasium.make(WORLDS[name][0], **WORLDS[name][2])) as env:
        env.action_space.seed(0)
        for seed in seeds:
            (observation, _), total, ended = env.reset(seed=seed), 0, ()
            while not any(ended):
                action = gymnasium.spaces.flatten(env.action_space, script(env, observation))
                observation, reward, *ended, _ = env.step(action)
                total += reward
            yield total


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="*", choices=WORLDS, default=WORLDS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--episodes", type=int, default=100)
    args = parser.parse_args()

    rows = []
    for name in args.only:
        folder = args.folder / f"{name}-{args.seed}"
        demos = forger.record(world=world_of(name), episodes=20, seed=args.seed, demos=folder / "demos.h5")
        weights = forger.pretrain(demos=demos, seed=args.seed, run_dir=folder, trust=True)
        result = evaluated(weights, folder, args.episodes, seed=args.seed, trust=True)
        seeds, agent = [episode["seed"] for episode in result["episodes"]], result["mean_reward"]
        players = getattr(control_scripts, WORLDS[name][1]), control_scripts.at_random
        script, random = (fmean(rewards_of(player, name, seeds)) for player in players)
        shown = "{:.0f} ({:.0f} to {:.0f})".format(agent, *result["reward_interval"])
        rows.append([name, f"{random:.0f}", f"{script:.0f}", shown, f"{(script - agent) / (script - random):.1%}"])
    print_table(["World", "Random", "Script", "Agent", "Of the way from the script to random"], *rows)
