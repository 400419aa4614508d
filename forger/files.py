"""Reading users' documents, and writing so that an interruption leaves nothing half done."""

import contextlib
import fcntl
import glob
import hashlib
import os
import shutil
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from typing import Any

import yaml

from forger.errors import ForgerError

PathLike = str | os.PathLike[str]
MAX_DOCUMENT_BYTES = 16 * 2**20
_owned: set[Path] = set()


def packaged(package: str) -> Path:
    """The folder of one of forger's data packages."""
    return Path(str(resources.files(f"forger.{package}")))


def read_document(path: Path) -> Any:
    """A YAML or JSON file as plain data, whatever its extension."""
    try:
        if path.stat().st_size > MAX_DOCUMENT_BYTES:
            raise ForgerError(f"{path} is over {MAX_DOCUMENT_BYTES >> 20} MiB. Check that it is the right file.")
        # JSON may be indented with tabs, which YAML forbids.
        return yaml.safe_load(path.read_text(encoding="utf-8-sig").expandtabs(2))
    except OSError as error:
        raise ForgerError(f"Can't read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise ForgerError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise ForgerError(f"{path} is not valid JSON or YAML: {error}") from error


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def require_version(found: object, newest: int, what: str) -> None:
    if not isinstance(found, int) or found < 1:
        raise ForgerError(f"{what} has no valid format version. This forger reads version {newest}.")
    if found > newest:
        raise ForgerError(f"{what} has format version {found}, and this forger reads up to {newest}. Upgrade forger.")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to build a file or folder at. It takes the place of `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned_drafts(path)
    draft = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield draft
        if draft.is_dir() and path.is_dir():
            previous = path.rename(path.with_name(f"{path.name}.{os.getpid()}.previous"))
            draft.rename(path)
            shutil.rmtree(previous)
        else:
            draft.replace(path)
    finally:
        _remove(draft)


def _remove_abandoned_drafts(path: Path) -> None:
    """Those that a killed process left."""
    for draft in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):
        with contextlib.suppress(PermissionError, ValueError):
            try:
                os.kill(int(draft.name.split(".")[-2]), 0)  # signal 0 only asks whether it lives
            except ProcessLookupError:
                _remove(draft)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


@contextlib.contextmanager
def owning(folder: Path) -> Iterator[None]:
    """Make a run's folder and keep other processes out of it. The lock dies with this process, however that ends."""
    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        if (place := folder.resolve()) not in _owned:  # a stage works in the folder that its run has taken
            descriptor = os.open(place, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise ForgerError(f"Another forger is working in {folder}. Wait, or give another run_dir=.") from error
            except OSError:
                pass  # some network file systems have no locks
            _owned.add(place)
            stack.callback(_owned.remove, place)
        yield


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
