"""What an unfinished stage needs to go on exactly: one HDF5 file of arrays, held together by JSON."""

import json
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from forger import console, hdf5
from forger.agents.frames import Stored
from forger.errors import ForgerError
from forger.files import remove_abandoned_drafts, require_version, write_text

FORMAT, VERSION = "forger-checkpoint", 1
# Keys that don't shape a stage's result, and so may change between runs in one folder.
_FREE_KEYS = ("workers", "logger", "run_dir", "recipe", "trust", "checkpoint_every")
_FREE_WORLD_KEYS = ("world.ports", "world.layout", "world.timeout")
# A folder may be moved. `inputs` tells whether what these hold has changed.
_INPUT_PATHS = ("demos", "weights", "chain")
_ROWS_AT_ONCE = 1024


class Checkpoint:
    """`inputs` identify what the stage reads. A checkpoint made from others, or with other settings, is refused.

    A finished stage leaves a receipt in its place: the same settings, and a hash of what they led to.
    """

    def __init__(self, stage: str, settings: Any, inputs: Mapping[str, Any]) -> None:
        config = {key: value for key, value in asdict(settings).items() if key not in _INPUT_PATHS}
        self._config, self._every = json.loads(json.dumps(config | dict(inputs))), settings.checkpoint_every
        self._folder = Path(settings.run_dir)
        self._path, self._receipt = self._folder / f"{stage}-checkpoint.h5", self._folder / f".{stage}-receipt.json"
        self._saved_at = time.monotonic()

    def restore(self, take: Callable[[Any], None]) -> None:
        """Hand the saved state to `take`, if there is one."""
        if not self._path.exists():
            return
        try:
            with h5py.File(self._path, "r") as file:
                if file.attrs["format"] != FORMAT:
                    raise ValueError("not a checkpoint")
                require_version(int(file.attrs["version"]), VERSION, str(self._path))
                require_same(json.loads(file.attrs["config"]), self._config, self._path)
                skeleton = hdf5.modest(file["state"], file)[()].tobytes()
                take(json.loads(skeleton, object_hook=lambda part: _array_in(file, part)))
        except (IndexError, KeyError, MemoryError, OSError, RuntimeError, TypeError, ValueError) as error:
            raise ForgerError(f"{self._path} is damaged ({error}). Delete it to begin this stage again.") from error
        console.say(f"Going on from {self._path}")

    def save_if_due(self, state: Callable[[], Any]) -> None:
        if time.monotonic() - self._saved_at < self._every:
            return
        with hdf5.writing(self._path) as file:
            file.attrs.update(format=FORMAT, version=VERSION, config=json.dumps(self._config))
            skeleton = json.dumps(state(), default=lambda array: _put_array(file, array))
            file.create_dataset("state", data=np.frombuffer(skeleton.encode(), np.uint8), fletcher32=True)
        self._saved_at = time.monotonic()

    def finish(self, result: str, write: Callable[[], None]) -> None:
        """`write` stores the result whose hash is `result`. The receipt goes first, so no result is without one."""
        write_text(self._receipt, json.dumps({"version": VERSION, "result": result, "config": self._config}))
        write()
        self.discard()

    def changes_since(self, result: str) -> str | None:
        """How the settings differ from those that led to `result`. None if this stage didn't lead to it."""
        try:
            receipt = json.loads(self._receipt.read_bytes())
            return changes(receipt["config"], self._config) if receipt["result"] == result else None
        except (KeyError, OSError, TypeError, ValueError):
            return None

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)
        remove_abandoned_drafts(self._path)


def changes(old_config: Any, new_config: Mapping[str, Any]) -> str:
    old, new = _flatten(old_config), _flatten(new_config)
    shaping = [key for key in new if key in old and not key.startswith(_FREE_KEYS + _FREE_WORLD_KEYS)]
    return ", ".join(f"{key} was {old[key]} and is now {new[key]}" for key in shaping if old[key] != new[key])


def require_same(old_config: Any, new_config: Mapping[str, Any], where: Path) -> None:
    if changed := changes(old_config, new_config):
        raise ForgerError(f"{where} holds a run with other settings: {changed}. Give another run_dir=, or delete it.")


def _flatten(config: Any) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in config.items() if isinstance(config, dict) else ():
        flat |= {f"{name}.{key}": inner for key, inner in value.items()} if isinstance(value, dict) else {name: value}
    return flat


def _put_array(file: h5py.File, value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    array, name = value if isinstance(value, Stored) else np.asarray(value), str(len(file))
    # Left to guess, h5py makes chunks of a few pixels from thousands of frames, and each turn would read them all.
    chunks = (min(array.shape[0], 32), *array.shape[1:]) if isinstance(value, Stored) and array.shape[0] else None
    dataset = file.create_dataset(name, array.shape, array.dtype, chunks=chunks, fletcher32=all(array.shape))
    for start in range(0, array.shape[0], _ROWS_AT_ONCE):  # an agent buffer's frames may not fit in memory
        dataset[start : start + _ROWS_AT_ONCE] = array[start : start + _ROWS_AT_ONCE]
    return {"$frames" if isinstance(value, Stored) else "$array": name}


def _array_in(file: h5py.File, part: dict[str, Any]) -> Any:
    if part.keys() == {"$frames"}:
        return file[part["$frames"]]
    if part.keys() == {"$array"}:
        return hdf5.modest(file[part["$array"]], file, file.id.get_filesize())[()]  # nothing here is compressed
    return part
