"""Cut recordings into option rollouts, by replaying the controller over their inventories."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from forger.agent.controller import controller_for, items_needing_weights
from forger.agent.decision import Decision, is_paused
from forger.chains.chain import FLAT, Chain
from forger.chains.routes import steps_followed
from forger.chains.rules import Rules
from forger.chains.sequences import gains
from forger.config.sections import WorldSettings
from forger.demos.trajectory import Trajectory

_LEAST_AGREEMENT = 0.5


@dataclass(frozen=True)
class Segment:
    """Steps `start` to `end` - 1, which lead to row `end`. The value of one that isn't `terminal` is bootstrapped."""

    item: str
    start: int
    end: int
    terminal: bool

    def shows_a_gain(self, demo: Trajectory) -> bool:
        levels = demo.inventory.get(self.item, np.zeros(0))[self.start : self.end + 1]
        return self.item == FLAT or bool((np.diff(levels) > 0).any())


def cut_segments(demos: Sequence[Trajectory], chain: Chain, rules: Rules, world: WorldSettings) -> list[list[Segment]]:
    """Each step goes to the sub-agent that play would call there.

    That would teach one item's sub-agent another's skill where a recording takes a route of its own, and would teach it
    nothing where its item is only ever gained in passing. Such a recording is cut in hindsight.
    """
    if not chain:
        return [[Segment(FLAT, 0, len(demo), demo.terminal)] for demo in demos]
    cuts, shown = [], set()
    for demo in demos:
        replayed = list(_replayed(demo, chain, rules, world))
        needs = [segment for segment in replayed if segment.item in rules.needs]
        hindsight = _overlaid(demo, [*_in_hindsight(demo, chain, rules, world.counts_rewards), *needs])
        cut = replayed if _same_route(replayed, hindsight, rules) else hindsight
        cuts.append((cut, hindsight, _gained(demo, hindsight)))
        shown |= _gained(demo, cut)
    return [cut if gained <= shown else hindsight for cut, hindsight, gained in cuts]


def decisions(
    demo: Trajectory, chain: Chain, rules: Rules, world: WorldSettings
) -> Iterator[tuple[Decision | None, Counter[str]]]:
    """The controller's on each row until the chain is finished, with what was held."""
    controller = controller_for(chain, rules, world, served=[*items_needing_weights(chain, rules), *rules.needs])
    counts = np.array([*demo.inventory.values()]).reshape(-1, len(demo) + 1).T
    for row, has_changed in enumerate(np.append(True, np.diff(counts, axis=0).any(axis=1)).tolist()):
        if has_changed:
            held = Counter(dict(zip(demo.inventory, counts[row].tolist(), strict=True)))
        yield (decision := controller.decide(held)), held
        if not decision:
            return


def _replayed(demo: Trajectory, chain: Chain, rules: Rules, world: WorldSettings) -> Iterator[Segment]:
    before: Decision | None = None
    start = 0
    for row, (decision, held) in enumerate(decisions(demo, chain, rules, world)):
        is_last = row == len(demo)
        if before and (is_last or not decision or decision.fresh):
            paused = is_paused(before.subtask, held, decision, is_last, is_last and demo.terminal)
            yield Segment(before.subtask.item, start, row, not paused)
            start = row
        before = decision


def _in_hindsight(demo: Trajectory, chain: Chain, rules: Rules, endless: bool) -> Iterator[Segment]:
    """Each step belongs to the next gain that the chain still wants. Where play is `endless`, it wants them all.

    Other gains happen on the way: the stone dug while looking for iron is part of looking for iron.
    """
    wanted: Counter[str] = Counter()
    for step in chain:
        wanted[step.item] += len(demo) if endless else step.count
    start = 0
    for item, run in groupby(gains(demo.inventory, wanted), key=lambda gain: gain[1]):
        steps = [step for step, _ in run]
        if wanted[item] > 0:
            wanted[item] -= int(np.diff(demo.inventory[item])[steps].sum())
            yield Segment(item, start, steps[-1] + 1, terminal=True)
            start = steps[-1] + 1
            if rules.known and item == chain[-1].item and wanted[item] <= 0:
                return  # play past the goal shows nothing that the chain needs, unless any order will do
    # A search that came to nothing still shows how to search.
    unfinished: str | None
    if endless:
        unfinished = chain[min(steps_followed(chain, demo.played(rules).sequence), len(chain) - 1)].item
    else:
        unfinished = next((item for item in wanted if item in demo.inventory and not demo.inventory[item].any()), None)
    if unfinished:
        yield Segment(unfinished, start, len(demo), terminal=False)


def _overlaid(demo: Trajectory, segments: Sequence[Segment]) -> list[Segment]:
    """Later ones interrupt earlier ones, and neighbours of one item become one."""
    owners = np.full(len(demo), -1)
    for number, segment in enumerate(segments):
        owners[segment.start : segment.end] = number
    result, start = [], 0
    for item, run in groupby(owners.tolist(), key=lambda owner: owner >= 0 and segments[owner].item):
        own = list(run)
        end = start + len(own)
        if item is not False:
            last = segments[own[-1]]
            terminal = (demo.terminal and end == len(demo)) or (last.terminal and end == last.end)
            result.append(replace(last, start=start, end=end, terminal=terminal))
        start = end
    return result


def _same_route(replayed: Sequence[Segment], hindsight: Sequence[Segment], rules: Rules) -> bool:
    """With rules the controller plans from any inventory, so most steps will do. With none it knows only the order."""
    if not rules.known:
        return _order(replayed) == _order(hindsight)
    owners = ([one.item for one in cut for _ in range(one.start, one.end)] for cut in (replayed, hindsight))
    agreeing = sum(one == other for one, other in zip(*owners, strict=False))
    return agreeing >= _LEAST_AGREEMENT * max((one.end for one in hindsight), default=0)


def _order(segments: Iterable[Segment]) -> list[str]:
    return [item for item, _ in groupby(segment.item for segment in segments)]


def _gained(demo: Trajectory, segments: Iterable[Segment]) -> set[str]:
    return {segment.item for segment in segments if segment.shows_a_gain(demo)}
