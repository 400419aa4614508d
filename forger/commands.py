"""The table of commands, which the command line and the Python functions both go through."""

import contextlib
import importlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from forger import settings
from forger.config import compose
from forger.errors import ForgerError
from forger.inherited import inherited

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
            return compose(self.schema, keys, inherited(self.schema, keys))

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
