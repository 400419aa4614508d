"""The table of commands, which the command line and the Python functions both go through."""

import contextlib
import importlib
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from forger import settings
from forger.config import compose
from forger.errors import ForgerError

_PLAYERS = (settings.EvaluateSettings, settings.ForgeSettings)


@dataclass(frozen=True)
class Command:
    """`stage` names a module of `forger.stages` and its function. It is imported only to run."""

    schema: type
    stage: str
    summary: str

    def configure(self, keys: Mapping[str, Any]) -> Any:
        with _system_errors_explained():
            if self.schema in _PLAYERS and isinstance(keys.get("weights"), str | os.PathLike):
                from forger.hub.locate import locate_weights

                keys = {**keys, "weights": locate_weights(keys["weights"])}
            return compose(self.schema, keys, _inherited(self.schema, keys))

    def execute(self, settings: Any) -> Any:
        with _system_errors_explained():
            return getattr(importlib.import_module(f"forger.stages.{self.stage}"), self.stage)(settings)


@contextlib.contextmanager
def _system_errors_explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        place = f": {error.filename}" if error.filename else ""
        raise ForgerError(f"{error.strerror or error}{place}. Check the path, its permissions and the disk.") from error


COMMANDS = {
    "run": Command(settings.RunSettings, "run", "Go through every stage of a recipe, from demonstrations to a report."),
    "record": Command(settings.RecordSettings, "record", "Record scripted demonstrations."),
    "import": Command(settings.ImportSettings, "import_demos", "Bring MineRL or Crafter recordings into a store."),
    "extract": Command(settings.ExtractSettings, "extract", "Find the chain that the demonstrations agree on."),
    "check": Command(settings.CheckSettings, "check", "Play a chain by the rules, and name the first step that fails."),
    "pretrain": Command(settings.PretrainSettings, "pretrain", "Train a sub-agent per item on the demonstrations."),
    "forge": Command(settings.ForgeSettings, "forge", "Improve the sub-agents in play, forgetting the demonstrations."),
    "evaluate": Command(settings.EvaluateSettings, "evaluate", "Play unseen worlds, and write a report."),
    "publish": Command(settings.PublishSettings, "publish", "Log weights as a versioned wandb artifact."),
    "download": Command(settings.DownloadSettings, "download", "Fetch a wandb artifact into a folder."),
    "doctor": Command(settings.DoctorSettings, "doctor", "Say what is installed, what is missing and how to get it."),
}


def _inherited(schema: type, keys: Mapping[str, Any]) -> dict[str, Any]:
    """What a command's input says about the settings, so that users need not repeat it."""

    def given(name: str) -> Path | None:
        value = keys.get(name, getattr(schema, name, None))
        return Path(str(value)).expanduser() if value else None

    if "world" not in schema.__annotations__ or schema is settings.RecordSettings:
        return {}
    if (folder := given("weights")) and folder.is_dir():
        from forger.agents.original import CONTROL, is_original
        from forger.agents.weights import MANIFEST, read_weights

        if (folder / MANIFEST).exists():
            weights = read_weights(folder)
            sections = {name: asdict(getattr(weights, name)) for name in ("world", "control", "network")}
            sections["learner"] = weights.training.get("settings", {}).get("learner", {})
            return {name: section for name, section in sections.items() if name in schema.__annotations__}
        if is_original(folder):
            return {"world": {"name": "minerl"}, "control": asdict(CONTROL)}
    listing = given("chain") if schema is settings.CheckSettings else given("sequences")
    if listing:
        return {"world": {"name": _world_named_in(listing)}}
    if (
        store := given("demos") or (Path("demos.h5") if schema is settings.ExtractSettings else None)
    ) and store.is_file():
        from forger.demos.store import Demos

        with Demos(store) as demos:
            return {"world": {"name": demos.world}}
    return {}


def _world_named_in(listing: Path) -> str:
    """The world whose items a chain or sequence file names most."""
    from forger.chains.forms import find_chain
    from forger.chains.rules import load_rules, shipped_rules

    try:
        with find_chain(listing).open(errors="replace") as file:
            words = set(re.findall(r"\w+", file.read(100_000).lower()))
    except (ForgerError, OSError):
        words = set()  # the command itself says what is wrong with the file
    return max(shipped_rules(), key=lambda world: len(words.intersection(load_rules(world).items)))
