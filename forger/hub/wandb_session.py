"""Talk to wandb so that no failure ends in a prompt, a hang or a traceback."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from forger.errors import ForgerError
from forger.io import console

os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
os.environ.setdefault("WANDB_SILENT", "true")

import wandb
from wandb.env import get_data_dir

_REPLY_SECONDS, _RETRIES, _CANCEL_SECONDS = 10, 2, 0.5
UPLOAD_SECONDS = 1800


def is_offline() -> bool:
    return wandb.setup().settings.mode in ("offline", "dryrun")


def server_url() -> str:
    """Empty for wandb's own. `wandb login --host` keeps another in a settings file, not in the environment."""
    if url := os.environ.get("WANDB_BASE_URL"):
        return url
    url = wandb.setup().settings.base_url
    return "" if url == wandb.Settings().base_url else url


def staging_folder() -> Path:
    """Where an offline run keeps its artifacts' files, which is not in the run's own folder."""
    return Path(get_data_dir())


@contextlib.contextmanager
def explained(task: str) -> Iterator[None]:
    """The SDK fails with many types of error, its own and those of the libraries under it."""
    try:
        with _settling():
            yield
    except ForgerError:
        raise
    except Exception as error:
        # When the server is silent, the SDK blames its own helper process.
        cause = "the server did not answer" if "did not respond in time" in str(error) else str(error).rstrip(".")
        raise ForgerError(
            f"Can't {task}: {cause}. Check the name, your key ('wandb login --relogin') and that "
            f"{os.environ.get('WANDB_BASE_URL', 'the wandb server')} can be reached."
        ) from error


@contextlib.contextmanager
def _settling() -> Iterator[None]:
    """A timeout or Ctrl-C cancels a request. If Python exits before the SDK's helper has answered, both hang."""
    try:
        yield
    except BaseException:
        time.sleep(_CANCEL_SECONDS)
        raise


def connect() -> Any:
    """The SDK's API, once the server has accepted the key."""
    if (mode := wandb.setup().settings.mode) in ("offline", "dryrun", "disabled"):
        raise ForgerError(f"wandb is {mode}. Unset WANDB_MODE, or run 'wandb online'.")
    if wandb.run is None and not wandb.login(prompt=False, verify=False):
        raise ForgerError(
            "There is no wandb key. Run 'wandb login', or set WANDB_API_KEY. "
            "With no account, pass weights around as a folder or a zip."
        )
    return wandb.Api(timeout=_reply_seconds())


def _reply_seconds() -> int:
    try:
        return int(os.environ.get("WANDB_HTTP_TIMEOUT", _REPLY_SECONDS))
    except ValueError as error:
        raise ForgerError("WANDB_HTTP_TIMEOUT must be a whole number of seconds. Mend it, or unset it.") from error


@contextlib.contextmanager
def finishing(run: Any, code_on_failure: int = 1) -> Iterator[Any]:
    """`with run` would print the traceback of any error, and of Ctrl-C."""
    code = code_on_failure
    try:
        yield run
        code = 0
    finally:
        folder = Path(run.dir).parent
        try:
            with _settling():
                run.finish(exit_code=code)
        except TimeoutError:  # the work itself is done, and the rest of its log is on disk
            console.warn(f"wandb gave up before all of the run was sent. To send the rest: wandb sync {folder}")


def needs_server() -> bool:
    return not is_offline() and wandb.setup().settings.mode != "disabled"


def start_run(folder: Path, **arguments: Any) -> Any:
    """A run whose files go in `folder`. Machine statistics are off: they probe cloud metadata addresses."""
    if needs_server():
        connect()
    settings = wandb.Settings(
        console="off",
        init_timeout=3 * _reply_seconds(),
        finish_timeout=6 * _reply_seconds(),
        finish_timeout_raises=True,
        x_disable_stats=True,
        x_disable_meta=True,
        x_disable_machine_info=True,
        x_graphql_retry_max=_RETRIES,
        x_graphql_timeout_seconds=_reply_seconds(),
        x_file_transfer_retry_max=_RETRIES,
    )
    return wandb.init(dir=folder, reinit="create_new", settings=settings, **arguments)
