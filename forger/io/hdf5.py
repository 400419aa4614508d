"""Write HDF5 files that appear whole or not at all, and read other people's with care."""

import contextlib
import math
import signal
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from shutil import copyfile
from typing import IO, Any

import h5py

from forger.io.files import replacing
from forger.io.seal import seal

MAX_ARRAY_BYTES = 2**29


@contextlib.contextmanager
def writing(path: Path, extend: bool = False, sealed: bool = False) -> Iterator[h5py.File]:
    """A new file, or to `extend` one, its copy: an HDF5 file killed in mid-write may never open again.

    No exception may arise inside HDF5's writes. It can crash on one, or swallow it and leave a chunk out.
    """
    with replacing(path) as draft:
        if extend:
            copyfile(path, draft)
        with _signals_held_back(), draft.open("r+b" if extend else "w+b") as raw:
            quiet = _Quiet(raw)
            try:
                with h5py.File(quiet, "r+" if extend else "w") as file:
                    yield file
            finally:
                if quiet.error:
                    raise quiet.error
            if sealed:
                seal(raw)


def modest(dataset: h5py.Dataset, file: h5py.File, limit: float = MAX_ARRAY_BYTES) -> h5py.Dataset:
    """`dataset`, if it is safe to read. A tiny `file` can declare terabytes, or point at any other file."""
    if not isinstance(dataset, h5py.Dataset) or dataset.shape is None:
        raise ValueError(f"{dataset.name} is no array")
    if dataset.external or dataset.is_virtual or dataset.id.fileno != file.id.fileno:
        raise ValueError(f"{dataset.name} is kept in another file")
    if dataset.nbytes > limit or math.prod(dataset.chunks or ()) * dataset.dtype.itemsize > MAX_ARRAY_BYTES:
        raise ValueError(
            f"{dataset.name} unpacks to over {limit if dataset.nbytes > limit else MAX_ARRAY_BYTES:,} bytes"
        )
    return dataset


class _Quiet:
    """A file that keeps its first error, such as a full disk's, to itself, and does nothing from then on."""

    def __init__(self, raw: IO[bytes]) -> None:
        self.error: OSError | None = None
        for name in ("read", "readinto", "write", "seek", "tell", "truncate", "flush"):
            setattr(self, name, self._guarded(getattr(raw, name)))

    def _guarded(self, method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            try:
                return 0 if self.error else method(*arguments)
            except OSError as error:
                self.error = error.with_traceback(None)
                return 0

        return call


@contextlib.contextmanager
def _signals_held_back() -> Iterator[None]:
    caught: list[int] = []
    held = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {
        number: signal.signal(number, lambda number, _: caught.append(number))
        for number in held
        if callable(signal.getsignal(number))
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])
