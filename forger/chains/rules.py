"""A world's rules as data: what gathering, making and placing each need and give."""

import hashlib
import json
from collections.abc import Collection, Mapping
from dataclasses import MISSING, asdict, dataclass, field, fields
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from forger.chains.chain import EQUIP, PLACE, Command
from forger.config.presets import preset_names, read_preset
from forger.config.sections import WorldSettings
from forger.errors import ForgerError, unknown
from forger.io.documents import read_document
from forger.io.files import packaged, require_version

VERSION, MAX_ITEMS, MAX_AMOUNT = 1, 200, 999_999
T = TypeVar("T")


@dataclass(frozen=True)
class Source:
    """An item that is found in the world. Any one of `tools` will do; the cheapest comes first."""

    tools: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Recipe:
    """One command turns `uses` into `gives` of the item, beside the stations in `near`."""

    verb: str
    uses: dict[str, int]
    gives: int = 1
    near: list[str] = field(default_factory=list)
    heat: int = 0


@dataclass(frozen=True)
class Need:
    """A level, such as drink, that interrupts the chain when it falls to `at`, and is refilled to `until`."""

    at: int
    until: int


@dataclass(frozen=True)
class Rules:
    goal: str
    gather: dict[str, Source]
    make: dict[str, Recipe] = field(default_factory=dict)
    place: dict[str, dict[str, int]] = field(default_factory=dict)
    fuel: dict[str, int] = field(default_factory=dict)
    needs: dict[str, Need] = field(default_factory=dict)
    targets: dict[str, list[str]] = field(default_factory=dict)
    most_held: int = 10_000
    commands: str = "learned"

    @property
    def known(self) -> bool:
        """False for `NO_RULES`, under which any name is an item and nothing is known of what it takes."""
        return bool(self.gather or self.make)

    @property
    def issues_commands(self) -> bool:
        """Whether the controller adds commands to movement. Otherwise they are a sub-agent's own actions."""
        return self.commands == "issued"

    @cached_property
    def items(self) -> list[str]:
        return [*self.gather, *self.make]

    @cached_property
    def verbs(self) -> dict[str, list[str]]:
        """Every verb with the targets it takes."""
        verbs = {PLACE: list(self.place)}
        for item, recipe in self.make.items():
            verbs.setdefault(recipe.verb, []).append(item)
        return verbs | self.targets

    @property
    def tools_need_equipping(self) -> bool:
        return EQUIP in self.targets

    def command_for(self, item: str) -> Command:
        return Command(self.make[item].verb, item)

    def inputs(self, item: str, held: Collection[str] = ()) -> list[str]:
        """What must be held just before `item` can be had: its ingredients, stations, fuel or tool.

        A tool is left out where one that will do is `held`.
        """
        if item in self.gather:
            tools = self.gather[item].tools
            return [] if any(tool in held for tool in tools) else tools[:1]
        recipe = self.make[item]
        stations = [part for station in recipe.near for part in self.place[station]]
        return [*recipe.uses, *stations, *(list(self.fuel)[:1] if recipe.heat else [])]

    def prerequisites(self, item: str, held: Collection[str] = ()) -> set[str]:
        """Everything that `item` takes, directly or not."""
        found: set[str] = set()
        frontier = [item]
        while frontier:
            new = set(self.inputs(frontier.pop(), held)) - found
            found |= new
            frontier.extend(new)
        return found

    def fingerprint(self) -> str:
        return hashlib.sha256(json.dumps(self.to_data()).encode()).hexdigest()[:12]

    def to_data(self) -> dict[str, Any]:
        return {"version": VERSION, **asdict(self)}


NO_RULES = Rules(goal="", gather={})


def shipped_rules() -> dict[str, Path]:
    return {path.stem: path for path in sorted((packaged("chain_files") / "rules").glob("*.yaml"))}


def rules_of(world: WorldSettings, spellings: Collection[str] = ()) -> Rules:
    """A game's own rules say nothing of its rewards."""
    return NO_RULES if world.counts_rewards and not world.rules else load_rules(world.name, world.rules, spellings)


def load_rules(world: str, path: str | None = None, spellings: Collection[str] = ()) -> Rules:
    """The rules in the file at `path`, or else those that ship for `world`, if any do.

    Whatever their letter case in that file, names come out as in `spellings`, or as the shipped rules have them.
    """
    lent = read_preset("world", world).like if world in preset_names("world") else None
    shipped = shipped_rules().get(lent or world)
    own = rules_from_data(read_document(shipped), str(shipped)) if shipped else NO_RULES
    if not path:
        return own
    known = [*own.items, *own.place, *own.needs, *own.verbs, *(name for row in own.targets.values() for name in row)]
    return rules_from_data(_respelt(read_document(Path(path)), [*known, *spellings]), path)


def _respelt(data: Any, names: Collection[str]) -> Any:
    """Names that differ only in letter case become one: that of `names`, or else the one that `data` declares."""
    if not isinstance(data, dict):
        return data
    keys = [spec.name for kind in (Rules, Source, Recipe, Need) for spec in fields(kind)]
    declared = [name for part in ("gather", "make", "place") if isinstance(data.get(part), dict) for name in data[part]]
    spellings = {str(name).casefold(): name for name in [*declared, *keys, "version", "learned", "issued", *names]}
    exact = set(names)

    def walk(value: Any) -> Any:
        if isinstance(value, dict):
            return {walk(key): walk(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [*map(walk, value)]
        if isinstance(value, str) and value not in exact:
            return spellings.setdefault(value.strip().casefold(), value.strip())
        return value

    return walk(data)


def rules_from_data(data: Any, where: str) -> Rules:
    if not isinstance(data, dict):
        raise ForgerError(f"{where}: rules must be a mapping with version, goal and gather.")
    data = dict(data)
    require_version(data.pop("version", None), VERSION, where)
    try:
        for section, kind in (("gather", Source), ("make", Recipe), ("needs", Need)):
            rows = data.get(section) or {}
            data[section] = {name: _build(kind, row or {}, f"{where}, {name}") for name, row in rows.items()}
        rules = _build(Rules, data, where)
        _validate(rules, where)
    except (AttributeError, TypeError) as error:
        raise ForgerError(f"{where}: a section has the wrong shape ({error}). See docs/formats.md.") from error
    return rules


def _build(kind: type[T], row: Mapping[str, Any], where: str) -> T:
    known = {spec.name: spec for spec in fields(kind)}  # type: ignore[arg-type]
    for key in row.keys() - known:
        raise unknown("key", key, known, where)
    for name, spec in known.items():
        if name not in row and spec.default is MISSING and spec.default_factory is MISSING:
            raise ForgerError(f"{where}: the key {name!r} is missing.")
    return kind(**row)


def _validate(rules: Rules, where: str) -> None:
    if not isinstance(rules.goal, str):
        raise ForgerError(f"{where}: give the name of an item as the goal.")
    if rules.commands not in ("learned", "issued"):
        raise unknown("value of commands", rules.commands, ["learned", "issued"], where)
    names = [*rules.items, *rules.place, *rules.needs, *rules.verbs, *chain.from_iterable(rules.verbs.values())]
    for name in names:
        if not isinstance(name, str) or not name or (":" in name and name in rules.verbs):
            raise ForgerError(
                f"{where}: {name!r:.80} is no name. Write text, in quotes if need be; a verb has no colon."
            )
    if len(rules.items) > MAX_ITEMS:
        raise ForgerError(f"{where} has {len(rules.items):,} items. The limit is {MAX_ITEMS}.")
    for name in set(rules.gather).intersection(rules.make):
        raise ForgerError(f"{where}: {name} is under both gather and make. Keep the way that the chain should take.")
    lists = [*(source.tools for source in rules.gather.values()), *(recipe.near for recipe in rules.make.values())]
    for value in (*lists, *rules.targets.values()):
        if not isinstance(value, list):
            raise ForgerError(f"{where}: write {value!r:.80} as a list, in square brackets.")
    counted = [*(recipe.uses for recipe in rules.make.values()), *rules.place.values(), rules.fuel]
    tools = [source.tools for source in rules.gather.values()]
    for used in (*counted, *tools, [rules.goal] if rules != NO_RULES else []):
        for name in set(used).difference(rules.items):
            raise unknown("item", name, rules.items, where)
    amounts = [rules.most_held, *(n for recipe in rules.make.values() for n in (recipe.gives, recipe.heat or 1))]
    for amount in (*amounts, *(amount for row in counted for amount in row.values())):
        if not isinstance(amount, int) or not 1 <= amount <= MAX_AMOUNT:
            raise ForgerError(f"{where}: amounts are whole numbers from 1 to {MAX_AMOUNT}, not {amount!r:.80}.")
    for item, recipe in rules.make.items():
        for station in set(recipe.near).difference(rules.place):
            raise unknown("station", station, rules.place, f"{where}, {item}")
        if not (recipe.uses and all(rules.place[station] for station in recipe.near)):
            raise ForgerError(f"{where}: {item} and its stations must use something up. List a free item under gather.")
        if recipe.verb in (PLACE, EQUIP):
            raise ForgerError(f"{where}: the verb {recipe.verb!r} makes nothing. Give {item} another, such as 'make'.")
        if recipe.heat and not rules.fuel:
            raise ForgerError(f"{where}: {item} needs heat, so list what burns under 'fuel'.")
    for name, need in rules.needs.items():
        if not (isinstance(need.at, int) and isinstance(need.until, int) and need.at < need.until):
            raise ForgerError(f"{where}: the need {name!r} must have whole numbers, with 'at' below 'until'.")
    try:
        TopologicalSorter({item: rules.inputs(item) for item in rules.items}).prepare()
    except CycleError as error:
        raise ForgerError(f"{where}: these items need each other: {' -> '.join(error.args[1])}.") from error
