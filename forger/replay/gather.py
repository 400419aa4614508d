"""Read rows of a file in one call. From Python, each read would give up its lock, and wait to have it back."""

from pathlib import Path

import numpy as np
from numba import types

from forger.io.compiling import compiler

_pread = types.ExternalFunction("pread", types.intp(types.intc, types.uintp, types.uintp, types.int64))


@compiler([Path(__file__)], nogil=True)
def gather(descriptor: int, rows: np.ndarray, out: np.ndarray) -> bool:
    """Whether no read failed."""
    size = out.shape[1]
    for number in range(len(rows)):
        if _pread(descriptor, out[number].ctypes.data, size, rows[number] * size) < 0:
            return False
    return True
