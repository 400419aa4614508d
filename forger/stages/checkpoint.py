"""What an unfinished stage needs to go on exactly: one HDF5 file of arrays, held together by JSON."""

import json
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from forger import console
from forger.agents.frames import Stored
from forger.errors import ForgerError
from forger.files import replacing, require_version

FORMAT, VERSION = "forger-checkpoint", 1
SECONDS_BETWEEN = 120.0
# Keys that don't shape the demonstrations or the weights, and so may change between runs in one folder.
_FREE_KEYS = ("workers", "logger", "evaluate", "control", "run_dir", "recipe", "trust", "world.ports", "world.layout")
_INPUT_PATHS = ("demos", "weights", "chain")  # a folder may be moved; `inputs` tells whether what they hold has changed
_ROWS_AT_ONCE = 1024


class Checkpoint:
    """`inputs` identify what the stage reads. A checkpoint made from others, or with other settings, is refused."""

    def __init__(self, path: Path, settings: Any, inputs: Mapping[str, Any]) -> None:
        config = {key: value for key, value in asdict(settings).items() if key not in _INPUT_PATHS}
        self._path, self._config = path, json.loads(json.dumps(config | dict(inputs)))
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
                take(json.loads(file["state"][()].tobytes(), object_hook=lambda part: _array_in(file, part)))
        except (IndexError, KeyError, OSError, TypeError, ValueError) as error:
            raise ForgerError(f"{self._path} is damaged ({error}). Delete it to begin this stage again.") from error
        console.say(f"Going on from {self._path}")

    def save_if_due(self, state: Callable[[], Any]) -> None:
        if time.monotonic() - self._saved_at < SECONDS_BETWEEN:
            return
        # Through a Python file, a full disk is an OSError, where HDF5's own driver can crash on closing.
        with replacing(self._path) as draft, draft.open("w+b") as raw, h5py.File(raw, "w") as file:
            file.attrs.update(format=FORMAT, version=VERSION, config=json.dumps(self._config))
            skeleton = json.dumps(state(), default=lambda array: _put_array(file, array))
            file.create_dataset("state", data=np.frombuffer(skeleton.encode(), np.uint8), fletcher32=True)
        self._saved_at = time.monotonic()

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)


def require_same(old_config: Any, new_config: Mapping[str, Any], where: Path) -> None:
    old, new = _flatten(old_config), _flatten(new_config)
    changed = [key for key in new if key in old and old[key] != new[key] and not key.startswith(_FREE_KEYS)]
    if changed:
        changes = ", ".join(f"{key} was {old[key]} and is now {new[key]}" for key in changed)
        raise ForgerError(f"{where} holds a run with other settings: {changes}. Give another run_dir=, or delete it.")


def _flatten(config: Any) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in config.items() if isinstance(config, dict) else ():
        flat |= {f"{name}.{key}": inner for key, inner in value.items()} if isinstance(value, dict) else {name: value}
    return flat


def _put_array(file: h5py.File, value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    array, name = value if isinstance(value, Stored) else np.asarray(value), str(len(file))
    dataset = file.create_dataset(name, array.shape, array.dtype, fletcher32=all(array.shape))
    for start in range(0, array.shape[0], _ROWS_AT_ONCE):  # an agent buffer's frames may not fit in memory
        dataset[start : start + _ROWS_AT_ONCE] = array[start : start + _ROWS_AT_ONCE]
    return {"$frames" if isinstance(value, Stored) else "$array": name}


def _array_in(file: h5py.File, part: dict[str, Any]) -> Any:
    if part.keys() == {"$frames"}:
        return file[part["$frames"]]
    return file[part["$array"]][()] if part.keys() == {"$array"} else part
