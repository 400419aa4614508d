"""A command replaces only what forger wrote, never its own input, and keeps a copy of whatever differs."""

import contextlib
import hashlib
import itertools
import json
import shutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from forger.errors import ForgerError
from forger.io import console
from forger.io.files import PathLike, checksum, replacing, require_writable, user_path, write_text

EARLIER = "earlier"
_LEDGER = ".forger-wrote.json"  # in each folder, the hashes of the files that were written there


def require_replaceable(
    path: Path, key: str, inputs: Iterable[PathLike | None] = (), is_ours: Callable[[Path], bool] | None = None
) -> None:
    """`key` is the setting that chose `path`. Unless `is_ours` tells, only an unedited output may be there."""
    for name in filter(None, inputs):
        if user_path(name).resolve().is_relative_to(path.resolve()):
            raise ForgerError(f"Writing {path} would overwrite the input {name}. Give another {key}=.")
    if path.exists() and not (is_ours or _was_written)(path):
        raise ForgerError(
            f"{path} is there already, and is not as forger wrote it. Move it away, or give another {key}=."
        )
    require_writable(path.parent, key)


def write_outputs(files: Mapping[Path, bytes], key: str) -> None:
    """A result, and after it any files of the same folder that only show it."""
    changed = {path: new for path, new in files.items() if not (path.is_file() and path.read_bytes() == new)}
    for path in changed:
        require_replaceable(path, key)
    if (result := next(iter(files))) in changed and result.exists():
        keep_earlier(*filter(Path.exists, files))
    note_written({path: hashlib.sha256(content).hexdigest() for path, content in files.items()})
    for path, content in reversed(changed.items()):  # the result comes last, and so is never there without the rest
        with replacing(path) as draft:
            draft.write_bytes(content)


def note_written(hashes: Mapping[Path, str]) -> None:
    """The hash before stays too, since a kill may come before the file is replaced."""
    for path, digest in hashes.items():
        ledger = _ledger_of(path.parent)
        ledger[path.name] = [digest, *([checksum(path)] if _was_written(path) else [])]
        write_text(path.parent / _LEDGER, json.dumps(ledger))


def keep_earlier(*paths: Path) -> None:
    """Copy neighbouring files or folders to a new numbered folder beside them."""
    folders = (paths[0].parent / EARLIER / str(number) for number in itertools.count(1))
    with replacing(folder := next(folder for folder in folders if not folder.exists())) as draft:
        draft.mkdir()
        for path in paths:
            (shutil.copytree if path.is_dir() else shutil.copy2)(path, draft / path.name)
    console.say(f"Kept the earlier {' and '.join(path.name for path in paths)} in {folder}")


def _was_written(path: Path) -> bool:
    return path.is_file() and checksum(path) in _ledger_of(path.parent).get(path.name, ())


def _ledger_of(folder: Path) -> dict[str, list[str]]:
    with contextlib.suppress(AttributeError, OSError, TypeError, ValueError):  # then nothing there is known to be ours
        return {name: list(hashes) for name, hashes in json.loads((folder / _LEDGER).read_bytes()).items()}
    return {}
