"""A world's rules as data: what gathering, making and placing each need and give."""

from collections.abc import Collection, Mapping
from dataclasses import MISSING, asdict, dataclass, field, fields
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, TypeVar

from forger.chains.chain import EQUIP, PLACE, Command
from forger.errors import ForgerError, unknown
from forger.files import packaged, read_document, require_version

VERSION = 1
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

    def to_data(self) -> dict[str, Any]:
        return {"version": VERSION, **asdict(self)}


NO_RULES = Rules(goal="", gather={})


def shipped_rules() -> dict[str, Path]:
    return {path.stem: path for path in sorted((packaged("chain_files") / "rules").glob("*.yaml"))}


def load_rules(world: str, path: str | None = None) -> Rules:
    """The rules in the file at `path`, or else those that ship for `world`, if any do."""
    file = Path(path) if path else shipped_rules().get(world)
    if file is None:
        return NO_RULES
    return rules_from_data(read_document(file), str(file))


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
    if rules.commands not in ("learned", "issued"):
        raise unknown("value of commands", rules.commands, ["learned", "issued"], where)
    counted = [*(recipe.uses for recipe in rules.make.values()), *rules.place.values(), rules.fuel]
    tools = [source.tools for source in rules.gather.values()]
    for names in (*counted, *tools, [rules.goal] if rules != NO_RULES else []):
        for name in set(names).difference(rules.items):
            raise unknown("item", name, rules.items, where)
    amounts = [rules.most_held, *(recipe.gives for recipe in rules.make.values())]
    for amount in (*amounts, *(amount for row in counted for amount in row.values())):
        if not isinstance(amount, int) or amount < 1:
            raise ForgerError(f"{where}: amounts are whole numbers from 1, not {amount!r}.")
    for item, recipe in rules.make.items():
        for station in set(recipe.near).difference(rules.place):
            raise unknown("station", station, rules.place, f"{where}, {item}")
        if recipe.heat and not rules.fuel:
            raise ForgerError(f"{where}: {item} needs heat, so list what burns under 'fuel'.")
    for name, need in rules.needs.items():
        if need.at >= need.until:
            raise ForgerError(f"{where}: the need {name!r} must have 'at' below 'until'.")
    try:
        TopologicalSorter({item: rules.inputs(item) for item in rules.items}).prepare()
    except CycleError as error:
        raise ForgerError(f"{where}: these items need each other: {' -> '.join(error.args[1])}.") from error
