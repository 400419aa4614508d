"""Read the episodes that `crafter.Recorder` writes, which is also the form of Crafter's human dataset."""

import numpy as np

from forger.demos.sources import Entry, UnusableRecordingError, count_rows, counts, numbers, read_arrays
from forger.demos.trajectory import Trajectory
from forger.worlds.crafter import KIND

_INVENTORY_PREFIXES = ("ainventory_", "inventory_")  # today's recorder, and the human dataset's
_VITALS, _FULL = ("health", "food", "drink", "energy"), 9


def read_recording(file: Entry) -> Trajectory:
    """Row t of a recording holds the action that led to image t. Row 0 has the first image, and zeros elsewhere."""
    arrays = read_arrays(file)
    if "image" not in arrays:
        raise UnusableRecordingError("it has no image array, so it is no Crafter episode")
    rows = count_rows(arrays, "action", least=2)
    actions = numbers(arrays, "action", rows)[1:].astype(int)
    if actions.min() < 0 or actions.max() >= len(KIND.actions):
        raise UnusableRecordingError(f"it has actions outside 0 to {len(KIND.actions) - 1}")
    images = numbers(arrays, "image", rows, *KIND.frame_shape)
    if images.dtype != np.uint8:
        raise UnusableRecordingError(f"its images are {images.dtype}, not uint8")
    inventory = {
        key.removeprefix(prefix): counts(arrays, key, rows)
        for key in arrays
        for prefix in _INVENTORY_PREFIXES
        if key.startswith(prefix)
    }
    if not inventory.keys() >= set(_VITALS):
        raise UnusableRecordingError("it has no ainventory_ or inventory_ arrays")
    for vital in _VITALS:
        inventory[vital][0] = _FULL
    return Trajectory(
        name=file.name.removesuffix(".npz"),
        images=images,
        inventory=inventory,
        actions=actions,
        rewards=numbers(arrays, "reward", rows)[1:],
        commands=KIND.commands_in(actions),
        terminal=bool(inventory["health"][-1] <= 0),
        source="crafter recorder",
    )
