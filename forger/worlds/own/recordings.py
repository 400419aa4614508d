"""Episodes of a user's world from Minari datasets."""

import contextlib
import json
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from forger.config.sections import WorldSettings
from forger.demos.layout import Layout
from forger.demos.sources import MAX_UNPACKED_BYTES, Entry, UnusableRecordingError, read_bytes, walk_below
from forger.demos.trajectory import Trajectory, columns_of
from forger.errors import ForgerError, missing_extra
from forger.io import console
from forger.io.hdf5 import modest
from forger.worlds import world_kind
from forger.worlds.own.arrays import from_arrays
from forger.worlds.own.inventory import InventoryReader
from forger.worlds.own.spaces import Bounds, layout_of, space_of

MINARI_METADATA = "metadata.json"
_BRIGHTEST_CODE = 80  # codes stay below 64, and JPEG overshoots at their edges
_ONLY_WATCHING = {"RecordEpisodeStatistics", "RecordVideo", "HumanRendering", "RenderCollection"}


def is_minari(file: Entry) -> bool:
    """MineRL's recordings have a file of the same name."""
    try:
        return file.name == MINARI_METADATA and b'"minari_version"' in read_bytes(file)
    except UnusableRecordingError:
        return False


def read_minari(folder: Entry, world: WorldSettings) -> Iterator[tuple[WorldSettings, Trajectory | str]]:
    """Each episode of the dataset in `folder`, or why it is unusable, with `world` as the dataset completes it."""
    with missing_extra("gymnasium"):
        from minari.dataset.minari_storage import MinariStorage
    try:
        with _on_disk(folder) as path:
            facts = MinariStorage.read_raw_metadata(path)
            if not facts.keys() >= {"observation_space", "action_space"}:  # Minari would run what env_spec names
                raise UnusableRecordingError("its metadata has no spaces; save it again with a newer Minari")
            for file in path.glob("*.hdf5"):
                _require_modest(file)
            storage, dataset = _opened(MinariStorage.read(path), facts), facts["dataset_id"]
            layout = layout_of(storage.observation_space, storage.action_space, world.observe)
            world = _as_specified(replace(world, name="gymnasium", layout=layout.to_json()), facts)
            bounds = Bounds(storage.observation_space, layout)
            for number in range(storage.total_episodes):
                try:
                    demo = _trajectory(storage, number, world, bounds, f"{dataset}/{number}")
                    if not number:
                        _require_unspoilt(storage, layout, demo)
                    yield world, demo
                except UnusableRecordingError as reason:
                    yield world, str(reason)
    except (ForgerError, UnusableRecordingError):
        raise
    except Exception as error:  # it checks with asserts, and passes on whatever h5py and Gymnasium raise
        raise UnusableRecordingError(f"Minari can't read it ({error!r:.300})") from error


def _require_modest(path: Path) -> None:
    with h5py.File(path, "r") as file:

        def check(name: str, _link: object) -> None:
            if not isinstance(part := file[name], h5py.Group) or part.file != file:
                modest(part, file, MAX_UNPACKED_BYTES)

        file.visititems_links(check)


def _opened(storage: Any, facts: Mapping[str, Any]) -> Any:
    """Minari takes a dataset that doesn't say how it keeps images to have JPEGs. Its earlier releases kept arrays."""
    if "jpeg_encoding" not in facts:
        try:
            list(storage.get_episodes([0]))
        except OSError:
            return type(storage)(storage.data_path, storage.observation_space, storage.action_space, False)
    return storage


def _require_unspoilt(storage: Any, layout: Layout, demo: Trajectory) -> None:
    """JPEG leaves a picture much as it was, and turns a grid's codes into others."""
    from minari.dataset.minari_storage import is_image_space

    for part in layout.parts if getattr(storage, "jpeg_encoding", True) else ():
        is_lossy = is_image_space(space_of(storage.observation_space, part))
        if is_lossy and 0 < layout.unpack(demo.images)[part.name].max() < _BRIGHTEST_CODE:
            raise ForgerError(
                f"{demo.name} keeps {part.name} as JPEG, which has spoilt its codes. "
                "Collect it again with jpeg_encoding=False."
            )


def _as_specified(world: WorldSettings, facts: Mapping[str, Any]) -> WorldSettings:
    """With what the dataset says of its environment. None of its code is run."""
    import gymnasium

    def warn(text: str) -> None:
        console.warn(f"{facts['dataset_id']} {text}")

    if not (spec := json.loads(facts.get("env_spec") or "{}")):
        if not world.id:
            warn("names no environment. To play, give one as world.id=.")
        return world
    if world.id and world.id.rpartition(":")[2] != spec["id"]:
        warn(f"was recorded in {spec['id']}. Its arguments, wrappers and step limit are left to your world.id.")
        return world
    arguments = {key: value for key, value in (spec.get("kwargs") or {}).items() if key != "render_mode"}
    registered, limit, entry = gymnasium.registry.get(spec["id"]), spec.get("max_episode_steps"), spec["entry_point"]
    if limit != getattr(registered, "max_episode_steps", None):
        arguments["max_episode_steps"] = limit or -1  # Gymnasium's word for none
    if not world.id and entry != getattr(registered, "entry_point", None):
        warn(
            f"was recorded in {entry}, and {spec['id']} is not registered as that here. To play, give "
            f"world.id=PACKAGE:{spec['id']}, with the package that registers it."
        )
    applied = {wrapper.name for wrapper in getattr(registered, "additional_wrappers", ())} | _ONLY_WATCHING
    if wrappers := [one["name"] for one in spec.get("additional_wrappers") or () if one["name"] not in applied]:
        raise ForgerError(
            f"{facts['dataset_id']} was recorded through {', '.join(wrappers)}, which play wouldn't have. "
            "Register the wrapped environment under an id of its own, and give that as world.id=."
        )
    if json.loads(facts.get("eval_env_spec") or "{}") not in ({}, spec):
        warn("names another environment to evaluate in. To use it, give 'forger evaluate' its world.id=.")
    steps = max(limit or 0, world.max_steps)
    return replace(world, id=world.id or spec["id"], arguments=arguments | world.arguments, max_steps=steps)


def _trajectory(storage: Any, number: int, world: WorldSettings, bounds: Bounds, name: str) -> Trajectory:
    read, kind = InventoryReader(world.inventory), world_kind(world)
    try:
        (episode,) = storage.get_episodes([number])
        observations, rewards, infos = episode["observations"], episode["rewards"], episode["infos"] or {}
        actions, terminal = episode["actions"], episode["terminations"][-1:].any()
        actions = actions - kind.first_action if kind.first_action else actions
        arrays = {"observations": observations, "actions": actions, "rewards": rewards, "terminal": terminal}
        demo = from_arrays(arrays, kind, bounds, name, "minari")
        steps = [(_row(observations, t), _info(infos, t, len(demo))) for t in range(len(demo) + 1) if world.inventory]
    except ForgerError as error:
        raise UnusableRecordingError(str(error).rstrip(".")) from error
    except Exception as error:  # as in `read_minari`
        raise UnusableRecordingError(f"{name} can't be read ({error!r:.300})") from error
    rows = [read.begin(*first) for first in steps[:1]]
    rows += [read(seen, float(paid), info) for (seen, info), paid in zip(steps[1:], np.ravel(rewards), strict=False)]
    return replace(demo, inventory=columns_of(rows))


def _info(columns: Mapping[str, Any], row: int, steps: int) -> dict[str, Any]:
    """An entry may have a row for each step, and none for the reset."""
    info: dict[str, Any] = {}
    for key, column in columns.items():
        if isinstance(column, Mapping):
            info |= {key: inner} if (inner := _info(column, row, steps)) else {}
        elif np.ndim(column) and len(column) in (steps, steps + 1) and (index := row + len(column) - steps - 1) >= 0:
            info[key] = column[index]
    return info


def _row(columns: Any, index: int) -> Any:
    if isinstance(columns, Mapping):
        return {key: _row(column, index) for key, column in columns.items()}
    return tuple(_row(column, index) for column in columns) if isinstance(columns, tuple) else columns[index]


@contextlib.contextmanager
def _on_disk(folder: Entry) -> Iterator[Path]:
    if isinstance(folder, Path):
        yield folder
        return
    with tempfile.TemporaryDirectory() as scratch:
        for file in walk_below(folder):  # names that start with a dot are left out, and so is ".."
            copy = Path(scratch, *str(file).removeprefix(str(folder)).split("/"))
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(read_bytes(file))
        yield Path(scratch)
