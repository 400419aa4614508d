"""Presets, which a config group chooses among, and recipes."""

import os
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from forger.errors import ForgerError, unknown
from forger.io.documents import read_document
from forger.io.files import packaged, user_path


class Preset(NamedTuple):
    """A section's `values`. A world's file also has the keys that it `reads`, and what it sets in `other_sections`.

    One that is `like` another world takes its rules, and what it sets in other sections. Some `by_id` of its
    tasks add to those.
    """

    values: Mapping[str, Any]
    other_sections: Mapping[str, Any]
    reads: tuple[str, ...]
    like: str | None


def preset_names(group: str) -> list[str]:
    folder = packaged("recipes") if group == "recipe" else packaged("conf") / group
    return sorted(path.stem for path in folder.glob("*.yaml"))


@cache
def read_preset(group: str, name: str, task: str | None = None) -> Preset:
    if name not in preset_names(group):
        raise unknown(group, name, preset_names(group))
    values = read_document(packaged("conf") / group / f"{name}.yaml")
    like = values.pop("like", None)
    other_sections = {**(read_preset(group, like).other_sections if like else {}), **values.pop("other_sections", {})}
    other_sections |= values.pop("by_id", {}).get(task, {})
    return Preset(values, other_sections, tuple(values.pop("reads", ())), like)


def is_ready_made(recipe: str | os.PathLike[str]) -> bool:
    return not user_path(recipe).is_file()


def read_recipe(name: str | os.PathLike[str]) -> dict[str, Any]:
    path = user_path(name)
    if is_ready_made(name):
        if (meant := str(name).lower().replace("_", "-").removesuffix(".yaml")) not in preset_names("recipe"):
            raise unknown("recipe", str(name), preset_names("recipe"))
        path = packaged("recipes") / f"{meant}.yaml"
    recipe = read_document(path)
    if not isinstance(recipe, dict):
        raise ForgerError(f"{path} is no recipe. Write it as 'key: value' lines, with the keys of 'forger run --help'.")
    return recipe


def is_runs_config(recipe: Any) -> bool:
    """A recipe that a person wrote doesn't spell these out."""
    return isinstance(recipe, dict) and recipe.keys() >= {"recipe", "run_dir", "logger", "seed"}
