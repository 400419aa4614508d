"""Read a pickle of arrays and plain containers. Nothing that it names is imported or called, not even NumPy's own."""

import io
import pickle
import pickletools
from typing import Any

import numpy as np

from forger.demos.sources import Entry, UnusableRecordingError, read_bytes

MAX_BYTES = 2**28


class _Dtype:
    """NumPy's own would take any flags from the file, and then read its bytes as pointers."""

    def __init__(self, code: str, *_: object) -> None:
        self.dtype = np.dtype(str(code))
        if self.dtype.kind not in "biuf":
            raise UnusableRecordingError(f"it has an array of {self.dtype}, and only numbers are read")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array(np.ndarray):
    def __setstate__(self, state: Any) -> None:
        _, shape, kind, is_fortran, data = state
        array = _from_buffer(data, kind, shape, "F" if is_fortran else "C")
        super().__setstate__((1, array.shape, array.dtype, False, array.tobytes()))  # type: ignore[arg-type]

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.asarray(self).__reduce_ex__(protocol)


def _from_buffer(data: bytes, kind: _Dtype, shape: Any, order: Any) -> np.ndarray:
    return np.frombuffer(data, kind.dtype).reshape(shape, order=order)


_STAND_INS: dict[str, Any] = {
    "numpy.ndarray": None,  # only ever an argument of the next but one
    "numpy.dtype": _Dtype,
    "numpy.core.multiarray._reconstruct": lambda *_: _Array(0),
    "numpy.core.multiarray.scalar": lambda kind, data: _from_buffer(data, kind, (), "C").item(),
    "numpy.core.numeric._frombuffer": _from_buffer,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (known := f"{module}.{name}".replace("numpy._core.", "numpy.core.")) not in _STAND_INS:
            raise UnusableRecordingError(f"it names {known:.80}, and only arrays and plain containers are read")
        return _STAND_INS[known]


def read_pickle(file: Entry) -> Any:
    return _unpickled(read_bytes(file, MAX_BYTES))


def plain_only(content: bytes) -> bytes | None:
    """A pickle of the same values that is safe to open in the usual way. None if it holds anything else."""
    try:
        return pickle.dumps(_unpickled(content), protocol=5)
    except (UnusableRecordingError, AttributeError, TypeError, pickle.PicklingError):
        return None


def _unpickled(content: bytes) -> Any:
    try:
        for opcode, argument, _ in pickletools.genops(content):
            if opcode.name.endswith("PUT") and argument > len(content):  # type: ignore[operator]
                raise ValueError("its memo would fill the memory")
        return _Unpickler(io.BytesIO(content)).load()
    except UnusableRecordingError:
        raise
    except Exception as error:  # damage shows as almost any error
        raise UnusableRecordingError(f"it is damaged, or is no pickle ({error!r:.200})") from error
