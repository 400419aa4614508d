"""How a setting is declared. All that the product knows about one is in its `Key`."""

import dataclasses
from collections.abc import Callable, Collection, Mapping
from dataclasses import MISSING, dataclass, field
from types import GenericAlias
from typing import Any, NamedTuple

from forger.errors import ForgerError, unknown
from forger.io import migrate

# Where a setting is stored. Some are stored only with the weights of a user's own world.
WEIGHTS, OWN_WEIGHTS, PREPROCESSING, STORE = "weights", "weights of an own world", "preprocessing", "store"


class Need(NamedTuple):
    """What a key needs in order to take effect, and a test of a `commands.settings.effects.Job` for it."""

    what: str
    holds: Callable[[Any], object]


@dataclass(frozen=True)
class Key:
    """The declaration of a setting, or of a section of them.

    Attributes:
        about: the help text.
        low, high, choices: the values that are allowed.
        text, path: it is taken as typed, and as a path. An `optional` one may be null although its default isn't.
        many: a list of such texts will do too.
        code: it may name code to run. From a store or weights, such a name is followed only with `trust`.
        stored: the files that keep it. A command that reads one of them inherits it.
        compared: a run resumes only if it is unchanged.
        needs: if one doesn't hold, the key is refused.
        by_world: a world's file may set its default.
        over_learner: in forging it takes the place of the `learner` key of the same name.
        preset: a section that is a config group has the name of its default preset here.
        presets: that group's presets beside those in `conf/`.
    """

    about: str = ""
    low: float | None = None
    high: float | None = None
    choices: Collection[str] = ()
    text: bool = False
    path: bool = False
    optional: bool = False
    many: bool = False
    code: bool = False
    stored: Collection[str] = ()
    compared: bool = True
    needs: Collection[Need] = ()
    by_world: bool = True
    over_learner: bool = False
    preset: str | None = None
    presets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def checked(self, name: str, value: Any) -> Any:
        """`value`, if it is allowed."""
        if value is None:
            return None
        if self.choices and isinstance(value, list):
            return [self.checked(name, one) for one in value]
        if self.choices and value not in self.choices:
            raise unknown(f"value of {name}", value, self.choices)
        if self.low is not None and not self.low <= value <= (self.high or 10**15):
            upper = f" to {self.high}" if self.high else " up"
            raise ForgerError(f"{name}={value} is out of range. Give a number from {self.low}{upper}.")
        return value


class Setting(NamedTuple):
    """A key as a command has it, with what its section declares for all its keys."""

    type: Any
    default: Any
    key: Key


def key(default: Any, about: str = "", **declared: Any) -> Any:
    """A dataclass's field. For a list, a dict or a section, `default` is the class."""
    metadata = {"key": Key(about, **declared)}
    if isinstance(default, type):
        return field(default_factory=default, metadata=metadata)
    return field(default=default, metadata=metadata)


def path(default: str | None, about: str, **declared: Any) -> Any:
    return key(default, about, text=True, path=True, **declared)


def code(about: str, **declared: Any) -> Any:
    return key(None, about, text=True, code=True, **declared)


def sections_of(schema: Any) -> dict[str, Key]:
    return {
        spec.name: spec.metadata["key"] for spec in dataclasses.fields(schema) if dataclasses.is_dataclass(spec.type)
    }


def keys_of(schema: Any) -> dict[str, Setting]:
    """Every setting by its dotted name."""
    found: dict[str, Setting] = {}
    for spec in dataclasses.fields(schema):
        own = spec.metadata["key"]
        if not dataclasses.is_dataclass(spec.type):
            found[spec.name] = Setting(
                spec.type, spec.default if spec.default_factory is MISSING else spec.default_factory(), own
            )
            continue
        for name, inner in keys_of(spec.type).items():
            both: dict[str, Any] = {
                "compared": own.compared and inner.key.compared,
                "needs": (*own.needs, *inner.key.needs),
            }
            found[f"{spec.name}.{name}"] = inner._replace(key=dataclasses.replace(inner.key, **both))
    return found


def value_of(settings: Any, name: str) -> Any:
    return getattr(*_locate(settings, name))


def set_value(settings: Any, name: str, value: Any) -> None:
    setattr(*_locate(settings, name), value)


def values_where(settings: Any, test: Callable[[Key], object]) -> dict[str, Any]:
    """By dotted name, the values of the settings whose declaration passes `test`."""
    return {name: value_of(settings, name) for name, setting in keys_of(type(settings)).items() if test(setting.key)}


def stored_in(section: Any, *places: str) -> dict[str, Any]:
    return values_where(section, lambda key: set(places).intersection(key.stored))


def flattened(schema: Any, config: Any) -> dict[str, Any]:
    """The values of a stored config by dotted name, as they are given today."""
    flat: dict[str, Any] = {}
    for name, value in config.items() if isinstance(config, dict) else ():
        is_section = name in sections_of(schema) and isinstance(value, dict)
        flat |= {f"{name}.{inner}": part for inner, part in value.items()} if is_section else {name: value}
    return flat and migrate.settings(flat)


def from_file(schema: Any, values: Mapping[str, Any]) -> Any:
    """A section of settings that was stored, held to the rules that a typed one is."""
    section = schema(**values)
    for name, setting in keys_of(schema).items():
        value = getattr(section, name)
        kind: Any = setting.type.__origin__ if isinstance(setting.type, GenericAlias) else setting.type
        if not isinstance(value, int | float if kind is float else kind):
            raise TypeError(f"{name} is a {type(value).__name__}")
        setting.key.checked(name, value)
    return section


def _locate(settings: Any, name: str) -> tuple[Any, str]:
    section, _, inner = name.rpartition(".")
    return getattr(settings, section) if section else settings, inner
