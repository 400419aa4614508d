"""Compose a command's typed settings. Later wins: defaults, presets, what its inputs store, a recipe, the keys."""

import os
from collections.abc import Mapping
from datetime import date
from typing import Any, NamedTuple, get_origin

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from forger.config.keys import Setting, keys_of, sections_of, set_value, value_of
from forger.config.presets import is_ready_made, is_runs_config, preset_names, read_preset, read_recipe
from forger.config.sections import REWARDS
from forger.config.spellings import as_meant
from forger.errors import ForgerError, unknown
from forger.io import migrate
from forger.io.plugins import names_code

ARGUMENTS = "world.arguments."
_PLAIN_RECIPE = "general"


class Composed(NamedTuple):
    """`presets` has each group's choice. `given` are the keys and groups of the user, in a recipe of theirs or not.

    `deliberate` has only those of a recipe that change something, and none of a run's config.yaml, which has them all.
    `set_` also has those of a ready-made recipe.
    """

    settings: Any
    presets: Mapping[str, str]
    given: set[str]
    deliberate: set[str]
    set_: set[str]
    inherited_code: dict[str, str]


def groups_of(schema: Any) -> dict[str, list[str]]:
    """Each config group's presets."""
    sections = sections_of(schema).items()
    return {name: sorted({*preset_names(name), *section.presets}) for name, section in sections if section.preset}


def compose(
    schema: Any, keys: Mapping[str, Any], inherited: Mapping[str, Any] | None = None, bare: bool = False
) -> Composed:
    """The settings for `keys`, which are dotted or nested. `inherited` sections stand in for the defaults.

    `bare` leaves the recipe out.
    """
    known, inherited = keys_of(schema), inherited or {}
    chosen, values = _sort_keys(schema, keys)
    stored, recipe_name = inherited.get("world", {}), None
    if "recipe" in known and not bare:
        worlds_own = _worlds_own(_world_of(schema, chosen, values, stored), values, stored)
        recipe_name = values.get("recipe") or worlds_own.get("recipe", _PLAIN_RECIPE)
    written = read_recipe(recipe_name) if recipe_name else {}
    written = migrate.recipe(written) if is_runs_config(written) else written
    recipe_chosen, recipe = _sort_keys(schema, written)
    for groups, own in [(chosen, values), *[(recipe_chosen, recipe)] * (not is_runs_config(written))]:
        if "online.loss" in own:  # an objective comes with the settings that suit it
            groups.setdefault("online", own["online.loss"])
    # Choosing a group on the command line also sets aside the recipe's changes to it.
    replaced = {group for group, name in chosen.items() if _differs(schema, group, name, recipe_chosen, recipe)}
    recipe = {name: value for name, value in recipe.items() if name.split(".")[0] not in replaced}
    direct, chosen, values = {*chosen, *values}, recipe_chosen | chosen, recipe | values

    presets = {group: str(sections_of(schema)[group].preset) for group in groups_of(schema)}
    defaults: dict[str, Any] = {}
    if "world" in presets:
        world = _world_of(schema, chosen, values, stored)
        inherited = inherited if stored.get("name", world) == world else {}
        defaults = _worlds_own(world, values, inherited.get("world", {}))
        # The world's own choice of network is for its own frames and inventory.
        if values.get("world.encoder") or values.get("world.inventory", stored.get("inventory")) == REWARDS:
            defaults.pop("network", None)
        presets = {group: defaults.get(group, name) for group, name in presets.items()} | {"world": world}
    of_world, usual_presets = dict(defaults), dict(presets)
    presets |= chosen
    for group, name in presets.items():  # a dotted key is for a later section
        of_preset = {
            key if "." in key else f"{group}.{key}": value for key, value in _preset(schema, group, name).items()
        }
        # A world's file refines the presets that it takes itself, and yields to any other.
        defaults |= of_preset | {
            key: of_world[key] for key in of_preset if key in of_world and name == usual_presets[group]
        }
    defaults |= {"recipe": recipe_name} if recipe_name else {}
    told = {
        f"{name}.{key}": value
        for name, section in inherited.items()
        for key, value in section.items()
        if f"{name}.{key}" in known and f"{name}.{key}" not in values and (name == "world" or name not in chosen)
    }
    named = {name: value for name, value in told.items() if known[name].key.code and names_code(value)}

    defaults = {name: value for name, value in defaults.items() if name in known and known[name].key.by_world}
    in_file = {*recipe_chosen, *recipe} if recipe_name and not is_ready_made(recipe_name) else set()
    usual = {name: setting.default for name, setting in known.items()} | defaults
    changing = {name for name in in_file if name not in recipe or (recipe[name] or None) != (usual.get(name) or None)}
    changing = set() if is_runs_config(written) else changing
    return Composed(
        _typed(schema, defaults | values, told), presets, direct | in_file, direct | changing, set(values), named
    )


def _world_of(schema: Any, chosen: Mapping[str, str], values: Mapping[str, Any], stored: Mapping[str, Any]) -> str:
    return chosen.get("world") or values.get("world.name") or stored.get("name", sections_of(schema)["world"].preset)


def _worlds_own(world: str, values: Mapping[str, Any], stored: Mapping[str, Any]) -> dict[str, Any]:
    return dict(read_preset("world", world, str(values.get("world.id", stored.get("id")))).other_sections)


def _preset(schema: Any, group: str, name: str) -> Mapping[str, Any]:
    if name not in groups_of(schema)[group]:
        raise unknown(group, name, groups_of(schema)[group])
    return sections_of(schema)[group].presets.get(name) or read_preset(group, name).values


def _typed(schema: Any, values: Mapping[str, Any], told: Mapping[str, Any]) -> Any:
    known, config = keys_of(schema), OmegaConf.structured(schema)
    OmegaConf.set_struct(config, False)  # the keys have been checked, and a dict takes any
    texts = {name: value for name, value in values.items() if name in known and known[name].key.text}
    arguments = {name: value for name, value in values.items() if name.startswith(ARGUMENTS)}
    names = {name: value for name, value in values.items() if _lists_names(known.get(name), value)}
    for name in (name for name in values if name not in texts | arguments | names):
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
    for name, value in texts.items():
        set_value(settings, name, _as_text(name, value, known[name]))
    for name, value in names.items():
        set_value(settings, name, value)
    for name, value in told.items():
        own = value_of(settings, name)
        set_value(settings, name, value | own if isinstance(own, dict) else value)
    for name, value in arguments.items():
        settings.world.arguments[name.removeprefix(ARGUMENTS)] = value
    for name, setting in known.items():
        set_value(settings, name, setting.key.checked(name, value_of(settings, name)))
    return settings


def _lists_names(setting: Setting | None, value: Any) -> bool:
    is_list = setting is not None and setting.type == list[str] and isinstance(value, list)
    return is_list and all(isinstance(name, str) for name in value)


def _sort_keys(schema: Any, keys: Mapping[str, Any]) -> tuple[dict[str, str], dict[str, Any]]:
    """Choices of config groups, and values by dotted name."""
    known, sections = keys_of(schema), sections_of(schema)
    chosen, values = {}, {}
    pending = [(str(name), _plain(value)) for name, value in keys.items()]
    for name, value in pending:
        parent = name.rpartition(".")[0]
        if (name in sections or (name in known and f"{name}." == ARGUMENTS)) and isinstance(value, Mapping):
            pending += [(f"{name}.{inner}", part) for inner, part in value.items()]
        elif name == "workers" and name in sections and str(value).isdecimal():
            values["workers.count"] = int(value)
        elif name == "control" and name in sections:
            values["control.mode"] = as_meant(value, known["control.mode"])
        elif name in sections and sections[name].preset:
            chosen[name] = str(value).strip().lower()
        elif name in known or (parent in known and get_origin(known[parent].type) is dict):
            values[name] = as_meant(value, known[name]) if name in known else value
        elif longer := [key for key in known if key.endswith(f".{name}")]:
            raise ForgerError(f"unknown key {name!r}. Did you mean {' or '.join(map(repr, longer))}?")
        else:
            top_level = {key.split(".")[0] for key in known}
            raise unknown("key", name, known if "." in name or name in sections else top_level)
    return chosen, values


def _differs(schema: Any, group: str, name: str, chosen: Mapping[str, str], values: Mapping[str, Any]) -> bool:
    """Whether a recipe takes another preset for a group. A run's config.yaml spells each out, and some have no name."""
    own = [key in values for key in keys_of(schema) if key.startswith(f"{group}.")]
    sections, theirs = sections_of(schema), chosen.get(group) or values.get(f"{group}.name")
    if not theirs and sum(own) < 0.75 * len(own):  # an older run's lacks the newer keys
        theirs = read_preset("world", str(sections["world"].preset)).other_sections.get(group, sections[group].preset)
    return name != theirs and (not theirs or _preset(schema, group, name) != _preset(schema, group, theirs))


def _plain(value: Any) -> Any:
    """Paths as text, tuples as lists and NumPy's numbers as Python's, which is how config.yaml can hold them."""
    if isinstance(value, Mapping):
        return {key: _plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_plain, value)]
    return os.fspath(value) if isinstance(value, os.PathLike) else getattr(value, "tolist", lambda: value)()


def _as_text(name: str, value: Any, setting: Setting) -> Any:
    if setting.key.many and isinstance(value, list) and value and all(isinstance(one, str) for one in value):
        return [_as_text(name, one, setting) for one in value]
    if value is None and (setting.default is None or setting.key.optional):
        return None
    if isinstance(value, int | float | date):
        raise ForgerError(f"{name}: {value} was read as a number or a date. Put it in quotes.")
    if not isinstance(value, str) or not str(value):
        raise ForgerError(f"{name} needs a value: {setting.key.about}.")
    return os.path.expanduser(value) if setting.key.path else str(value)  # noqa: PTH111
