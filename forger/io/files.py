"""Finding files, and writing them so that an interruption leaves nothing half done."""

import contextlib
import fcntl
import glob
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from importlib import resources
from pathlib import Path

from forger.errors import ForgerError

PathLike = str | os.PathLike[str]
# On a worker of another machine: the user's files that were sent along, by the names that the user gave.
copies: dict[str, Path] = {}
_owned: set[Path] = set()


def packaged(package: str) -> Path:
    """The folder of one of forger's data packages."""
    return Path(str(resources.files(f"forger.{package}")))


def user_path(name: PathLike) -> Path:
    """A path as the user typed it. A leading ~ is a home folder only if there is such a user."""
    return copies.get(str(name)) or Path(os.path.expanduser(name))  # noqa: PTH111


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def checksums(folder: Path) -> dict[Path, str]:
    return {path.relative_to(folder): checksum(path) for path in folder.rglob("*") if path.is_file()}


def require_version(found: object, newest: int, what: str) -> None:
    if not isinstance(found, int) or found < 1:
        raise ForgerError(f"{what} has no valid format version. This forger reads version {newest}.")
    if found > newest:
        raise ForgerError(f"{what} has format version {found}, and this forger reads up to {newest}. Upgrade forger.")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to build a file or folder at. It takes the place of `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    recover(path)
    remove_abandoned_drafts(path)
    draft, previous = path.with_name(f".{path.name}.{os.getpid()}.partial"), _set_aside(path)
    for leftover in (draft, previous):  # in a container, a killed process may have had our id
        _remove(leftover)
    try:
        yield draft
        for part in (*draft.rglob("*"), draft):
            _flush(part)  # or else a power cut can keep the new name and lose the contents
        if draft.is_dir() and path.is_dir():
            path.rename(previous)
        draft.replace(path)
        _flush(path.parent)
    finally:
        recover(path)
        for leftover in (draft, previous):
            _remove(leftover)


def recover(folder: Path) -> None:
    """Replacing a folder takes two renames. If a kill came between them, put the old one back."""
    if folder.name and not folder.exists() and _set_aside(folder).exists():
        _set_aside(folder).rename(folder)


def _set_aside(path: Path) -> Path:
    return path.with_name(f".{path.name}.previous")


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def remove_abandoned_drafts(path: Path) -> None:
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


def require_writable(folder: Path, key: str) -> None:
    """Make `folder`, and find out before the work whether its result could be kept."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ForgerError(f"Can't write in {folder}: {error.strerror}. Give another {key}=.") from error


@contextlib.contextmanager
def owning(folder: Path, key: str = "run_dir") -> Iterator[None]:
    """Make a run's folder and keep other processes out of it. The lock dies with this process, however that ends."""
    require_writable(folder, key)
    with contextlib.ExitStack() as stack:
        if (place := folder.resolve()) not in _owned:  # a stage works in the folder that its run has taken
            descriptor = os.open(place, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise ForgerError(f"Another forger is working in {folder}. Wait, or give another {key}=.") from error
            except OSError:
                pass  # some network file systems have no locks
            _owned.add(place)
            stack.callback(_owned.remove, place)
        yield


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
