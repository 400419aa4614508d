"""Decoded frames for replay, kept in a scratch file and not in this process's memory."""

import contextlib
import math
import tempfile
from pathlib import Path
from typing import Self

import numpy as np

from forger.errors import ForgerError


class FrameFile:
    """Each frame once, as uint8. The operating system caches as much of the file as it has room for."""

    def __init__(self, shape: tuple[int, ...], folder: Path) -> None:
        self.shape = shape
        self._bytes = math.prod(shape)
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._rows = 0

    def reserve(self, count: int) -> int:
        """Make room for `count` frames, and return the row of the first."""
        self._rows += count
        return self._rows - count

    def write(self, row: int, frames: np.ndarray) -> None:
        self._file.seek(row * self._bytes)
        self._file.write(np.ascontiguousarray(frames, np.uint8).data)
        self._file.flush()

    def read(self, rows: np.ndarray) -> np.ndarray:
        from forger.replay.gather import gather  # imports numba, which takes a second

        frames = np.empty((rows.size, self._bytes), np.uint8)
        if not gather(self._file.fileno(), rows.ravel().astype(np.int64), frames):
            raise ForgerError("The scratch file of frames can't be read. Check the disk that run_dir is on.")
        return frames.reshape(*rows.shape, *self.shape)

    def close(self) -> None:
        with contextlib.suppress(OSError):  # on a full disk, what is still buffered can't be written
            self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Stored:
    """Some `rows` of a frame file, which are read only as they are sliced."""

    dtype, is_lazy = np.dtype(np.uint8), True

    def __init__(self, frames: FrameFile, rows: range) -> None:
        self._frames, self._rows = frames, rows
        self.shape = (len(rows), *frames.shape)

    def __getitem__(self, part: slice) -> np.ndarray:
        return self._frames.read(np.array(self._rows[part]))
