"""Say at the start of training whether its frames will fit."""

import math
import shutil
from pathlib import Path

from forger.agent.snapshot import Snapshot
from forger.algorithms.objectives.protocol import OnlineObjective
from forger.algorithms.schedule import most_decisions
from forger.config.training import PlaySettings, UpdateSettings
from forger.demos.store import Demos
from forger.errors import ForgerError
from forger.io import console
from forger.io.process import usable_memory
from forger.replay.transitions import transition_type

GIB = 2**30
_BOOKKEEPING_BYTES = 32  # its priority, its item, and the columns of whichever objective
_RECENT_FRAMES, _MOST_FRAMES, _MOST_GIB, _SHARE_FOR_TD = 36_000, 500_000, 2, 0.4
_WITH_LAST_FRAMES = 1.1  # a rollout has one more frame than it has transitions


def bytes_per_transition(snapshot: Snapshot) -> int:
    """In the agent buffer."""
    frame = math.prod(snapshot.inputs.layout.frame_shape)
    return frame + transition_type(snapshot.world.frame_stack).itemsize + _BOOKKEEPING_BYTES


def capacity_of(objective: OnlineObjective, snapshot: Snapshot, steps: int | None) -> int:
    """Unless it is given, it holds the latest play. TD takes more of that, as far as it fits."""
    online, each = objective.online, bytes_per_transition(snapshot)
    if online.memory_gib is not None:
        return int(online.memory_gib * GIB / each)
    decisions = (steps or math.inf) / snapshot.world.frame_skip
    more = min(_SHARE_FOR_TD * decisions, _MOST_FRAMES, _MOST_GIB * GIB / each) * objective.uses_td
    usual = max(min(_RECENT_FRAMES, _WITH_LAST_FRAMES * decisions), more)
    return online.capacity or max(round(usual), longest_rollout(snapshot, online), online.start + 1)


def longest_rollout(snapshot: Snapshot, online: PlaySettings) -> int:
    episode = snapshot.world.max_steps // snapshot.world.frame_skip
    return min(episode, most_decisions(online.round) if online.saved_starts else episode) + 2


def _bytes_of_an_update(snapshot: Snapshot, learner: UpdateSettings) -> int:
    """Roughly: each number of a batch as a few floats, or a few for each code, and the dense layers' parameters."""
    layout, hidden = snapshot.inputs.layout, snapshot.network.hidden
    numbers = snapshot.world.frame_stack * sum(math.prod(part.shape) * (part.choices or 1) for part in layout.parts)
    return 4 * (3 * learner.rows * (numbers + 8 * hidden) + 6 * 6 * hidden**2)


def require_resources(
    snapshot: Snapshot, folder: Path, demos: Demos | None, learner: UpdateSettings, online: PlaySettings | None = None
) -> None:
    """Frames are in a scratch file, which the system caches as far as it can. The tables are in memory."""
    frame, capacity = math.prod(snapshot.inputs.layout.frame_shape), (online and online.capacity) or 0
    of_demos, of_agent = frame * (demos.frames if demos else 0), capacity * bytes_per_transition(snapshot)
    needed = of_demos + 3 * of_agent  # a checkpoint holds the buffers again, and so does the one that replaces it
    free, memory = shutil.disk_usage(folder).free, usable_memory()
    free += sum(file.stat().st_size for file in folder.glob("forge-checkpoint.h5"))
    lower = "lower online.memory_gib" if online else "use fewer demonstrations"
    if (working := _bytes_of_an_update(snapshot, learner)) > memory / 2:
        raise ForgerError(
            f"An update needs about {working / GIB:.1f} GiB of this machine's {memory / GIB:.1f} GiB. "
            f"Lower {'online' if online else 'learner'}.batch_size or network.hidden, or shrink the observation."
        )
    if needed > free:
        raise ForgerError(
            f"Training needs {needed / GIB:.2f} GiB of disk in {folder}, which has {free / GIB:.2f} GiB free. "
            f"Give a run_dir= on another disk, or {lower}."
        )
    if (tables := of_agent - capacity * frame) > memory / 2:
        raise ForgerError(
            f"The agent buffers' tables need {tables / GIB:.1f} GiB of this machine's {memory / GIB:.1f} GiB. "
            "Lower online.memory_gib."
        )
    if online:
        console.say(f"The agent buffers hold {capacity:,} frames in {of_agent / 2**20:,.0f} MiB.")
    if of_demos + of_agent > memory:
        console.say(f"{(of_demos + of_agent) / GIB:.1f} GiB of frames won't fit in memory, so some are read from disk.")
