"""Find the store that an agent learned from."""

from pathlib import Path

from forger.agent.snapshot import Snapshot
from forger.demos.store import Demos
from forger.errors import ForgerError
from forger.io.checkpoint import receipt_of

_FIX = "Name one with demos=, or give demos=null to learn from play alone."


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
