"""Find recordings in a folder tree or a zip, and read their arrays without running any code."""

import contextlib
import io
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import cast

import numpy as np

from forger.errors import ForgerError

Entry = Path | zipfile.Path
MAX_STEPS = 200_000
MAX_UNPACKED_BYTES = 2**31
_LARGEST = 10**6  # no reward, count or turn of the camera comes near it
_READ_ERRORS = (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error)


class UnusableRecordingError(Exception):
    """One recording can't be imported. The message says why, and the import goes on."""


def walk(source: Path) -> Iterator[Entry]:
    """Every file at or below `source`, in order. A zip counts as a folder, unless it can't be opened."""
    if not source.exists():
        raise ForgerError(f"There is no {source}. Give source= a recording, or a folder or zip of them.")
    yield from walk_below(source)


def walk_below(folder: Entry) -> Iterator[Entry]:
    return _walk(folder, set())


def _walk(entry: Entry, visited: set[Path]) -> Iterator[Entry]:
    if isinstance(entry, Path):
        if entry.resolve() in visited:  # a link back up the tree
            return
        visited.add(entry.resolve())
        if entry.suffix.lower() == ".zip" and zipfile.is_zipfile(entry):
            with contextlib.suppress(*_READ_ERRORS):
                entry = zipfile.Path(entry)
    if not entry.is_dir():
        yield entry
        return
    children: list[Entry] = list(entry.iterdir())
    for child in sorted(children, key=lambda child: child.name):
        if not child.name.startswith((".", "__MACOSX")):
            yield from _walk(child, visited)


def folder_of(entry: Entry) -> Entry:
    return cast(Entry, entry.parent)  # typeshed makes a zip's parent any path-like


def read_bytes(entry: Entry, limit: int = MAX_UNPACKED_BYTES) -> bytes:
    if not entry.is_file():
        raise UnusableRecordingError(f"{entry.name} is missing")
    size = entry.stat().st_size if isinstance(entry, Path) else entry.root.getinfo(entry.at).file_size
    _require_size(entry, size, limit)
    try:
        return entry.read_bytes()
    except _READ_ERRORS as error:
        raise UnusableRecordingError(f"{entry.name} can't be read ({error})") from error


def read_arrays(entry: Entry) -> dict[str, np.ndarray]:
    content = io.BytesIO(read_bytes(entry))
    try:
        with zipfile.ZipFile(content) as archive:
            _require_size(entry, sum(member.file_size for member in archive.infolist()))
        content.seek(0)
        with np.load(content, allow_pickle=False) as arrays:
            return {name: np.asarray(arrays[name]) for name in arrays}
    except UnusableRecordingError:
        raise
    except Exception as error:  # NumPy parses a header as Python, and so fails in many ways
        raise UnusableRecordingError(f"{entry.name} is damaged, or holds pickled objects ({error})") from error


def numbers(arrays: dict[str, np.ndarray], key: str, *shape: int) -> np.ndarray:
    """The array `key`, which must be there, be finite and have this shape."""
    if key not in arrays:
        raise UnusableRecordingError(f"it has no {key} array")
    array = arrays[key]
    if array.shape != shape:
        raise UnusableRecordingError(f"{key} has shape {array.shape}, not {shape}")
    if array.dtype.kind not in "biuf" or (array.dtype.kind == "f" and not np.isfinite(array).all()):
        raise UnusableRecordingError(f"{key} holds something other than finite numbers")
    if array.itemsize > 2 and array.size and not -_LARGEST <= float(array.min()) <= float(array.max()) <= _LARGEST:
        raise UnusableRecordingError(f"{key} holds a number beyond {_LARGEST:,}")
    return array


def counts(arrays: dict[str, np.ndarray], key: str, *shape: int) -> np.ndarray:
    array = numbers(arrays, key, *shape)
    if array.min() < 0 or (array % 1).any():
        raise UnusableRecordingError(f"{key} holds a count below zero, or one that isn't whole")
    return array.astype(int)


def count_rows(arrays: dict[str, np.ndarray], key: str, least: int) -> int:
    rows = len(arrays[key]) if key in arrays and arrays[key].ndim else 0
    if not least <= rows <= MAX_STEPS:
        raise UnusableRecordingError(f"{key} has {rows} rows, and must have {least} to {MAX_STEPS:,}")
    return rows


def _require_size(entry: Entry, size: int, limit: int = MAX_UNPACKED_BYTES) -> None:
    if size > limit:
        raise UnusableRecordingError(f"{entry.name} unpacks to over {limit / 2**30:g} GiB")
