"""From many noisy recordings to one chain: what they agree on, proved by the rules, or else a route they played."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from forger.chains.chain import Chain, Subtask, items_of
from forger.chains.forms import MAX_STEPS
from forger.chains.goals import read_goal, visit_for
from forger.chains.repair import Fix, repair
from forger.chains.routes import AMOUNT_QUANTILE, Played, best_played, completed, steps_followed
from forger.chains.rules import Rules
from forger.chains.simulate import Player, rehearse
from forger.errors import ForgerError


@dataclass(frozen=True)
class Extraction:
    """The chain, the share of all demonstrations that support each step, and what the rules changed.

    `followed` has, for each demonstration, how many of the steps it takes in order.
    """

    chain: Chain
    support: tuple[float, ...]
    changes: tuple[str, ...]
    followed: tuple[int, ...]


def extract_chain(recordings: Sequence[Played], rules: Rules, goal: str) -> Extraction:
    recordings = completed(recordings)
    sequences = [one.sequence for one in recordings]
    chain, changes = _proved(sequences, rules, goal) if rules.known else _as_played(recordings, goal)
    followed = tuple(steps_followed(chain, sequence) for sequence in sequences)
    in_order = tuple(fmean(steps > step for steps in followed) for step in range(len(chain)))
    return Extraction(chain, _support(chain, sequences) if rules.known else in_order, tuple(changes), followed)


def _proved(sequences: Sequence[Chain], rules: Rules, goal: str) -> tuple[Chain, list[str]]:
    needed = rules.prerequisites(goal) | {goal}
    examples = _furthest(sequences, goal, needed)
    mined = mine(examples)
    changes = []
    if goal not in items_of(examples[0]):
        changes.append(f"No demonstration reached {goal}. Used the {len(examples)} that came closest.")
    if unneeded := [step.item for step in mined if step.item not in needed]:
        changes.append(f"Dropped {', '.join(unneeded)}: not needed for {goal}.")
    if repeated := [item for item in items_of(mined) if item in needed and _mostly_repeated(item, examples)]:
        changes.append(f"Dropped repeats of {', '.join(repeated)}: one trip is enough, and nothing is picked back up.")
    kept = {step.item: step for step in mined if step.item in needed}
    # A spare station could be placed twice.
    kept |= {item: replace(kept[item], count=1) for item in rules.place if item in kept and item in rules.make}
    ordered = _in_working_order(kept, goal, rules)
    chain, fixes = repair(ordered, rules, any_fuel=True)
    chain = _in_whole_batches(chain, rules)
    return chain, changes + _describe(kept, chain, fixes)


def _as_played(recordings: Sequence[Played], goal: str) -> tuple[Chain, list[str]]:
    if not (gained := {step.item for one in recordings for step in one.sequence}):
        raise ForgerError("No demonstration gains an item. Check world.inventory=, or add some that do.")
    if goal:
        item, count = read_goal(goal, gained)
        recordings = [one._replace(sequence=_up_to(item, count, one.sequence)) for one in recordings]
        if not any(one.sequence for one in recordings):
            raise ForgerError(f"No demonstration holds {count} {item}. Lower the count of goal=.")
    chain = best_played(recordings, by_score=not goal)
    changes = ["There are no rules, so the chain stands as it was played."]
    changes += [f"The route has {len(chain):,} steps, and is cut at {MAX_STEPS:,}."] * (len(chain) > MAX_STEPS)
    return chain[:MAX_STEPS], changes


def _up_to(item: str, count: int | None, sequence: Chain) -> Chain:
    """Nothing, if it never gets there."""
    visit = visit_for(item, count, sequence)
    if visit is None or sequence[visit].count < (count or 1):
        return ()
    return (*sequence[:visit], replace(sequence[visit], count=count or sequence[visit].count))


def mine(examples: Sequence[Chain]) -> Chain:
    """The items that at least half of the examples gain, in the order that most of them first do."""
    firsts = [{step.item: step for step in reversed(example)} for example in examples]
    orders = [items_of(example) for example in examples]
    seen = Counter(item for order in orders for item in order)
    agreed = sorted(item for item, times in seen.items() if 2 * times >= len(examples))
    precedes = Counter((a, b) for order in orders for i, a in enumerate(order) for b in order[i + 1 :])

    def lateness(item: str) -> tuple[int, int]:
        margins = [precedes[other, item] - precedes[item, other] for other in agreed]
        return sum(margin > 0 for margin in margins), sum(margins)

    def consensus(item: str) -> Subtask:
        steps = [first[item] for first in firsts if item in first]
        given = Counter(command for step in steps for command in dict.fromkeys(step.commands))
        count = np.quantile([step.count for step in steps], AMOUNT_QUANTILE, method="lower")
        return Subtask(item, int(count), tuple(c for c, times in given.items() if 2 * times >= len(steps)))

    return tuple(consensus(item) for item in sorted(agreed, key=lateness))


def _furthest(sequences: Sequence[Chain], goal: str, needed: set[str]) -> list[Chain]:
    """The sequences that reach the goal, cut there, or else those with most of what it needs."""
    reached = [
        sequence[: [step.item for step in sequence].index(goal) + 1]
        for sequence in sequences
        if goal in items_of(sequence)
    ]
    if reached:
        return reached
    progress = [len(needed.intersection(items_of(sequence))) for sequence in sequences]
    most = max(progress, default=0)
    if not most:
        raise ForgerError(f"No demonstration gains {goal} or anything it needs. Check goal= and world=, or add more.")
    return [sequence for sequence, score in zip(sequences, progress, strict=True) if score == most]


def _mostly_repeated(item: str, examples: Sequence[Chain]) -> bool:
    return 2 * sum(sum(step.item == item for step in example) > 1 for example in examples) >= len(examples)


def _in_working_order(kept: dict[str, Subtask], goal: str, rules: Rules) -> list[Subtask]:
    """The mined order, with each item's inputs moved ahead of it, and those never seen filled in."""
    ordered: dict[str, Subtask] = {}

    def add(item: str) -> None:
        if item not in ordered:
            for needed in rules.inputs(item):
                add(needed)
            ordered[item] = kept.get(item, Subtask(item, 1))

    for item in (*(item for item in kept if item != goal), goal):
        add(item)
    return list(ordered.values())


def _in_whole_batches(chain: Chain, rules: Rules) -> Chain:
    """Each count as the level that its step really ends on."""
    player = Player(rules)
    levels = [*rehearse(chain, player).before[1:], player.held]
    return tuple(replace(step, count=held[step.item]) for step, held in zip(chain, levels, strict=True))


def _describe(kept: dict[str, Subtask], chain: Chain, fixes: list[Fix]) -> list[str]:
    changes = []
    if [item for item in items_of(chain) if item in kept] != list(kept):
        changes.append("Reordered the steps so that each item comes after what it needs.")
    for index, step in enumerate(chain):
        is_repeat = step.item in items_of(chain[:index])
        mined = None if is_repeat else kept.get(step.item)
        if mined is None:
            user = next((later.item for later in chain[index + 1 :] if Fix(step.item, later.item, True) in fixes), None)
            reason = f"the earlier one is used up or left behind before {user}" if is_repeat else "the goal needs it"
            changes.append(f"Added step {index + 1}, {step}: {reason}.")
            continue
        if step.count > mined.count:
            users = dict.fromkeys(fix.wanted_by for fix in fixes if fix.item == step.item)
            changes.append(f"Raised {step.item} from {mined.count} to {step.count}: needed for {', '.join(users)}.")
        for verb, commands, reason in (
            ("Added", [c for c in step.commands if c not in mined.commands], "the rules call for it"),
            ("Dropped", [c for c in mined.commands if c not in step.commands], "it does nothing there"),
        ):
            changes += [f"{verb} '{command}' at step {index + 1}, {step}: {reason}." for command in commands]
    return changes


def _support(chain: Chain, sequences: Sequence[Chain]) -> tuple[float, ...]:
    """The share of sequences that gain each step's item at least as often as the chain has by then."""
    runs = [Counter(step.item for step in sequence) for sequence in sequences]
    so_far: Counter[str] = Counter()
    shares = []
    for step in chain:
        so_far[step.item] += 1
        shares.append(sum(run[step.item] >= so_far[step.item] for run in runs) / len(runs))
    return tuple(shares)
