"""The table of commands, which the command line and the Python functions both go through."""

import contextlib
import importlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from forger import settings
from forger.config import compose
from forger.errors import ForgerError
from forger.plugins import require_trust

_PLAYERS = (settings.EvaluateSettings, settings.ForgeSettings, settings.WatchSettings)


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

    def execute(self, settings: Any, *data: Any) -> Any:
        with _system_errors_explained():
            return getattr(importlib.import_module(f"forger.stages.{self.stage}"), self.stage)(settings, *data)


@contextlib.contextmanager
def _system_errors_explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        place = f": {error.filename}" if error.filename else ""
        raise ForgerError(f"{error.strerror or error}{place}. Check the path, its permissions and the disk.") from error


COMMANDS = {
    "run": Command(settings.RunSettings, "run", "Go through every stage of a recipe, from demonstrations to a report."),
    "record": Command(settings.RecordSettings, "record", "Record demonstrations, by a script or at the keyboard."),
    "import": Command(settings.ImportSettings, "import_demos", "Bring MineRL, Crafter or Minari data into a store."),
    "extract": Command(settings.ExtractSettings, "extract", "Find the chain that the demonstrations agree on."),
    "check": Command(settings.CheckSettings, "check", "Play a chain by the rules, and name the first step that fails."),
    "pretrain": Command(settings.PretrainSettings, "pretrain", "Train a sub-agent per item on the demonstrations."),
    "forge": Command(settings.ForgeSettings, "forge", "Improve the sub-agents in play, forgetting the demonstrations."),
    "evaluate": Command(settings.EvaluateSettings, "evaluate", "Play unseen worlds, and write a report."),
    "watch": Command(settings.WatchSettings, "watch", "Show an agent playing live, with its subtask and Q values."),
    "inspect": Command(settings.InspectSettings, "inspect", "Summarise a store, a chain, weights or a run."),
    "publish": Command(settings.PublishSettings, "publish", "Log weights as a versioned wandb artifact."),
    "download": Command(settings.DownloadSettings, "download", "Fetch a wandb artifact into a folder."),
    "doctor": Command(settings.DoctorSettings, "doctor", "Say what is installed, what is missing and how to get it."),
}
ADD_DEMOS = Command(settings.ImportSettings, "add_demos", "From Python only.")


def _inherited(schema: type, keys: Mapping[str, Any]) -> dict[str, Any]:
    """What a command's input says about the settings, so that users need not repeat it."""

    def given(name: str) -> Path | None:
        value = keys.get(name, getattr(schema, name, None))
        return Path(str(value)).expanduser() if value else None

    if "world" not in schema.__annotations__ or schema in (settings.RecordSettings, settings.ImportSettings):
        return {}
    if (folder := given("weights")) and folder.is_dir():
        from forger.agents.original import CONTROL, is_original
        from forger.agents.weights import MANIFEST, read_weights

        if (folder / MANIFEST).exists():
            weights = read_weights(folder)
            if keys.get("trust") is not True:
                require_trust({"network.trunk": weights.network.trunk})
            sections = {name: asdict(getattr(weights, name)) for name in ("world", "control", "network")}
            sections["learner"] = weights.training.get("settings", {}).get("learner", {})
            return {name: section for name, section in sections.items() if name in schema.__annotations__}
        if is_original(folder):
            return {"world": {"name": "minerl"}, "control": asdict(CONTROL)}
    listing = given("chain") if schema is settings.CheckSettings else given("sequences")
    if listing:
        from forger.chains.forms import world_named_in

        return {"world": {"name": world_named_in(listing, default="crafter")}}
    if (
        store := given("demos") or (Path("demos.h5") if schema is settings.ExtractSettings else None)
    ) and store.is_file():
        from forger.demos.store import Demos

        with Demos(store) as demos:
            return {"world": {"name": demos.world, **demos.world_settings}}
    return {}
