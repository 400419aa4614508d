"""Find a user's function or class by its name in the config."""

import contextlib
import importlib
import importlib.util
import sys
import traceback
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from forger.errors import ForgerError, unknown
from forger.io.files import user_path


def names_code(value: object) -> bool:
    return isinstance(value, str) and ":" in value


def files_named_in(*sections: Any) -> list[str]:
    """The Python files that some settings name, which a worker on another machine needs too."""
    places = (value.rpartition(":")[0] for section in sections for value in vars(section).values() if names_code(value))
    return sorted({place for place in places if place.endswith(".py") and user_path(place).is_file()})


def require_trust(settings: Mapping[str, object]) -> None:
    """`settings` came from a file, which must not be able to run code by naming it."""
    if named := [f"{key}={value}" for key, value in settings.items() if names_code(value)]:
        raise ForgerError(
            f"The weights or the store name code to run: {', '.join(named)}. If you trust them, add trust=true."
        )


def require_file(key: str, name: str | None) -> None:
    if (where := (name or "").rpartition(":")[0]).endswith(".py") and not user_path(where).is_file():
        raise ForgerError(f"{key}={name}: there is no file {where}. Give its path from the current folder.")


def resolve(key: str, name: str | None) -> Any:
    """`name` is `path/to/file.py:thing` or `package.module:thing`, and `key` is the setting that holds it."""
    where, _, thing = (name or "").rpartition(":")
    if not where:
        raise ForgerError(f"Write {key} as FILE.py:NAME or MODULE:NAME, not as {name}.")
    require_file(key, name)
    with blaming(key, name):
        try:
            module = _run_file(user_path(where).resolve()) if where.endswith(".py") else importlib.import_module(where)
        except ImportError as error:
            raise ForgerError(f"{error}. Install it, or name a file as FILE.py:NAME") from error
    if not hasattr(module, thing):
        raise unknown("name", thing, (known for known in vars(module) if not known.startswith("_")), f"{key}={name}")
    return getattr(module, thing)


@contextlib.contextmanager
def blaming(key: str, name: str | None, kind: type[ForgerError] = ForgerError) -> Iterator[None]:
    """An error in the user's code, which the block runs, is told by its key and its line."""
    try:
        yield
    except Exception as error:
        frames, stem = traceback.extract_tb(error.__traceback__), Path(str(name).rpartition(":")[0]).name
        theirs = [frame for frame in frames if Path(frame.filename).name in (stem, f"{stem.rpartition('.')[2]}.py")]
        place = f" in {theirs[-1].filename}, line {theirs[-1].lineno}" if theirs else ""
        cause = str(error).rstrip(".") if isinstance(error, ForgerError) else f"{error!r:.300}"
        raise kind(f"{key}={name} failed{place}: {cause}. Mend it, and give the same command.") from error


@cache
def _run_file(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"forger_user_{path.stem}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
