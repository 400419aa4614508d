"""Presets, which a config group chooses among, and recipes."""

import os
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from forger.errors import ForgerError, unknown
from forger.io.documents import read_document
from forger.io.files import packaged, user_path


class Preset(NamedTuple):
    """A section's `values`. A world's file also has the keys that it `reads`, and what it sets in `other_sections`."""

    values: Mapping[str, Any]
    other_sections: Mapping[str, Any]
    reads: tuple[str, ...]


def preset_names(group: str) -> list[str]:
    folder = packaged("recipes") if group == "recipe" else packaged("conf") / group
    return sorted(path.stem for path in folder.glob("*.yaml"))


@cache
def read_preset(group: str, name: str) -> Preset:
    if name not in preset_names(group):
        raise unknown(group, name, preset_names(group))
    values = read_document(packaged("conf") / group / f"{name}.yaml")
    return Preset(values, values.pop("other_sections", {}), tuple(values.pop("reads", ())))


def is_ready_made(recipe: str | os.PathLike[str]) -> bool:
    return not user_path(recipe).is_file()


def read_recipe(name: str | os.PathLike[str]) -> dict[str, Any]:
    path = user_path(name)
    if is_ready_made(name):
        if str(name) not in preset_names("recipe"):
            raise unknown("recipe", str(name), preset_names("recipe"))
        path = packaged("recipes") / f"{name}.yaml"
    recipe = read_document(path)
    if not isinstance(recipe, dict):
        raise ForgerError(f"{path} is no recipe. Write it as 'key: value' lines, with the keys of 'forger run --help'.")
    return recipe
