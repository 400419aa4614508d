"""How a long stage begins, goes on and ends."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from forger.agent.snapshot import Snapshot
from forger.agent.storage import MANIFEST, read_weights, replace_weights
from forger.config.keys import flattened, values_where
from forger.demos.store import Demos
from forger.errors import DivergedError, ForgerError
from forger.io import console
from forger.io.checkpoint import Checkpoint


def compared(settings: Any) -> dict[str, Any]:
    """What must be unchanged for a run to go on."""
    return values_where(settings, lambda key: key.compared)


def checkpoint_of(settings: Any, inputs: Mapping[str, Any]) -> Checkpoint:
    """`inputs` identify what the stage reads."""
    config, flatten = {**compared(settings), **inputs}, partial(flattened, type(settings))
    store = getattr(settings, "demos", None)
    facts = {"demos": str(Path(store).resolve())} if store else {}
    return Checkpoint(Path(settings.run_dir), settings.stage, settings.checkpoint_every, config, flatten, facts)


def inputs_of(start: Snapshot, demos: Demos | None) -> dict[str, Any]:
    return {"the store": demos.fingerprint() if demos else None, **start.as_inputs()}


def is_finished(checkpoint: Checkpoint, folder: Path, other_way: str = "") -> bool:
    """Whether the same command has made the weights in `folder` already. Any others there are refused."""
    if not folder.exists():
        return False
    changed = checkpoint.changes_since(read_weights(folder).fingerprint()) if (folder / MANIFEST).exists() else None
    if changed != "":
        how = f", with other settings: {changed}" if changed else ""
        raise ForgerError(f"{folder} exists already{how}. Give another run_dir={other_way}.")
    checkpoint.discard()
    console.say(f"{folder} is trained already.")
    return True


@contextlib.contextmanager
def keeping_last_good(export: Callable[[], Snapshot], run_dir: Path, rate_key: str) -> Iterator[None]:
    try:
        yield
    except DivergedError as error:
        replace_weights(export(), run_dir / "last-good")
        raise ForgerError(
            f"{error} The last good weights are in {run_dir / 'last-good'}. Lower {rate_key}, in another run_dir=."
        ) from error
