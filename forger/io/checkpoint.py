"""What an unfinished stage needs to go on exactly: one HDF5 file of arrays, held together by JSON."""

import contextlib
import json
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import h5py
import numpy as np

from forger.errors import ForgerError
from forger.io import console, hdf5, migrate
from forger.io.files import remove_abandoned_drafts, require_version, write_text

FORMAT, VERSION = "forger-checkpoint", 3
_ROWS_AT_ONCE = 1024


@runtime_checkable
class LazyRows(Protocol):
    """An array that may not fit in memory. It is read as it is sliced, and comes back in the same way."""

    is_lazy: bool


class Checkpoint:
    """`config` is all that shapes the stage's result. A checkpoint made with another is refused.

    `flatten` brings a config that was stored, by any release, to the form of `config`.
    A finished stage leaves a receipt in its place: the same config, a hash of what it led to, its time and `facts`.
    """

    def __init__(
        self,
        folder: Path,
        stage: str,
        every: float,
        config: Mapping[str, Any],
        flatten: Callable[[Any], Any] = dict,
        facts: Mapping[str, Any] = {},
    ) -> None:
        self._config, self._every, self._flatten = json.loads(json.dumps(config)), every, flatten
        self._stamped = self._config | {"release": migrate.release(stored_config(folder, stage))}
        self._folder, self._stage, self._facts = folder, stage, facts
        self._path, self._receipt = _files(folder, stage)
        self._saved_at = self._began_at = time.monotonic()

    @property
    def exists(self) -> bool:
        return self._path.exists()

    def restore(self, take: Callable[[Any], None]) -> None:
        """Hand the saved state to `take`, if there is one."""
        if not self._path.exists():
            return
        try:
            with h5py.File(self._path, "r") as file:
                if file.attrs["format"] != FORMAT:
                    raise ValueError("not a checkpoint")
                require_version(version := int(file.attrs["version"]), VERSION, str(self._path))
                require_same(self._flatten(json.loads(file.attrs["config"])), self._config, self._path)
                self._began_at -= float(file.attrs.get("seconds", 0))
                skeleton = hdf5.modest(file["state"], file)[()].tobytes()
                state = json.loads(skeleton, object_hook=lambda part: _array_in(file, part))
                take(migrate.checkpoint(self._stage, version, state, self._config))
        except (IndexError, KeyError, MemoryError, OSError, RuntimeError, TypeError, ValueError) as error:
            raise ForgerError(f"{self._path} is damaged ({error}). Delete it to begin this stage again.") from error
        console.say(f"Going on from {self._path}")

    def save_if_due(self, state: Callable[[], Any]) -> None:
        if time.monotonic() - self._saved_at >= self._every:
            self.save(state)

    def save(self, state: Callable[[], Any]) -> None:
        with hdf5.writing(self._path) as file:
            file.attrs.update(format=FORMAT, version=VERSION, config=json.dumps(self._stamped), seconds=self._seconds)
            skeleton = json.dumps(state(), default=lambda array: _put_array(file, array))
            file.create_dataset("state", data=np.frombuffer(skeleton.encode(), np.uint8), fletcher32=True)
        self._saved_at = time.monotonic()

    def finish(self, result: str, write: Callable[[], None]) -> None:
        """`write` stores the result whose hash is `result`. The receipt goes first, so no result is without one."""
        receipt = {"version": VERSION, "result": result, "config": self._stamped, "seconds": self._seconds}
        write_text(self._receipt, json.dumps(receipt | dict(self._facts)))
        write()
        self.discard()

    def changes_since(self, result: str) -> str | None:
        """How the settings differ from those that led to `result`. None if this stage didn't lead to it."""
        receipt = receipt_of(self._folder, self._stage)
        return changes(self._flatten(receipt["config"]), self._config) if receipt.get("result") == result else None

    @property
    def _seconds(self) -> float:
        return round(time.monotonic() - self._began_at, 1)

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)
        remove_abandoned_drafts(self._path)


def receipt_of(folder: Path, stage: str) -> dict[str, Any]:
    """That of a stage that has finished in `folder`. Empty if there is none that can be read."""
    with contextlib.suppress(KeyError, OSError, TypeError, ValueError):
        receipt = dict(json.loads(_files(folder, stage)[1].read_bytes()))
        return receipt | {"config": dict(receipt["config"])}
    return {}


def stored_config(folder: Path, stage: str) -> Any:
    """That of a stage that has begun or finished in `folder`. None if there is none that can be read."""
    unreadable = KeyError, OSError, RuntimeError, TypeError, ValueError
    with contextlib.suppress(*unreadable), h5py.File(_files(folder, stage)[0], "r") as file:
        return json.loads(file.attrs["config"])
    return receipt_of(folder, stage).get("config")


def changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} was {old[key]} and is now {new[key]}" for key in new if old.get(key, new[key]) != new[key])


def require_same(old: Mapping[str, Any], new: Mapping[str, Any], where: Path) -> None:
    if changed := changes(old, new):
        raise ForgerError(f"{where} holds a run with other settings: {changed}. Give another run_dir=, or delete it.")


def _files(folder: Path, stage: str) -> tuple[Path, Path]:
    return folder / f"{stage}-checkpoint.h5", folder / f".{stage}-receipt.json"


def _put_array(file: h5py.File, value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    is_lazy = isinstance(value, LazyRows)
    array, name = value if is_lazy else np.asarray(value), str(len(file))
    # Left to guess, h5py makes chunks of a few pixels from thousands of frames, and each slice would read them all.
    chunks = (min(array.shape[0], 32), *array.shape[1:]) if is_lazy and array.shape[0] else None
    dataset = file.create_dataset(name, array.shape, array.dtype, chunks=chunks, fletcher32=all(array.shape))
    for start in range(0, array.shape[0], _ROWS_AT_ONCE):  # an agent buffer's frames may not fit in memory
        dataset[start : start + _ROWS_AT_ONCE] = array[start : start + _ROWS_AT_ONCE]
    return {"$frames" if is_lazy else "$array": name}


def _array_in(file: h5py.File, part: dict[str, Any]) -> Any:
    if part.keys() == {"$frames"}:
        return file[part["$frames"]]
    if part.keys() == {"$array"}:
        return hdf5.modest(file[part["$array"]], file, file.id.get_filesize())[()]  # nothing here is compressed
    return part
