"""Bring recorded play into a store."""

import contextlib
from pathlib import Path
from statistics import fmean

from forger.commands.settings.schemas import ImportSettings
from forger.demos.appending import appending
from forger.demos.sources import UnusableRecordingError
from forger.errors import ForgerError
from forger.io import console
from forger.worlds import world_kind
from forger.worlds.importers import find_recordings, is_wanted, read_recordings


def import_demos(settings: ImportSettings) -> Path:
    if not settings.source:
        raise ForgerError("Give source= a file, a folder or a zip of Atari, MineRL, Crafter or Minari recordings.")
    path = Path(settings.demos)
    recordings = [found for found in find_recordings(settings.source) if is_wanted(*found, settings.world)]
    known = steps = 0
    scores: list[float] = []
    skipped: list[str] = []

    def skip(entry: object, reason: object) -> None:
        skipped.append(f"{entry}: {reason}.")
        console.warn(f"Skipped {skipped[-1]}")

    with contextlib.ExitStack() as stack:
        advance = stack.enter_context(console.progress("Importing", len(recordings)))
        store = store_world = None
        for form, entry in recordings:
            try:
                for world, trajectory in read_recordings(form, entry, settings.world):
                    if isinstance(trajectory, str):
                        skip(entry, trajectory)
                        continue
                    if store is None:
                        store, store_world = (
                            stack.enter_context(appending(path, world, world_kind(world).layout)),
                            world,
                        )
                    elif world != store_world:
                        raise UnusableRecordingError("it is from another world than the first, and a store holds one")
                    if store.holds(trajectory):
                        known += 1
                    else:
                        store.add(trajectory)
                        steps += len(trajectory)
                        scores.append(float(trajectory.rewards.sum()))
            except UnusableRecordingError as reason:
                skip(entry, reason)
            advance()
    if not (scores or known):
        raise ForgerError(
            f"Nothing in {settings.source} could be imported. {skipped[0] if skipped else 'It is empty.'}"
        )
    console.say(
        f"Imported {len(scores)} episodes ({steps:,} steps) into {path}. "
        f"{known} were there already; skipped {len(skipped)}."
    )
    if any(scores):
        console.say(f"They scored {min(scores):,g} to {max(scores):,g}, and {fmean(scores):,.6g} on average.")
    return path
