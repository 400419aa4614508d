"""Compose a command's typed settings with Hydra, from the defaults, the config groups, a recipe and the user's keys."""

import dataclasses
import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import Field
from typing import Any

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from forger.documents import read_document
from forger.errors import ForgerError, unknown
from forger.files import packaged, user_path
from forger.plugins import require_trust
from forger.settings import require_valid

_DEFAULT_CHOICES = {
    "world": "crafter",
    "network": "tiles",
    "learner": "default",
    "online": "default",
    "logger": "none",
    "workers": "local",
}
_ARGUMENTS = "world.arguments."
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


def parse_overrides(schema: type, arguments: Sequence[str], sweep: bool = False) -> Iterator[dict[str, Any]]:
    """The keys of each job that `key=value` arguments ask for. Without `sweep` there is one job."""
    known = keys_of(schema)
    options: dict[str, list[Any]] = {}
    for argument in arguments:
        name, equals, text = argument.partition("=")
        name = name.lstrip("+")
        if not equals:
            raise ForgerError(f"{argument!r} is not a key=value pair. See --help for the keys.")
        if name in known and known[name].metadata.get("text"):
            # Hydra's grammar would reject a path with a space, an accent or a bracket.
            options[name] = _words(text, sweep)
            continue
        try:
            override = OverridesParser.create().parse_override(f"key={text}")
            options[name] = list(override.sweep_iterator()) if override.is_sweep_override() else [override.value()]
        except HydraException as error:
            if name.startswith(_ARGUMENTS):
                options[name] = [text]
                continue
            raise ForgerError(f"Can't read {argument!r}: {str(error).splitlines()[0]}. See --help.") from error
        if name.startswith(_ARGUMENTS) and not sweep and _is_text(text, options[name]):
            options[name] = [text]
        if len(options[name]) > 1 and not sweep:
            raise ForgerError(f"{argument} gives several values. Write a list as {name}=[{text}], or add --multirun.")
    for values in itertools.product(*options.values()):
        yield dict(zip(options, values, strict=True))


def _words(text: str, sweep: bool) -> list[str | None]:
    """Commas part a sweep's values, and quotes are taken off, unless there is a file of just that name."""
    if os.path.lexists(user_path(text)) and text != "null":
        return [text]
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" and text.count(text[0]) == 2:
        return [text[1:-1]]
    return [None if word == "null" else word for word in (text.split(",") if sweep else [text])]


def _is_text(text: str, parsed: list[Any]) -> bool:
    """Whether an argument of a user's world is a path that Hydra has cut at its commas."""
    return len(parsed) > 1 and any(isinstance(part, str) for part in parsed) and not text.startswith(("'", '"'))


def compose(schema: Any, keys: Mapping[str, Any], inherited: Mapping[str, Any] | None = None) -> Any:
    """The settings for `keys`, which are dotted or nested. `inherited` sections stand in for the defaults."""
    known, inherited = keys_of(schema), inherited or {}
    chosen, values = _sort_keys(schema, keys)
    recipe = _read_recipe(values.get("recipe") or schema.recipe) if "recipe" in known else {}
    recipe_choices, recipe_values = _sort_keys(schema, recipe)
    # Choosing a group on the command line also sets aside the recipe's changes to it.
    replaced = {
        group for group, choice in chosen.items() if choice != recipe_choices.get(group, _DEFAULT_CHOICES[group])
    }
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
    with hydra.initialize_config_module("forger.conf", version_base="1.3"):
        config = hydra.compose("forger_job")
    OmegaConf.set_struct(config, False)  # keys were checked above, and item_updates takes any

    texts = {name: value for name, value in values.items() if name in known and known[name].metadata.get("text")}
    arguments = {
        name: value for name, value in values.items() if name.startswith(_ARGUMENTS) and isinstance(value, str)
    }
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
        settings.world.arguments[name.removeprefix(_ARGUMENTS)] = value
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
    pending = [(str(name), value) for name, value in keys.items()]
    for name, value in pending:
        if name in sections and isinstance(value, Mapping):
            pending += [(f"{name}.{inner}", part) for inner, part in value.items()]
        elif name == "workers" and name in sections and isinstance(value, int):
            values["workers.count"] = value
        elif name == "control" and name in sections:
            values["control.mode"] = value
        elif name in sections and name in GROUPS:
            chosen[name] = str(value)
        elif name in known or ((parent := name.rpartition(".")[0]) in known and known[parent].default_factory is dict):
            values[name] = value
        else:
            longer = [key for key in known if key.endswith(f".{name}")]
            if longer:
                raise ForgerError(f"unknown key {name!r}. Did you mean {' or '.join(map(repr, longer))}?")
            top_level = {key.split(".")[0] for key in known}
            raise unknown("key", name, known if "." in name or name in sections else top_level)
    return chosen, values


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
    if not isinstance(value, str | os.PathLike) or not str(value):
        raise ForgerError(f"{name} needs a value: {spec.metadata['about']}.")
    return os.path.expanduser(value) if spec.metadata.get("path") else str(value)  # noqa: PTH111
