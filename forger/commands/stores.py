"""What an agent takes from its store, and how that store is found again."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from forger.agent.snapshot import Snapshot
from forger.config.sections import WorldSettings
from forger.demos.action_table import ActionTable
from forger.demos.store import Demos
from forger.demos.trajectory import Trajectory
from forger.errors import ForgerError
from forger.io import console
from forger.io.checkpoint import receipt_of
from forger.worlds import world_kind

_FIX = "Name one with demos=, or give demos=null to learn from play alone."


def with_action_table(world: WorldSettings, episodes: Iterable[Trajectory]) -> WorldSettings:
    """Of the actions that are imitated, if the world has real controls and no table yet."""
    if not (controls := world_kind(world).layout.controls) or world.action_table:
        return world
    shown = [np.zeros((0, len(controls.is_whole)), np.float32)]
    for demo in episodes:
        is_example = np.ones(len(demo), bool) if demo.taught is None else demo.taught
        is_example = is_example if demo.ignored is None else is_example & ~demo.ignored
        shown.append((demo.actions if demo.labels is None else demo.labels)[is_example])
    if not len(actions := np.concatenate(shown)):
        raise ForgerError("There are no actions to learn from. Add some with 'forger record' or 'forger import'.")
    table = ActionTable.fit(controls, actions, world.action_clusters)
    console.say(table.error_on(actions))
    return replace(world, action_table=table.to_json())


def store_of(snapshot: Snapshot | None, folder: str | None) -> str:
    """Weights keep its hash, and no path. It is where their stage read it, or in the run's folder or this one."""
    if not (snapshot and folder):
        raise ForgerError(f"A new agent has learned from no store. {_FIX}")
    above = Path(folder).resolve().parents[:3]
    receipts = [receipt_of(run, stage) for run in above for stage in ("pretrain", "forge")]
    own = (one["config"].get("the store") for one in receipts if one.get("result") == snapshot.fingerprint())
    wanted = snapshot.training.get("store") or next(own, None)
    for path in [*(one.get("demos") for one in receipts), *(place / "demos.h5" for place in (*above, Path()))]:
        if wanted and path and Path(path).is_file():
            with Demos(path) as demos:
                if demos.fingerprint() == wanted:
                    return str(path)
    raise ForgerError(f"The store that {folder} learned from can't be found. {_FIX}")
