"""How pretraining and forging begin and end."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from forger import console
from forger.agents.learner import DivergedError
from forger.agents.subagents import SubAgents
from forger.agents.weights import MANIFEST, Weights, read_weights, save_weights
from forger.demos.store import Demos
from forger.errors import ForgerError
from forger.stages.checkpoint import Checkpoint


def inputs_of(start: Weights, demos: Demos | None) -> dict[str, Any]:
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
def keeping_last_good(subagents: SubAgents, run_dir: Path, rate_key: str) -> Iterator[None]:
    try:
        yield
    except DivergedError as error:
        save_weights(subagents.export(), run_dir / "last-good")
        raise ForgerError(
            f"{error} The last good weights are in {run_dir / 'last-good'}. Lower {rate_key}, in another run_dir=."
        ) from error
