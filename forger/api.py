"""The Python functions. Those named after commands take the commands' keys:

>>> forger.pretrain(demos="demos.h5", chain="chain.json", network="minerl_dqfd", learner={"batch_size": 64})

A string chooses a config group, and a dict sets keys inside it. Bad input raises `ForgerError`.
Imports wait until a call, so `import forger` is instant.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from forger.agents.agent import Agent
    from forger.chains.check import Verdict
    from forger.chains.extract import Extraction
    from forger.demos.store import Demos
    from forger.files import PathLike


def load(weights: PathLike, chain: PathLike | None = None) -> Agent:
    """The agent in a weights folder. `chain` replaces its own; a folder in the original's layout has none."""
    from forger.agents.agent import Agent
    from forger.agents.loading import open_weights

    return Agent(open_weights(weights, chain))


def read_demos(demos: PathLike) -> Demos:
    """The episodes of a store, as a sequence that reads lazily."""
    from forger.demos.store import Demos

    return Demos(demos)


def run(**keys: Any) -> dict[str, Any]:
    """Every stage of a `recipe`, in `run_dir`, with `seed`. Returns what evaluation.json holds."""
    return _call("run", keys)


def record(**keys: Any) -> Path:
    """Record `episodes` scripted demonstrations of `world` into the store `demos`, and return its path."""
    return _call("record", keys)


def import_demos(**keys: Any) -> Path:
    """Add the recordings in `source` to the store `demos`, and return its path."""
    return _call("import", keys)


def extract(**keys: Any) -> Extraction:
    """Mine `demos` or `sequences` for a way to `goal`, and write it to `chain`."""
    return _call("extract", keys)


def check(**keys: Any) -> Verdict:
    """Play `chain` by the rules of `world`. The verdict has `ok`, `step`, `message` and `warnings`."""
    return _call("check", keys)


def pretrain(**keys: Any) -> Path:
    """Train the sub-agents of `chain` on `demos` for `updates`, and return `<run_dir>/weights`."""
    return _call("pretrain", keys)


def evaluate(**keys: Any) -> dict[str, Any]:
    """Play `episodes` with `weights` and write a report in `run_dir`. Returns what evaluation.json holds."""
    return _call("evaluate", keys)


def _call(name: str, keys: dict[str, Any]) -> Any:
    from forger.commands import COMMANDS

    return COMMANDS[name].execute(COMMANDS[name].configure(keys))
