"""Presets, which a config group chooses among, and recipes."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from forger.errors import ForgerError, unknown
from forger.io.documents import read_document
from forger.io.files import packaged, user_path


class Preset(NamedTuple):
    """A section's `values`. A world's file also has the keys that it `reads`, and what it sets in `other_sections`.

    It may take the `rules_of` another world.
    """

    values: Mapping[str, Any]
    other_sections: Mapping[str, Any]
    reads: tuple[str, ...]
    rules_of: str | None


def preset_names(group: str) -> list[str]:
    folder = packaged("recipes") if group == "recipe" else packaged("conf") / group
    return sorted(path.stem for path in folder.glob("*.yaml"))


@cache
def read_preset(group: str, name: str) -> Preset:
    if name not in preset_names(group):
        raise unknown(group, name, preset_names(group))
    values = read_document(packaged("conf") / group / f"{name}.yaml")
    return Preset(
        values, values.pop("other_sections", {}), tuple(values.pop("reads", ())), values.pop("rules_of", None)
    )


def is_ready_made(recipe: str | os.PathLike[str]) -> bool:
    return not user_path(recipe).is_file()


def as_of(version: int | None, file: Path) -> Path:
    """A packaged file as that version of the defaults had it. A folder version-N has those that changed after N."""
    kept = {int(one.parent.name.split("-")[1]): one for one in file.parent.glob(f"version-*/{file.name}")}
    return next((kept[last] for last in sorted(kept) if version and version <= last), file)


def other_sections_of(world: str, version: int | None) -> dict[str, Any]:
    current, file = read_preset("world", world).other_sections, packaged("conf") / "world" / f"{world}.yaml"
    return dict(current if (earlier := as_of(version, file)) == file else read_document(earlier))


def read_recipe(name: str | os.PathLike[str], version: int | None = None) -> dict[str, Any]:
    path = user_path(name)
    if is_ready_made(name):
        if str(name) not in preset_names("recipe"):
            raise unknown("recipe", str(name), preset_names("recipe"))
        path = as_of(version, packaged("recipes") / f"{name}.yaml")
    recipe = read_document(path)
    if not isinstance(recipe, dict):
        raise ForgerError(f"{path} is no recipe. Write it as 'key: value' lines, with the keys of 'forger run --help'.")
    return recipe
