"""Scripted Atari games, written in the two published formats."""

import pickle
import struct

import gymnasium
import numpy as np

from forger.worlds.atari.games import environment_of

LONGER_RESET = 4


def snapshot(frame, ram):
    """With the parts that are read where the 2018 emulator has them."""
    data = struct.pack("<4I", 0, 0, frame, frame) + b"System\0M6532" + struct.pack("<129I", 128, *ram) + b"TIA"
    return np.frombuffer(data, np.uint8)


def scripted(game, rows, seed=0):
    """Each frame's action, reward and RAM, from the old emulator's first frame. An action is held for four."""
    env = gymnasium.make(environment_of(game), frameskip=1, repeat_action_probability=0.0)
    env.reset(seed=0)
    frames = [(0, 0.0, env.unwrapped.ale.getRAM())] * LONGER_RESET
    for action in np.random.default_rng(seed).integers(env.action_space.n, size=rows).repeat(4).tolist():
        _, reward, is_over, *_ = env.step(action)
        frames.append((action, reward, env.unwrapped.ale.getRAM()))
        if is_over:
            break
    return frames


def save(path, data, protocol=4):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(pickle.dumps(data, protocol))
    return path


def as_atari_reset(frames):
    actions, rewards, ram = zip(*frames, strict=True)
    numbers = list(range(100, len(frames), 100))
    return {
        "actions": list(actions),
        "rewards": list(rewards),
        "signed_rewards": list(np.sign(rewards)),
        "checkpoints": [snapshot(number, ram[number - 1]) for number in numbers],
        "checkpoint_action_nr": numbers,
    }


def as_human_demo(frames):
    """The first row is there four times, as at the start of each life."""
    actions, rewards, ram = zip(*frames, strict=True)
    numbers = np.array([4, 4, 4, *range(4, len(frames), 4), len(frames)])
    return {
        "actions": np.array(actions, np.uint8)[numbers - 1],
        "rewards": np.diff(np.cumsum(rewards)[numbers - 1], prepend=0).astype(np.float32),
        "full_state": np.array([snapshot(number, ram[number - 1]) for number in numbers]),
        "size": len(numbers),
    }
