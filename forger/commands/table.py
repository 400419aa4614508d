"""The table of commands, which the command line and the Python functions both go through."""

import contextlib
import importlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from forger.commands.settings import schemas
from forger.commands.settings.effects import require_effect
from forger.commands.settings.resolve import resolve
from forger.config.keys import values_where
from forger.errors import ForgerError
from forger.io.plugins import require_file

_TO_LOWER = {
    "record": "workers or world.max_steps",
    "pretrain": "learner.batch_size or network.hidden",
    "forge": "online.batch_size, online.capacity, workers or world.copies",
    "evaluate": "workers or world.copies",
    "run": "learner.batch_size, online.batch_size, workers or the size of the input",
}


class Command(NamedTuple):
    """`function` names a module of this package and its function. It is imported only to run."""

    schema: type
    function: str
    summary: str

    def configure(self, keys: Mapping[str, Any]) -> "Call":
        with _system_errors_explained(self.function):
            composed = resolve(self.schema, keys)
        return Call(self.function, composed.settings, composed.deliberate)


class Call(NamedTuple):
    function: str
    settings: Any
    given: set[str]

    def execute(self, *data: Any) -> Any:
        with _system_errors_explained(self.function):
            require_effect(self.settings, self.given)
            for name, code in values_where(self.settings, lambda key: key.code).items():
                require_file(name, code if name in self.given else None)
            module = importlib.import_module(f"forger.commands.{self.function}")
            return getattr(module, self.function)(self.settings, *data)


@contextlib.contextmanager
def _system_errors_explained(function: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        place = f": {error.filename}" if error.filename else ""
        raise ForgerError(f"{error.strerror or error}{place}. Check the path, its permissions and the disk.") from error
    except Exception as error:
        # TensorFlow's is told by its name, since most commands never import it.
        if not isinstance(error, MemoryError) and type(error).__name__ != "ResourceExhaustedError":
            raise
        raise ForgerError(f"There is not enough memory. Lower {_TO_LOWER.get(function, _TO_LOWER['run'])}.") from error


COMMANDS = {
    "run": Command(schemas.RunSettings, "run", "Go through every stage of a recipe, from demonstrations to a report."),
    "record": Command(schemas.RecordSettings, "record", "Record play or corrections, by a script or at the keyboard."),
    "import": Command(schemas.ImportSettings, "import_demos", "Bring Atari, MineRL, Crafter or Minari data in."),
    "edit": Command(schemas.EditSettings, "edit", "Drop, trim and merge episodes, into a new store."),
    "extract": Command(schemas.ExtractSettings, "extract", "Find the chain that the demonstrations agree on."),
    "check": Command(schemas.CheckSettings, "check", "Play a chain by the rules, and name the first step that fails."),
    "pretrain": Command(schemas.PretrainSettings, "pretrain", "Train a sub-agent per item on the demonstrations."),
    "forge": Command(schemas.ForgeSettings, "forge", "Improve the sub-agents in play, forgetting the demonstrations."),
    "evaluate": Command(schemas.EvaluateSettings, "evaluate", "Play unseen worlds, and write a report."),
    "watch": Command(schemas.WatchSettings, "watch", "Show an agent playing live, with its subtask and Q values."),
    "inspect": Command(schemas.InspectSettings, "inspect", "Summarise a store, a chain, weights or a run."),
    "combine": Command(schemas.CombineSettings, "combine", "Make one agent with the skills of several."),
    "export": Command(schemas.ExportSettings, "export", "Write an agent as ONNX, which plays with no TensorFlow."),
    "compare": Command(schemas.CompareSettings, "compare", "Compare runs by their settings, over seeds."),
    "publish": Command(schemas.PublishSettings, "publish", "Log weights as a versioned wandb artifact."),
    "download": Command(schemas.DownloadSettings, "download", "Fetch a wandb artifact into a folder."),
    "doctor": Command(schemas.DoctorSettings, "doctor", "Say what is installed, what is missing and how to get it."),
}
ADD_DEMOS = Command(schemas.AddDemosSettings, "add_demos", "From Python only.")
