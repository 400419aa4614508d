"""Read the games of openai/atari-reset and of gabrieledcjr/atari_human_demo, by playing them back."""

import contextlib
import struct
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from forger.config.sections import WorldSettings
from forger.demos.pickles import read_pickle
from forger.demos.sources import Entry, UnusableRecordingError, folder_of
from forger.demos.trajectory import Trajectory, columns_of
from forger.worlds.atari.games import game_named_in
from forger.worlds.atari.world import FRAMES_A_STEP, RAM_BYTES, AtariWorld, Tape

MAX_FRAMES = 108_000  # a whole game of the stock environment
_LONGER_RESET = 4  # frames that today's reset takes, beyond that of the emulator that made the recordings
# A snapshot of that emulator has the frame's number in its fourth word, and RAM as words after the name of its chip.
_FRAME_NUMBER, _CHIP, _RAM_AFTER_CHIP = struct.Struct("<12xI"), b"M6532", 9


def is_recording(file: Entry, named: bool) -> bool:
    """A folder may hold other pickles, but one that the user has `named` is tried."""
    name = file.name.lower()
    return name.endswith(".demo") or (name.endswith(".pkl") and (named or "noframeskip" in name))


def game_of(file: Entry) -> str | None:
    return game_named_in(file.name)


def read_recording(file: Entry, settings: WorldSettings) -> tuple[WorldSettings, Trajectory]:
    """The game as decisions, each of which is the action that was held for most of its frames."""
    tape, score = _tape_and_score(read_pickle(file))
    with contextlib.closing(AtariWorld(replace(settings, arguments={}, max_steps=MAX_FRAMES))) as world:
        if tape.actions.max() >= len(world.layout.actions):
            raise UnusableRecordingError(f"it has actions that {settings.id} lacks")
        rows, inventories, rewards, lives = -(-len(tape.actions) // FRAMES_A_STEP) + 1, [], [], []
        with tempfile.TemporaryFile() as scratch:  # a long game's screens take gigabytes
            images = np.memmap(scratch, np.uint8, shape=(rows, *world.layout.frame_shape))
        for row, step in enumerate(world.replay(tape._asdict())):
            images[row] = step.observation
            inventories.append(step.inventory)
            rewards.append(step.reward)
            lives.append(world.lives)
    if sum(rewards) != score:
        raise UnusableRecordingError(f"its replay in {settings.id} scores {sum(rewards):g}, and it recorded {score:g}")
    held = np.split(tape.actions, range(FRAMES_A_STEP, len(tape.actions), FRAMES_A_STEP))[: len(rewards) - 1]
    return replace(settings, layout=world.layout.to_json()), Trajectory(
        # All games of atari_human_demo have one name, each in a folder of its own.
        name=file.name if file.name.lower().endswith(".demo") else f"{folder_of(file).name}/{file.name}",
        images=images[: len(rewards)],
        inventory=columns_of(inventories),
        actions=np.array([max(frames[::-1].tolist(), key=frames.tolist().count) for frames in held]),
        rewards=np.array(rewards[1:]),
        terminal=step.terminal,
        source="human",
        lives=np.array(lives),
        tape=tape._asdict(),
    )


def _tape_and_score(data: Any) -> tuple[Tape, float]:
    try:
        has_rows = "full_state" in data
        snapshots = [memoryview(one).tobytes() for one in _listed(data, "full_state" if has_rows else "checkpoints")]
        frames = np.array([_FRAME_NUMBER.unpack_from(one)[0] for one in snapshots], int)
        ram = np.array([_ram_in(one) for one in snapshots], np.uint8).reshape(-1, RAM_BYTES)
        actions, rewards = (np.fromiter(_listed(data, key), float) for key in ("actions", "rewards"))
        if frames.max(initial=0) > MAX_FRAMES:
            raise ValueError(f"it is longer than {MAX_FRAMES:,} frames")
        if has_rows:  # a row's action led to its state, and the frames before the first are idle
            actions = np.repeat(np.r_[0, actions[1:]], np.diff(frames, prepend=0))
        else:
            frames = np.fromiter(_listed(data, "checkpoint_action_nr"), int).reshape(len(ram))
        if len(actions) <= _LONGER_RESET or not np.isin(actions, range(256)).all():
            raise ValueError("its actions are too few, or are not numbers from 0")
    except (KeyError, OverflowError, TypeError, ValueError, struct.error) as error:
        raise UnusableRecordingError(
            f"it is no game of atari-reset or atari_human_demo, or is damaged ({error!r:.200})"
        ) from error
    return Tape(actions[_LONGER_RESET:].astype(np.uint8), frames - _LONGER_RESET, ram), float(rewards.sum())


def _listed(data: Mapping[str, Any], key: str) -> Any:
    if len(data[key]) > MAX_FRAMES + 1:
        raise ValueError(f"it is longer than {MAX_FRAMES:,} frames")
    return data[key]


def _ram_in(snapshot: bytes) -> np.ndarray:
    return np.frombuffer(snapshot, "<u4", RAM_BYTES, snapshot.index(_CHIP) + _RAM_AFTER_CHIP).astype(np.uint8)
