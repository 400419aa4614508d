"""Read a trajectory of the MineRL dataset, in any of its three key layouts, without the minerl package."""

import contextlib
import io
import itertools
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from scipy import ndimage

from forger.chains.chain import Command
from forger.chains.rules import load_rules
from forger.demos.sources import (
    MAX_STEPS,
    Entry,
    UnusableRecordingError,
    count_rows,
    counts,
    folder_of,
    numbers,
    read_arrays,
    read_bytes,
)
from forger.demos.trajectory import Trajectory
from forger.worlds.minerl import KIND, obfuscated
from forger.worlds.minerl.actions import BUTTONS, NAMES, VERBS, discretise
from forger.worlds.minerl.rewards import DIAMOND, diamonds_in

ARRAYS, VIDEO = "rendered.npz", "recording.mp4"
_IDLE_FRAMES = 20  # a second with no button: a menu, a player who is away, or a gap in the recording
_KNOWN_CORRUPT = "tempting_capers_shapeshifter-14"
Arrays = dict[str, np.ndarray]
_rules = cache(lambda: load_rules("minerl"))


def read_trajectory(folder: Entry) -> Trajectory:
    """metadata.json is not read: its `success` is wrong, and the rest is in the arrays and the video."""
    folder = folder.resolve() if isinstance(folder, Path) else folder
    if _KNOWN_CORRUPT in folder.name:
        raise UnusableRecordingError("MineRL's own loader lists this recording as corrupt")
    arrays = {key.replace("action_", "action$"): array for key, array in read_arrays(folder / ARRAYS).items()}
    if "action$vector" in arrays:
        return _obfuscated(folder, arrays)
    steps = count_rows(arrays, "reward", least=1)
    rewards, camera = numbers(arrays, "reward", steps), numbers(arrays, "action$camera", steps, 2)
    buttons = {button: numbers(arrays, f"action${button}", steps) for button in BUTTONS}
    inventory, commands = _inventory(arrays, rewards), sorted(_commands(arrays, steps))

    # With no button down, a player who isn't turning either would pass for one who attacks.
    actions, idle = discretise(buttons, camera), ~np.any(list(buttons.values()), axis=0)
    idle[[step for step, _ in commands]] = False
    idle = ndimage.binary_opening(idle, np.ones(_IDLE_FRAMES)) & (actions == NAMES.index("attack"))
    return Trajectory(
        name=folder.name,
        images=_last_frames(read_bytes(folder / VIDEO), steps + 1),
        inventory=inventory,
        actions=actions,
        rewards=rewards,
        commands=commands,
        ignored=idle,
        source="minerl",
    )


def world_of(folder: Entry) -> dict[str, str]:
    """Folders get renamed, so VectorObf data is told by its keys."""
    with contextlib.suppress(UnusableRecordingError):
        if any(key.endswith("vector") for key in read_arrays(folder / ARRAYS)):
            environment = folder_of(folder.resolve() if isinstance(folder, Path) else folder).name
            return {"name": obfuscated.NAME} | ({"id": environment} if environment in obfuscated.IDS else {})
    return {"name": "minerl"}


def _obfuscated(folder: Entry, arrays: Arrays) -> Trajectory:
    steps, layout = count_rows(arrays, "reward", least=1), obfuscated.LAYOUT
    actions = numbers(arrays, "action$vector", steps, obfuscated.WIDTH).astype(np.float32)
    vectors, rewards = (
        numbers(arrays, "observation$vector", steps + 1, obfuscated.WIDTH),
        numbers(arrays, "reward", steps),
    )
    frames = layout.pack({"pov": _last_frames(read_bytes(folder / VIDEO), steps + 1), "vector": vectors}, (steps + 1,))
    return Trajectory(folder.name, frames, {}, actions, rewards, source="minerl", layout=layout)


def decode(video: bytes) -> Iterator[av.VideoFrame]:
    try:
        # Naming the format keeps FFmpeg from following a playlist that poses as a video.
        with av.open(io.BytesIO(video), "r", format="mp4") as container:
            if not container.streams.video:
                raise UnusableRecordingError(f"{VIDEO} holds no video")
            for frame in container.decode(video=0):
                if (frame.height, frame.width) != KIND.frame_shape[:2]:
                    raise UnusableRecordingError(f"{VIDEO} is {frame.width}x{frame.height}, not 64x64")
                yield frame
    except (av.FFmpegError, OSError, ValueError) as error:
        raise UnusableRecordingError(f"{VIDEO} is damaged ({error})") from error


def _last_frames(video: bytes, count: int) -> np.ndarray:
    """The video has a lead-in, and declares a wrong length. So count its frames, and align it from its end."""
    total = sum(1 for _ in itertools.islice(decode(video), 2 * MAX_STEPS))
    if not count <= total < 2 * MAX_STEPS:
        raise UnusableRecordingError(f"{VIDEO} has {total} frames, but the arrays need {count}")
    images, converter = np.empty((count, *KIND.frame_shape), np.uint8), VideoReformatter()
    for row, frame in enumerate(itertools.islice(decode(video), total - count, None)):
        images[row] = converter.reformat(frame, format="rgb24").to_ndarray()
    images[-1] = images[-2]  # in the last frame the player has already been teleported away
    return images


def _inventory(arrays: Arrays, rewards: np.ndarray) -> Arrays:
    rows, items = len(rewards) + 1, sorted(set(_rules().items) - {"diamond"})
    if not any(key.startswith("observation") for key in arrays):  # Treechop pays 1 for each log
        return {"log": np.cumsum([0, *np.rint(rewards).astype(int)])}
    if any("compass" in key for key in arrays):
        raise UnusableRecordingError("Navigate has no items to chain. Use Treechop or an Obtain environment")
    if "observation_inventory" in arrays:
        columns = list(counts(arrays, "observation_inventory", rows, len(items)).T)
    else:
        columns = [counts(arrays, f"observation$inventory${item}", rows) for item in items]
    inventory = dict(zip(items, columns, strict=True))
    diamonds = np.zeros(rows, int)
    for step in np.flatnonzero(rewards >= DIAMOND):
        around = np.s_[max(step - 1, 0) : step + 3]  # a reward may be a step apart from its gain
        gained = {item: int(np.diff(held[around]).clip(0).sum()) for item, held in inventory.items()}
        diamonds[step + 1 :] += diamonds_in(float(rewards[step]), gained)
    return inventory | {"diamond": diamonds}


def _commands(arrays: Arrays, steps: int) -> Iterator[tuple[int, Command]]:
    for verb in VERBS:
        if (values := arrays.get(f"action${verb}")) is None:
            continue
        if values.shape != (steps,) or values.dtype.kind not in "iuUS":
            raise UnusableRecordingError(f"{verb} is not {steps} names or whole numbers")
        targets = ["none", *_rules().targets[verb]]
        # "other" is a tool that has no command.
        names = {"other": "none"} | {key: name for number, name in enumerate(targets) for key in (number, name)}
        for step, value in enumerate(
            np.char.decode(values, "latin-1").tolist() if values.dtype.kind == "S" else values.tolist()
        ):
            if value not in names:
                raise UnusableRecordingError(f"{verb} has the unknown target {value!r}")
            if names[value] != "none":
                yield step, Command(verb, names[value])
