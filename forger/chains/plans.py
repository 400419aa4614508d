"""What is left to do of a chain, from an inventory."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache

from forger.chains.chain import Chain, items_of
from forger.chains.repair import repair
from forger.chains.rules import Rules
from forger.chains.simulate import Player


class Planner:
    """Plans are shared by all planners of the same chain and rules, since episodes meet the same inventories."""

    def __init__(self, chain: Chain, rules: Rules) -> None:
        self.chain, self.rules = chain, rules
        self._items, self._text = [*rules.items, *items_of(chain)], repr((chain, rules))

    def plan(self, passed: int, held: Counter[str], stations: Collection[str]) -> tuple[int, Chain]:
        """How many steps are passed now, and the steps to play.

        Passed steps count as 0, where the repair raises them if their item runs short. That is all there is to going
        back.
        """
        counts = tuple((item, count) for item in self._items if (count := held.get(item)))
        return _plan(self, passed, counts, frozenset(stations))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Planner) and self._text == other._text

    def __hash__(self) -> int:
        return hash(self._text)


@lru_cache(maxsize=20_000)
def _plan(
    planner: Planner, passed: int, counts: tuple[tuple[str, int], ...], stations: frozenset[str]
) -> tuple[int, Chain]:
    chain, rules, held = planner.chain, planner.rules, Counter(dict(counts))
    goal = chain[-1].item
    # What serves only to get a tool, once that tool or a better one is held.
    outdated = rules.prerequisites(goal) - rules.prerequisites(goal, held)
    steps = [replace(step, count=0) if step.item in outdated else step for step in chain]
    while passed < len(steps) and held[steps[passed].item] >= steps[passed].count:
        passed += 1
    if passed == len(steps) or (held[goal] >= chain[-1].count and goal not in items_of(chain[:-1])):
        return len(steps), ()
    steps[:passed] = [replace(step, count=0) for step in steps[:passed]]
    plan, _ = repair(steps, rules, held, stations)
    # Finish what can be made on the spot before going back for what a later step lacks.
    on_the_spot = steps[passed].item in rules.make and Player(rules, held, stations).can_play(steps[passed])
    return passed, (steps[passed], *plan) if on_the_spot else plan
