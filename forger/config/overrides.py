"""Read `key=value` arguments by Hydra's grammar, and paths as they are typed."""

import itertools
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from forger.config.compose import ARGUMENTS
from forger.config.keys import keys_of
from forger.config.spellings import THOUSANDS
from forger.errors import ForgerError
from forger.io.files import user_path

_WORD = re.compile(r"""(?:^|,)(?:'([^']*)'(?=,|$)|"([^"]*)"(?=,|$)|([^,]*))""")


def parse_overrides(schema: type, arguments: Sequence[str], sweep: bool = False) -> Iterator[dict[str, Any]]:
    """The keys of each job that `key=value` arguments ask for. Without `sweep` there is one job."""
    known = keys_of(schema)
    options: dict[str, list[Any]] = {}
    for argument in arguments:
        name, equals, text = argument.partition("=")
        name = name.lstrip("+")
        if not equals:
            raise ForgerError(f"{argument!r} is not a key=value pair. See --help for the keys.")
        is_list = re.fullmatch(r"\[[^][]+\]", text) and not os.path.lexists(text)
        if name in known and is_list and (known[name].type == list[str] or known[name].key.many):
            options[name] = [_words(re.sub(r"\s*,\s*", ",", text[1:-1].strip()))]  # to Hydra, 1.10 is 1.1
        elif name in known and known[name].type in (int, int | None) and THOUSANDS.fullmatch(text) and not sweep:
            options[name] = [text]
        elif name in known and known[name].key.text:
            # Hydra's grammar would reject a path with a space, an accent or a bracket.
            options[name] = _texts(text, sweep)
        else:
            options[name] = _values(name, text, sweep)
        if len(options[name]) != 1 and not (sweep and options[name]):
            fix = f"Write a list as {name}=[{text}], or add --multirun." if options[name] else "Give at least one."
            raise ForgerError(f"{argument} gives {'several' if options[name] else 'no'} values. {fix}")
    for values in itertools.product(*options.values()):
        yield dict(zip(options, values, strict=True))


def _values(name: str, text: str, sweep: bool) -> list[Any]:
    """An argument of a user's world may be a path too."""
    try:
        parse = OverridesParser.create().parse_override
        override = parse(f"key={text}")
        # As Hydra's own sweepers do: each value goes back to text, and is read as an override by itself.
        each = override.sweep_string_iterator() if override.is_sweep_override() else [text]
        values = [parse(f"key={one}").value() for one in each]
    except HydraException as error:
        if name.startswith(ARGUMENTS):
            return _texts(text, sweep)
        raise ForgerError(f"Can't read '{name}={text}': {str(error).splitlines()[0]}. See --help.") from error
    cut_at_commas = len(values) > 1 and not sweep and any(isinstance(value, str) for value in values)
    return [text] if name.startswith(ARGUMENTS) and cut_at_commas else values


def _texts(text: str, sweep: bool) -> list[str | None]:
    """Commas part a sweep's values, and quotes are taken off, unless there is a file of just that name."""
    if os.path.lexists(user_path(text)) and text != "null":
        return [text]
    words = _words(text)
    if len(words) > 1 and not sweep:
        return [text]
    return [None if word == "null" and "null" in text.split(",") else word for word in words]


def _words(text: str) -> list[str]:
    return ["".join(groups) for groups in _WORD.findall(text)]
