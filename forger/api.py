"""The Python functions. Those named after commands take the commands' keys:

>>> forger.pretrain(demos="demos.h5", chain="chain.json", network="minerl_dqfd", learner={"batch_size": 64})

A string chooses a config group, and a dict sets keys inside it. Bad input raises `ForgerError`.
Imports wait until a call, so `import forger` is instant.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from forger.agent.agent import Agent
    from forger.chains.check import Verdict
    from forger.chains.extract import Extraction
    from forger.commands.doctor import Finding
    from forger.demos.store import Demos
    from forger.io.files import PathLike


def load(weights: PathLike, chain: PathLike | None = None, trust: bool = False, goal: str | None = None) -> Agent:
    """The agent in a folder, an export, a zip or a wandb artifact, or the ready-made "crafter-pretrained".

    `chain` replaces the agent's own. Weights in the original's layout have none, and play ForgER++ by default.
    `goal`, as ITEM or ITEM:COUNT, plans a chain from the rules and the skills held.
    Weights with a `network.trunk` or a `world.encoder` run the code that it names, and so need `trust`.
    """
    from forger.agent.agent import Agent
    from forger.agent.loading import open_weights, with_goal
    from forger.hub.locate import locate_weights
    from forger.io.plugins import require_trust

    opened = open_weights(locate_weights(weights), chain)
    if not trust:
        require_trust(opened.code)
    return Agent(with_goal(opened, goal))


def read_demos(demos: PathLike) -> Demos:
    """The episodes of a store, as a sequence that reads lazily."""
    from forger.demos.store import Demos

    return Demos(demos)


def run(**keys: Any) -> dict[str, Any]:
    """Every stage of a `recipe`, in `run_dir`, with `seed`. Returns what evaluation.json holds."""
    return _call("run", keys)


def record(**keys: Any) -> Path:
    """Record `episodes` of `world`, or corrections of `weights`, into the store `demos`, and return its path."""
    return _call("record", keys)


def import_demos(**keys: Any) -> Path:
    """Add the recordings in `source` to the store `demos`, and return its path."""
    return _call("import", keys)


def add_demos(
    episodes: Iterable[Mapping[str, Any]], observation_space: Any = None, action_space: Any = None, **keys: Any
) -> Path:
    """Add episodes of `world` to the store `demos`, and return its path. If one is refused, none is added.

    An episode of T steps has T + 1 `observations` and T `actions`, numbered from 0. It may have T `rewards`, an
    `inventory` of T + 1 counts for each item, a `name`, and `terminal` if the game ended it and not a time limit.
    Where an agent played, T flags in `taught` mark the teacher's steps, or T `labels` are the teacher's actions.
    Given Gymnasium's spaces, or a world with no `id`, it starts no simulator.
    """
    from forger.commands.table import ADD_DEMOS

    return ADD_DEMOS.configure(keys).execute(episodes, observation_space, action_space)


def edit(**keys: Any) -> Path:
    """Write the episodes of the stores `demos` `into` a new one, less those to `drop` and with some cut by `trim`."""
    return _call("edit", keys)


def extract(**keys: Any) -> Extraction:
    """Mine `demos` or `sequences` for a way to `goal`, and write it to `chain`."""
    return _call("extract", keys)


def check(**keys: Any) -> Verdict:
    """Play `chain` by the rules of `world`. The verdict has `ok`, `step`, `message` and `warnings`."""
    return _call("check", keys)


def pretrain(**keys: Any) -> Path:
    """Train the sub-agents of `chain` on `demos` for `updates`, and return `<run_dir>/weights`."""
    return _call("pretrain", keys)


def forge(**keys: Any) -> Path:
    """Improve `weights` in play, with `demos` at first, for `steps` or `minutes`. Returns `<run_dir>/weights`."""
    return _call("forge", keys)


def evaluate(**keys: Any) -> dict[str, Any]:
    """Play `episodes` with `weights` and write a report in `run_dir`. Returns what evaluation.json holds.

    With `demos` it plays nothing, and gives the `agreement` with that store, in all and for each of `items`.
    """
    return _call("evaluate", keys)


def watch(**keys: Any) -> None:
    """Show `weights` playing in a window, until `episodes` are over or the window is closed."""
    _call("watch", keys)


def inspect(**keys: Any) -> None:
    """Print a summary of `source`: a store, a chain, weights or a run. A store's contact sheet goes to `sheet`."""
    _call("inspect", keys)


def combine(**keys: Any) -> Path:
    """Make one agent with the skills of all `weights`, and return `<run_dir>/weights`. The later wins a tie."""
    return _call("combine", keys)


def export(**keys: Any) -> Path:
    """Write `weights` as ONNX `into` a folder that plays with no TensorFlow, and return that folder."""
    return _call("export", keys)


def compare(**keys: Any) -> list[dict[str, Any]]:
    """Compare `runs`, with the seed as a repeat, in `run_dir`. Returns the rows of comparison.csv."""
    return _call("compare", keys)


def publish(**keys: Any) -> str:
    """Log `weights` as the wandb `artifact`, and return its name with the new version."""
    return _call("publish", keys)


def download(**keys: Any) -> Path:
    """Fetch the wandb `artifact` into the folder `weights`, and return that folder."""
    return _call("download", keys)


def doctor(**keys: Any) -> list[Finding]:
    """Check the installation, or a `game`. Each finding has a `part`, what was `found`, and a `fix` if need be."""
    return _call("doctor", keys)


def _call(name: str, keys: dict[str, Any]) -> Any:
    from forger.commands.table import COMMANDS

    return COMMANDS[name].configure(keys).execute()
