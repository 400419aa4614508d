"""Compose a command's typed settings with Hydra, from the defaults, the config groups, a recipe and the user's keys."""

import dataclasses
import os
from collections.abc import Mapping
from dataclasses import Field
from datetime import date
from typing import Any

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.initialize import get_gh_backup, restore_gh_from_backup
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from forger.documents import read_document
from forger.errors import ForgerError, unknown
from forger.files import packaged, user_path
from forger.plugins import require_trust
from forger.settings import RunSettings, require_valid

_DEFAULT_CHOICES = {
    "world": "crafter",
    "network": "sketch",
    "learner": "default",
    "online": "default",
    "logger": "none",
    "workers": "local",
}
ARGUMENTS = "world.arguments."
GROUPS = tuple(_DEFAULT_CHOICES)
_CHOICES_FOR_WORLD = {
    "minerl": {"network": "minerl_dqfd", "learner": "paper", "online": "paper"},
    "gymnasium": {"network": "general"},
    "custom": {"network": "general"},
}


def keys_of(schema: Any, prefix: str = "") -> dict[str, Field[Any]]:
    """Every setting by its dotted name."""
    found: dict[str, Field[Any]] = {}
    for spec in dataclasses.fields(schema):
        if dataclasses.is_dataclass(spec.type):
            found |= keys_of(spec.type, f"{prefix}{spec.name}.")
        else:
            found[prefix + spec.name] = spec
    return found


def choices_of(group: str) -> list[str]:
    folder = packaged("recipes") if group == "recipe" else packaged("conf") / group
    return sorted(path.stem for path in folder.glob("*.yaml"))


def compose(schema: Any, keys: Mapping[str, Any], inherited: Mapping[str, Any] | None = None) -> Any:
    """The settings for `keys`, which are dotted or nested. `inherited` sections stand in for the defaults."""
    known, inherited = keys_of(schema), inherited or {}
    chosen, values = _sort_keys(schema, keys)
    recipe = _read_recipe(values.get("recipe") or schema.recipe) if "recipe" in known else {}
    recipe_choices, recipe_values = _sort_keys(schema, recipe)
    # Choosing a group on the command line also sets aside the recipe's changes to it.
    replaced = {group for group, choice in chosen.items() if choice != _choice_in(group, recipe_choices, recipe_values)}
    values = {name: value for name, value in recipe_values.items() if name.split(".")[0] not in replaced} | values
    chosen = recipe_choices | chosen
    world = chosen.get("world") or values.get("world.name") or inherited.get("world", {}).get("name", "crafter")
    choices = _DEFAULT_CHOICES | {"world": world} | _CHOICES_FOR_WORLD.get(world, {}) | chosen
    if inherited.get("world", {}).get("name", world) != world:
        inherited = {}
    told = {
        f"{name}.{key}": value
        for name, section in inherited.items()
        for key, value in section.items()
        if f"{name}.{key}" in known and f"{name}.{key}" not in values and (name == "world" or name not in chosen)
    }
    if "trust" in known and values.get("trust") is not True:
        require_trust({name: value for name, value in told.items() if known[name].metadata.get("code")})

    groups = [group for group in GROUPS if group in schema.__dataclass_fields__]
    for group in groups:
        if choices[group] not in choices_of(group):
            raise unknown(group, choices[group], choices_of(group))
    store = ConfigStore.instance()
    store.store("forger_schema", schema)
    store.store("forger_job", {"defaults": ["forger_schema", *({g: choices[g]} for g in groups), "_self_"]})
    callers = get_gh_backup()  # a program may call us from inside a Hydra of its own
    GlobalHydra.instance().clear()
    try:
        with hydra.initialize_config_module("forger.conf", version_base="1.3"):
            config = hydra.compose("forger_job")
    finally:
        restore_gh_from_backup(callers)
    OmegaConf.set_struct(config, False)  # keys were checked above, and item_updates takes any

    texts = {name: value for name, value in values.items() if name in known and known[name].metadata.get("text")}
    arguments = {name: value for name, value in values.items() if name.startswith(ARGUMENTS)}
    for name in (name for name in values if name not in texts and name not in arguments):
        try:
            OmegaConf.update(config, name, values[name])
            OmegaConf.select(config, name, throw_on_missing=True)
        except (OmegaConfBaseException, ValueError) as error:
            raise ForgerError(f"{name}={values[name]} doesn't fit: {str(error).splitlines()[0]}.") from error
    try:
        settings: Any = OmegaConf.to_object(config)
    except OmegaConfBaseException as error:
        raise ForgerError(f"{error.full_key} doesn't fit: {str(error).splitlines()[0]}.") from error
    # These are set last, so that "${" in a path or in a file is no interpolation.
    for name, value in told.items():
        own = value_of(settings, name)
        setattr(*_locate(settings, name), value | own if isinstance(own, dict) else value)
    for name, value in arguments.items():
        settings.world.arguments[name.removeprefix(ARGUMENTS)] = value
    for name, value in texts.items():
        setattr(*_locate(settings, name), _as_text(name, value, known[name]))
    for name, spec in known.items():
        require_valid(name, value_of(settings, name), spec.metadata)
    return settings


def value_of(settings: Any, name: str) -> Any:
    return getattr(*_locate(settings, name))


def _sort_keys(schema: type, keys: Mapping[str, Any]) -> tuple[dict[str, str], dict[str, Any]]:
    """Choices of config groups, and values by dotted name."""
    known = keys_of(schema)
    sections = {name.rpartition(".")[0] for name in known} - {""}
    chosen, values = {}, {}
    pending = [(str(name), _plain(value)) for name, value in keys.items()]
    for name, value in pending:
        if (name in sections or (name in known and f"{name}." == ARGUMENTS)) and isinstance(value, Mapping):
            pending += [(f"{name}.{inner}", part) for inner, part in value.items()]
        elif name == "workers" and name in sections and isinstance(value, int):
            values["workers.count"] = value
        elif name == "control" and name in sections:
            values["control.mode"] = value
        elif name in sections and name in GROUPS:
            chosen[name] = str(value).lower()
        elif name in known or ((parent := name.rpartition(".")[0]) in known and known[parent].default_factory is dict):
            values[name] = value
        else:
            longer = [key for key in known if key.endswith(f".{name}")]
            if longer:
                raise ForgerError(f"unknown key {name!r}. Did you mean {' or '.join(map(repr, longer))}?")
            top_level = {key.split(".")[0] for key in known}
            raise unknown("key", name, known if "." in name or name in sections else top_level)
    return chosen, values


def _choice_in(group: str, choices: Mapping[str, str], values: Mapping[str, Any]) -> str | None:
    """What a recipe takes for a group. A run's config.yaml spells each one out, and some have no name to go by."""
    spelt_out = {key for key in keys_of(RunSettings) if key.startswith(f"{group}.")} <= values.keys()
    return choices.get(group) or values.get(f"{group}.name") or (None if spelt_out else _DEFAULT_CHOICES[group])


def _plain(value: Any) -> Any:
    """Paths as text, tuples as lists and NumPy's numbers as Python's, which is how config.yaml can hold them."""
    if isinstance(value, Mapping):
        return {key: _plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_plain, value)]
    return os.fspath(value) if isinstance(value, os.PathLike) else getattr(value, "tolist", lambda: value)()


def _read_recipe(name: str | os.PathLike[str]) -> dict[str, Any]:
    path = user_path(name)
    if not path.is_file():
        if str(name) not in choices_of("recipe"):
            raise unknown("recipe", str(name), choices_of("recipe"))
        path = packaged("recipes") / f"{name}.yaml"
    recipe = read_document(path)
    if not isinstance(recipe, dict):
        raise ForgerError(f"{path} is no recipe. Write it as 'key: value' lines, with the keys of 'forger run --help'.")
    return recipe


def _locate(settings: Any, name: str) -> tuple[Any, str]:
    section, _, key = name.rpartition(".")
    return getattr(settings, section) if section else settings, key


def _as_text(name: str, value: Any, spec: Field[Any]) -> str | None:
    if value is None and (spec.default is None or spec.metadata.get("optional")):
        return None
    if isinstance(value, int | float | date):
        raise ForgerError(f"{name}: {value} was read as a number or a date. Put it in quotes.")
    if not isinstance(value, str) or not str(value):
        raise ForgerError(f"{name} needs a value: {spec.metadata['about']}.")
    return os.path.expanduser(value) if spec.metadata.get("path") else str(value)  # noqa: PTH111
