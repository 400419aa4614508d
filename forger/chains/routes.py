"""Choose a chain that someone really played. A route is the order of a recording's visits to items, without amounts."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from statistics import mean, pstdev
from typing import NamedTuple

from forger.chains.chain import Chain

Route = tuple[str, ...]
# The lower quartile: three in four demonstrations held at least this, and a hoarder doesn't set the amount.
AMOUNT_QUANTILE = 0.25
_MOST_COMPARED = 100


class Played(NamedTuple):
    """What a recording gained, what it held at its `start`, and its score. A partial one may have been `joined`."""

    sequence: Chain
    start: Mapping[str, int] = {}
    score: float = 0.0
    joined: bool = False


def route_of(sequence: Chain) -> Route:
    return tuple(step.item for step in sequence)


def completed(recordings: Sequence[Played]) -> list[Played]:
    """Each one that starts with more than others do gets, as its opening, the steps in which another gains that."""
    gained = {step.item for one in recordings for step in one.sequence}
    least = {item: min(one.start.get(item, 0) for one in recordings) for item in gained}
    leads = [{item: n for item, n in one.start.items() if n > least.get(item, n)} for one in recordings]
    whole = {number: one for number, one in enumerate(recordings) if not leads[number]}
    openers = list(whole.values())
    while openers:  # one that has just been completed may open another
        joined = {n: _opened(one, leads[n], openers) for n, one in enumerate(recordings) if n not in whole}
        whole |= {number: one for number, one in joined.items() if one}
        openers = list(filter(None, joined.values()))
    return [whole.get(number, one) for number, one in enumerate(recordings)]


def best_played(recordings: Sequence[Played], by_score: bool) -> Chain:
    """The most typical route, of all or `by_score` of those that score most. Its amounts are a modest player's."""
    by_route = defaultdict(list)
    for one in recordings:
        if one.sequence:
            by_route[route_of(one.sequence)].append(one)
    openings = {
        route[:end] for route, own in by_route.items() if any(p.joined for p in own) for end in range(len(route))
    }
    scores = {route: [one.score for one in own] for route, own in by_route.items() if route not in openings}
    if by_score:  # a route's own spread counts for it, or one lucky game would beat a route that many took
        best = max(map(mean, scores.values()))
        scores = {route: own for route, own in scores.items() if max(own) + pstdev(own) >= best}
    route = _most_typical({route: len(own) for route, own in scores.items()})
    by_amounts = sorted((one.sequence for one in by_route[route]), key=lambda steps: sum(step.count for step in steps))
    return by_amounts[int(AMOUNT_QUANTILE * (len(by_amounts) - 1))]


def steps_followed(chain: Chain, sequence: Chain) -> int:
    """How many of the chain's steps it takes in order, whatever else it does between them."""
    passed = 0
    for step in sequence:
        passed += passed < len(chain) and step.item == chain[passed].item and step.count >= chain[passed].count
    return passed


def _steps_to(levels: Mapping[str, int], sequence: Chain) -> int:
    """Until it has held all of `levels`. 0 if it never has."""
    left = set(levels)
    for number, step in enumerate(sequence, 1):
        if step.item in left and step.count >= levels[step.item]:
            left.remove(step.item)
            if not left:
                return number
    return 0


def _opened(partial: Played, lead: Mapping[str, int], others: Sequence[Played]) -> Played | None:
    """With the shortest opening of `others` that gains its `lead`. A visit that the cut split is one again."""
    openings = [(end, other) for other in others if (end := _steps_to(lead, other.sequence))]
    if not openings:
        return None
    end, other = min(openings, key=lambda opening: opening[0])
    is_split = route_of(partial.sequence[:1]) == (other.sequence[end - 1].item,)
    score = partial.score + other.score * (end == len(other.sequence))
    return Played((*other.sequence[: end - is_split], *partial.sequence), other.start, score, joined=True)


def _most_typical(takers: Mapping[Route, int]) -> Route:
    """The one that is most like all others in its visits, and then in their order. A tie goes to the longer."""
    common = sorted(takers, key=takers.__getitem__, reverse=True)[:_MOST_COMPARED]

    def likeness(route: Route, in_order: bool) -> float:
        pairs = ((takers[other], SequenceMatcher(None, route, other, autojunk=False)) for other in common)
        return round(sum(times * (pair.ratio() if in_order else pair.quick_ratio()) for times, pair in pairs), 9)

    by_visits = {route: likeness(route, in_order=False) for route in common}
    finalists = [route for route in common if by_visits[route] == max(by_visits.values())]
    return max(finalists, key=lambda route: (likeness(route, in_order=True), len(route)))
