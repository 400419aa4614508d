"""Luanti's speed, whether its memory stays level over many episodes, and whether a seed repeats.

python benchmarks/luanti.py
"""

import argparse
import re
import time
from pathlib import Path

import numpy as np

from forger.config.presets import read_preset
from forger.config.sections import WorldSettings
from forger.worlds import world_kind

KIND = world_kind("luanti")


def play(world, seed, decisions):
    """Random moves, with a frame and the inventory after each."""
    rng = np.random.default_rng(seed)
    frames, held = [world.reset(seed).observation], []
    for move in np.repeat(rng.integers(len(KIND.actions), size=decisions // 4), 4):
        steps = [world.step(KIND.encode(move, None, rng)) for _ in range(4)]
        frames.append(world.look())
        held.append((steps[-1].inventory, world.view()))
    return np.array(frames), held


def resident_mib(world):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{world.game.process.pid}/status").read_text())[1]) // 1024


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=500)
    args = parser.parse_args()

    settings = WorldSettings(**read_preset("world", "luanti").values)
    one, other = (KIND.start(settings, number) for number in range(2))
    began = time.monotonic()
    pairs = [(play(one, seed, 200), play(other, seed, 200)) for seed in range(5)]
    print(
        f"{2000 / (time.monotonic() - began):.0f} decisions a second, with starts, resets and the demonstrator's view"
    )
    differences = np.concatenate([(first != second).any(axis=3).mean(axis=(1, 2)) for (first, _), (second, _) in pairs])
    print(f"Inventories and blocks in view repeat: {all(first == second for (_, first), (_, second) in pairs)}")
    print(f"{np.mean(differences > 0):.1%} of frames differ, and {np.mean(differences > 0.05):.1%} by over 5%")
    other.close()
    for episode in range(1, args.episodes + 1):
        play(one, episode, 4)
        if episode % (args.episodes // 5) == 0:
            print(f"After {episode} more episodes: {resident_mib(one)} MiB", flush=True)
    one.close()
