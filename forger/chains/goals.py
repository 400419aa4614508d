"""Plan a chain to any goal, from the rules and the chain that an agent was trained on."""

import contextlib
from collections.abc import Collection
from dataclasses import replace

from forger.chains.chain import PLACE, Chain, Command, Subtask, items_of
from forger.chains.forms import count_of, known_name
from forger.chains.repair import repair
from forger.chains.rules import Rules
from forger.errors import ForgerError


def goal_names(chain: Chain, rules: Rules, skills: Collection[str]) -> list[str]:
    """All that can be asked for, whether or not the skills for it are held."""
    return list(dict.fromkeys([*rules.items, *rules.place] if rules.known else [*items_of(chain), *skills]))


def read_goal(text: str, names: Collection[str]) -> tuple[str, int | None]:
    """ITEM or ITEM:COUNT. A name may have colons of its own."""
    name, colon, count = text.rpartition(":")
    with contextlib.suppress(ForgerError):
        return known_name("item", text, names, "goal"), None
    return known_name("item", name if colon else text, names, "goal"), count_of(count, f"goal={text}")


def visit_for(item: str, count: int | None, chain: Chain) -> int | None:
    """The place of the step that a goal means: the item's last visit, or the last with the least level that will do."""
    visits = [number for number, step in enumerate(chain) if step.item == item]
    enough = [number for number in reversed(visits) if count and chain[number].count >= count]
    return min(enough, key=lambda number: chain[number].count, default=max(visits, default=None))


def is_placed(step: Subtask, rules: Rules) -> bool:
    """Whether its item is put into the world, and so never shows in an inventory."""
    return step.item in rules.place and step.item not in rules.items


def chain_to(item: str, count: int | None, known: Chain, rules: Rules) -> Chain:
    """The steps of `known` that the goal takes, with what the rules add.

    They keep their amounts, so that each skill takes over in the states that it was trained in. With no rules,
    whatever comes before the goal may be needed.
    """
    goal, first = Subtask(item, count or 1), next((n for n, step in enumerate(known) if step.item == item), None)
    if not rules.known:
        visit = visit_for(item, count, known) or 0
        return (*known[:visit], goal if count or visit == (first or 0) else known[visit])
    if is_placed(goal, rules):
        return (*supplies_for(goal.item, known, rules), replace(goal, commands=(Command(PLACE, goal.item),)))
    needed = rules.prerequisites(goal.item)
    return repair([*(step for step in known[:first] if step.item in needed), goal], rules, any_fuel=True)[0]


def supplies_for(placed: str, known: Chain, rules: Rules) -> Chain:
    """A chain that ends with what it takes to place one."""
    parts = [Subtask(item, count) for item, count in rules.place[placed].items()]
    needed = {before for part in parts for before in rules.prerequisites(part.item)} - rules.place[placed].keys()
    return repair([*(step for step in known if step.item in needed), *parts], rules, any_fuel=True)[0]
