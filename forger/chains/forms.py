"""A chain's forms on disk: the original ForgER's token list and its YAML subtasks."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from forger.chains.chain import Chain, Command, Subtask
from forger.chains.rules import Rules, load_rules, shipped_rules
from forger.errors import ForgerError, unknown
from forger.io.documents import read_document
from forger.io.files import PathLike, packaged, user_path
from forger.io.outputs import write_outputs

MAX_STEPS = 1000
_SUBTASK_KEYS = ("item_name", "item_count", "actions", "start_idx", "end_idx")


def find_chain(name: PathLike) -> Path:
    """A chain file, or the ready-made chain of that name."""
    path = user_path(name)
    if path.exists():
        return path
    shipped = {file.stem: file for file in packaged("chain_files").iterdir() if file.suffix in (".json", ".yaml")}
    if str(name) in shipped:
        return shipped[str(name)]
    raise ForgerError(f"There is no chain file {path}. Ready-made chains: {', '.join(sorted(shipped))}.")


def world_named_in(listing: Path, default: str) -> str:
    """The world whose items a chain or sequence file names most."""
    try:
        with find_chain(listing).open(errors="replace") as file:
            words = set(re.findall(r"(?<![a-z_]:)\b\w+", file.read(100_000).lower()))  # mod:stone is no stone
    except (ForgerError, OSError):
        return default  # reading the file says what is wrong with it
    every = {world: load_rules(world) for world in shipped_rules()}
    named = {world: len(words & {*rules.items, *rules.place, *rules.needs}) for world, rules in every.items()}
    return max(named, key=named.__getitem__) if any(named.values()) else default


def read_chain(name: PathLike, rules: Rules, spellings: Collection[str] = ()) -> Chain:
    """Where there are no rules to spell an item, `spellings` may."""
    path = find_chain(name)
    chain = chain_from_data(read_document(path), rules, str(path))
    known = {} if rules.known else {spelling.casefold(): spelling for spelling in spellings}
    return tuple(
        step if step.item in spellings else replace(step, item=known.get(step.item.casefold(), step.item))
        for step in chain
    )


def chain_from_data(data: Any, rules: Rules, where: str) -> Chain:
    if isinstance(data, dict) and "pipeline" in data:
        data = _pipeline_subtasks(data["pipeline"], where)
    elif isinstance(data, dict):
        data = data.get("subtasks")
    if not isinstance(data, list) or not data:
        raise ForgerError(f'{where} holds no chain. Give a list like ["log:2", "craft:0:planks", "planks:8"].')
    if isinstance(data[0], dict):
        chain = tuple(_subtask(row, rules, f"{where}, subtask {n}") for n, row in enumerate(data, 1))
    else:
        chain, trailing = parse_tokens(data, rules, where)
        if trailing or not chain:
            raise ForgerError(f"{where}: the last command has no item:count after it. Add one, or remove it.")
    if len(chain) > MAX_STEPS:
        raise ForgerError(f"{where} has {len(chain)} subtasks. The limit is {MAX_STEPS}.")
    return chain


def parse_tokens(tokens: Iterable[Any], rules: Rules, where: str) -> tuple[Chain, list[Command]]:
    """The subtasks, and any commands that follow the last of them."""
    steps: list[Subtask] = []
    commands: list[Command] = []
    for number, token in enumerate(tokens, 1):
        here = f"{where}, token {number}"
        match _fields(token, rules) if isinstance(token, str) else None:
            case [item, count]:
                steps.append(Subtask(item_name(item, rules, here), count_of(count, here), tuple(commands)))
                commands = []
            case [verb, _, target]:
                commands += _commands(verb, target, rules, here)
            case _:
                shown = repr(token) if isinstance(token, str | int | float) else f"a {type(token).__name__}"
                raise ForgerError(f'{here}: {shown} is neither "item:count" nor "verb:number:target".')
    return tuple(steps), commands


def _fields(token: str, rules: Rules) -> list[str]:
    """A name may have colons of its own, as in minecraft:oak_log. With no rules, nothing is a command."""
    name, _, count = token.rpartition(":")
    if name.strip().casefold() in map(str.casefold, rules.items) or (
        name and not rules.known and count.strip().isdecimal()
    ):
        return [name, count]
    return token.split(":", 2)


def to_tokens(chain: Chain, numbered: Rules | None = None) -> list[str]:
    """The token list. Given rules in `numbered`, targets are the integers of the original's 2020 version."""
    uses: Counter[Command] = Counter()
    tokens = []
    for step in chain:
        for command in step.commands:
            target = numbered.verbs[command.verb].index(command.target) + 1 if numbered else command.target
            tokens.append(f"{command.verb}:{uses[command]}:{target}")
            uses[command] += 1
        tokens.append(str(step))
    return tokens


def write_chain(chain: Chain, path: Path, numbered: Rules | None = None) -> None:
    """YAML subtasks for a .yaml or .yml path, and the token list for any other."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        write_outputs({path: f"{json.dumps(to_tokens(chain, numbered), indent=2)}\n".encode()}, "chain")
        return
    rows: list[dict[str, Any]] = [{"item_name": step.item, "item_count": step.count} for step in chain]
    for row, step in zip(rows, chain, strict=True):
        if step.commands:
            row["actions"] = [{"name": verb, "target": target} for verb, target in step.commands]
    write_outputs(
        {path: yaml.safe_dump({"subtasks": rows}, sort_keys=False, default_flow_style=None).encode()}, "chain"
    )


def known_name(kind: str, name: Any, known: Iterable[str], where: str) -> str:
    """`name` as the rules spell it, whatever its letter case."""
    if not isinstance(name, str):
        raise ForgerError(f"{where}: the {kind}'s name is missing, or is not text.")
    if name in (known := list(known)):  # two names may differ in case alone
        return name
    spellings = {spelling.casefold(): spelling for spelling in known}
    if name.strip().casefold() not in spellings:
        raise unknown(kind, name, spellings.values(), where)
    return spellings[name.strip().casefold()]


def goal_of(name: str | None, rules: Rules) -> str:
    """The goal that was asked for, or else the world's own. Empty where there is neither."""
    return item_name(name or rules.goal, rules, "goal")


def item_name(name: Any, rules: Rules, where: str) -> str:
    """With no rules to spell it, a name stands as it is."""
    return known_name("item", name, rules.items if rules.known else [str(name).strip()], where)


def _pipeline_subtasks(tasks: Any, where: str) -> Any:
    rows = tasks if isinstance(tasks, list) else []
    found = [task["subtasks"] for task in rows if isinstance(task, dict) and task.get("subtasks")]
    if not found:
        raise ForgerError(f"{where}: no task of the pipeline has subtasks. Give a hierarchical pipeline.")
    return found[-1]  # earlier tasks pretrain parts of the chain that the last one plays


def _subtask(row: Any, rules: Rules, where: str) -> Subtask:
    if not isinstance(row, dict):
        raise ForgerError(f"{where}: write it as {{item_name: log, item_count: 2}}.")
    for key in row.keys() - _SUBTASK_KEYS:
        raise unknown("key", key, _SUBTASK_KEYS, where)
    actions = row.get("actions") or []
    if not isinstance(actions, list) or any(not isinstance(a, dict) or a.keys() != {"name", "target"} for a in actions):
        raise ForgerError(f"{where}: write actions as [{{name: craft, target: planks}}].")
    commands = [command for a in actions for command in _commands(a["name"], a["target"], rules, where)]
    item = item_name(row.get("item_name"), rules, where)
    return Subtask(item, count_of(row.get("item_count"), where), tuple(commands))


def count_of(value: Any, where: str) -> int:
    text = str(value).strip() if isinstance(value, str | int) else ""
    if not text.isdecimal() or len(text) > 6 or int(text) < 1:
        raise ForgerError(f"{where}: the count must be a whole number from 1 to 999999.")
    return int(text)


def _commands(verb: Any, target: Any, rules: Rules, where: str) -> list[Command]:
    """The command, or nothing where the target is 0 or 'none'."""
    if not rules.known:
        raise ForgerError(f"{where}: a world with no rules has no commands. Take it out, or give world.rules=.")
    verb = known_name("verb", verb, rules.verbs, where)
    targets = ["none", *rules.verbs[verb]]
    numbered = {str(number): name for number, name in enumerate(targets)}
    if isinstance(target, str | int):
        target = numbered.get(str(target).strip(), str(target))
    target = known_name(f"target of {verb}", target, targets, where)
    return [] if target == "none" else [Command(verb, target)]
