"""Make a chain playable by raising amounts and adding steps. Extraction and the controller both use it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from forger.chains.chain import Chain, Subtask
from forger.chains.rules import Rules
from forger.chains.simulate import Player, Rehearsal, rehearse
from forger.errors import ForgerError

_MOST_FIXES = 1000


@dataclass(frozen=True)
class Fix:
    """`item` was added as a step, or had its amount raised, because the step of `wanted_by` ran short."""

    item: str
    wanted_by: str
    added: bool


def repair(
    chain: Sequence[Subtask],
    rules: Rules,
    held: Mapping[str, int] | None = None,
    stations: Iterable[str] = (),
    any_fuel: bool = False,
) -> tuple[Chain, list[Fix]]:
    """The steps still to play from this inventory, with the commands they take, and the fixes made.

    A step with a count of 0 marks where its item is fetched should it run short. With `any_fuel` the result
    works whichever fuel the game burns first.
    """
    steps = list(chain)
    fixes: list[Fix] = []
    first_burnt = [None, *rules.fuel] if any_fuel else [None]
    while len(fixes) < _MOST_FIXES:
        rehearsals = [rehearse(steps, Player(rules, held, stations, fuel)) for fuel in first_burnt]
        failed = next((rehearsal for rehearsal in rehearsals if rehearsal.obstacle), None)
        if failed is None:
            played = zip(rehearsals[0].played, rehearsals[0].before, strict=True)
            return tuple(step for step, before in played if before[step.item] < step.count), fixes
        fixes.append(_supply(steps, failed, rules))
    raise ForgerError(f"No amount of {fixes[-1].item} is enough for {fixes[-1].wanted_by}. Check the rules.")


def step_to_raise(earlier: Sequence[Subtask], item: str, rules: Rules) -> int | None:
    """The index of the step that should bring more of `item`, or None if that takes a new step."""
    if item in rules.make and item in rules.place:
        return None  # stations are made one at a time: a spare one could be placed twice, or burnt
    return next((i for i in reversed(range(len(earlier))) if earlier[i].item == item), None)


def _supply(steps: list[Subtask], failed: Rehearsal, rules: Rules) -> Fix:
    """Change `steps` so that they bring more of what the failed step lacked."""
    index, lack = len(failed.played), failed.obstacle
    assert lack is not None
    wanted_by = steps[index].item
    if lack.kind != "short":
        raise ForgerError(f"{steps[index]} is more than the {rules.most_held} that can be held. Lower it.")
    levels = [held[lack.item] for held in failed.before]
    source, position = step_to_raise(steps[:index], lack.item, rules), index
    if source is not None:
        if levels[source + 1] < rules.most_held:
            count = min(levels[source + 1] + lack.amount, rules.most_held)
            steps[source] = replace(steps[source], count=count)
            return Fix(lack.item, wanted_by, added=False)
        # Full already: top up as soon as there is room and no station would be left behind.
        trips = (i for i in range(source + 1, index) if steps[i].item in rules.gather)
        position = next((i for i in trips if levels[i] < rules.most_held), index)
    steps.insert(position, Subtask(lack.item, min(levels[position] + lack.amount, rules.most_held)))
    return Fix(lack.item, wanted_by, added=True)
