"""Decoded frames for replay, kept in a scratch file and not in this process's memory."""

import contextlib
import math
import tempfile
from array import array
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
        self._places = array("q")  # in the file, of each row

    def reserve(self, count: int) -> int:
        """Make room for `count` frames, and return the row of the first."""
        return self._add_rows(np.ones(count, bool))

    def append(self, frames: np.ndarray) -> int:
        """For frames that stay as they are, so that a repeat can share a place. Returns the row of the first."""
        flat = frames.reshape(len(frames), -1)
        is_new = np.append(True, (flat[1:] != flat[:-1]).any(axis=1))
        self.write(row := self._add_rows(is_new), frames[is_new])
        return row

    def write(self, row: int, frames: np.ndarray) -> None:
        self._file.seek(self._places[row] * self._bytes)
        self._file.write(np.ascontiguousarray(frames, np.uint8).data)
        self._file.flush()

    def read(self, rows: np.ndarray) -> np.ndarray:
        from forger.replay.gather import gather  # imports numba, which takes a second

        frames = np.empty((rows.size, self._bytes), np.uint8)
        if not gather(self._file.fileno(), np.asarray(self._places)[rows.ravel()], frames):
            raise ForgerError("The scratch file of frames can't be read. Check the disk that run_dir is on.")
        return frames.reshape(*rows.shape, *self.shape)

    def close(self) -> None:
        with contextlib.suppress(OSError):  # on a full disk, what is still buffered can't be written
            self._file.close()

    def _add_rows(self, takes_a_place: np.ndarray) -> int:
        last = self._places[-1] if self._places else -1
        self._places.frombytes((last + np.cumsum(takes_a_place, dtype=np.int64)).tobytes())
        return len(self._places) - len(takes_a_place)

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
