"""Any number of frames in the form of Crafter's recorder, made by linking a few scripted episodes many times over."""

import itertools

import numpy as np

import forger

EPISODES = 20


def write_crafter_recordings(folder, frames, stretch=1):
    """Returns the number of frames, which is the first at or above `frames` that whole episodes give.

    Each row is there `stretch` times, for episodes as long as Minecraft's.
    """
    folder.mkdir(parents=True)
    store, originals = forger.record(episodes=EPISODES, workers=1, demos=folder.with_suffix(".h5")), []
    with forger.read_demos(store) as demos:
        for number, demo in enumerate(demos):
            rows = {"action": np.append(0, demo.actions), "reward": np.append(0, demo.rewards), "image": demo.images[:]}
            rows |= {f"ainventory_{item}": counts for item, counts in demo.inventory.items()}
            rows = {key: array.repeat(stretch, axis=0) for key, array in rows.items()}
            np.savez_compressed(original := folder / f".{number}.npz", **rows)  # the importer passes over hidden files
            originals.append((original, len(rows["image"])))
    written = 0
    for number, (original, length) in enumerate(itertools.cycle(originals)):
        (folder / f"{number:06d}.npz").hardlink_to(original)
        if (written := written + length) >= frames:
            return written
