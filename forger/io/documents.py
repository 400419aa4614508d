"""Read the YAML and JSON files that users write: chains, sequences, rules and recipes."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from forger.errors import ForgerError

MAX_BYTES, MAX_VALUES, MAX_DEPTH = 16 * 2**20, 500_000, 32
_SURROGATES = re.compile(r"\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}", re.IGNORECASE)


class _Loader(yaml.CSafeLoader):
    pass


class _Dumper(yaml.SafeDumper):
    pass


for _kind in (_Loader, _Dumper):  # 1e-3 is a number to JSON and to Hydra, and text to YAML 1.1
    _kind.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?\d+\.?\d*[eE][-+]?\d+$"), "-+0123456789")


def to_yaml(data: Any) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True)


def read_document(path: Path) -> Any:
    """A YAML or JSON file as plain data, whatever its extension."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise ForgerError(f"{path} is over {MAX_BYTES >> 20} MiB. Check that it is the right file.")
        text = _SURROGATES.sub(lambda pair: json.loads(f'"{pair[0]}"'), text)  # JSON's escape for an emoji is no YAML
        _survey(text, path)
        return yaml.load(text, _Loader)
    except OSError as error:
        raise ForgerError(f"Can't read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise ForgerError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (yaml.YAMLError, AttributeError, LookupError, TypeError, ValueError) as error:  # all but one from !!tags
        reason = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise ForgerError(f"{path} is not valid JSON or YAML: {reason:.300}") from error


@dataclass
class _Open:
    """A list, or a mapping with its `keys`, that has begun after `values_before` values."""

    anchor: str | None
    values_before: int
    keys: set[str] | None = field(default=None)
    children: int = 0
    depth: int = 1


def _survey(text: str, path: Path) -> None:
    """Refuse, before anything is built, what is too big once aliases are spelt out, and a key that hides another."""
    anchors: dict[str | None, tuple[int, int]] = {}
    stack, values = [_Open(None, 0)], 0
    for event in yaml.parse(text, yaml.CSafeLoader):
        depth = 0
        if isinstance(event, yaml.CollectionEndEvent):
            done = stack.pop()
            anchors[done.anchor], depth = (values - done.values_before, done.depth), done.depth
        elif isinstance(event, yaml.NodeEvent):
            parent, size = stack[-1], 1
            if isinstance(event, yaml.ScalarEvent):
                anchors[event.anchor] = 1, 0
                if parent.keys is not None and parent.children % 2 == 0:
                    if event.value in parent.keys and event.value != "<<":
                        line = event.start_mark.line + 1  # type: ignore[union-attr]
                        raise ForgerError(f"{path}, line {line}: the key {event.value!r:.80} is there twice. Keep one.")
                    parent.keys.add(event.value)
            elif isinstance(event, yaml.AliasEvent):
                size, depth = anchors.get(event.anchor, (1, 0))
            else:
                anchors[event.anchor] = 1, MAX_DEPTH  # an alias inside its own anchor has no end
                stack.append(_Open(event.anchor, values, set() if isinstance(event, yaml.MappingStartEvent) else None))
            parent.children, values = parent.children + 1, values + size
        stack[-1].depth = max(stack[-1].depth, depth + 1)
        if values > MAX_VALUES or len(stack) - 1 + depth > MAX_DEPTH:
            raise ForgerError(
                f"{path} has over {MAX_VALUES:,} values or {MAX_DEPTH} levels of nesting. "
                "Check that it is the right file."
            )
