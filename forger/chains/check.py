"""Say whether a chain can be played as written, and if not, where it fails and how to mend it."""

from dataclasses import dataclass

from forger.chains.chain import EQUIP, PLACE, Chain, Command, items_of
from forger.chains.repair import repair, step_to_raise
from forger.chains.rules import Rules
from forger.chains.simulate import Player, Rehearsal, rehearse
from forger.errors import ForgerError


@dataclass(frozen=True)
class Verdict:
    """`step` is the number of the first subtask that fails, from 1, or None when all of them work."""

    step: int | None
    message: str
    warnings: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return self.step is None


def check_chain(chain: Chain, rules: Rules) -> Verdict:
    if not rules.known:
        unknowable = "Without rules, there is no knowing what an item takes, or if the order and the amounts work."
        return Verdict(
            None, f"The chain is well formed, and ends on {chain[-1]}.", (f"{unknowable} See world.rules=.",)
        )
    # The game burns by inventory slot, which a chain can't foresee, so each fuel gets a turn at being first.
    trials = {
        fuel: rehearse(chain, Player(rules, burn_first=fuel), as_written=rules.issues_commands)
        for fuel in (None, *rules.fuel)
    }
    best = max(trials.values(), key=lambda trial: len(trial.played))
    if best.obstacle:
        message = f"{_failed_step(chain, best)} fails: {_explain(chain, best, rules)}"
        return Verdict(len(best.played) + 1, message + _as_repaired(chain, rules))
    warnings = tuple(
        f"If smelting burns {fuel} first, {_failed_step(chain, trial).lower()} fails: {_explain(chain, trial, rules)}"
        for fuel, trial in trials.items()
        if fuel and trial.obstacle and trial.obstacle.item == fuel
    )
    gathered = sum(
        max(step.count - before[step.item], 0)
        for step, before in zip(chain, best.before, strict=True)
        if step.item in rules.gather
    )
    return Verdict(
        None, f"The chain reaches {chain[-1]} in {len(chain)} steps and gathers {gathered} blocks.", warnings
    )


def require_playable(chain: Chain, rules: Rules, mode: str) -> None:
    """Adaptive control mends a chain as it plays, if that takes no sub-agent that the chain doesn't name."""
    if not chain or (verdict := check_chain(chain, rules)).ok:
        return
    added = set(items_of(repair(chain, rules)[0])).difference(items_of(chain)) if mode == "adaptive" else None
    if added is None or any(item in rules.gather or not rules.issues_commands for item in added):
        raise ForgerError(f"The chain can't be played as written. {verdict.message}")


def _as_repaired(chain: Chain, rules: Rules) -> str:
    try:
        steps = " ".join(map(str, repair(chain, rules)[0]))
    except ForgerError:
        return ""
    return f"\nRepaired, as adaptive control would play it, the chain is: {steps}"


def _failed_step(chain: Chain, trial: Rehearsal) -> str:
    return f"Step {len(trial.played) + 1} ({chain[len(trial.played)]})"


def _explain(chain: Chain, trial: Rehearsal, rules: Rules) -> str:
    obstacle, earlier = trial.obstacle, chain[: len(trial.played)]
    assert obstacle is not None
    item, command = obstacle.item, obstacle.command
    if obstacle.kind == "capacity":
        return f"at most {obstacle.amount} {item} can be held. Fix: lower the count."
    if obstacle.kind == "spent":
        return f"'{command}' uses up {item} as it is gathered. Fix: move that command to a later step."
    if command is None:
        source = step_to_raise(earlier, item, rules)
        fix = f"add a step for {item} before it"
        if source is not None:
            count = trial.before[source + 1][item] + obstacle.amount
            if count <= rules.most_held:
                fix = f"raise step {source + 1} to {item}:{count}"
        return f"it needs {obstacle.amount} more {item}. Fix: {fix}."
    if command.verb == EQUIP:
        return f"{item} can't be mined without {command.target} in hand. Fix: add the command '{command}'."
    if command.verb != PLACE:
        return f"no command makes {item}, and sub-agents can't pick one up. Fix: add the command '{command}'."
    station = command.target
    placed = any(Command(PLACE, station) in step.commands for step in earlier)
    cause = f"the {station} was left behind while gathering" if placed else f"no {station} has been placed"
    supply = "" if trial.before[-1][station] else f"make a new {station} just before it, and "
    return f"{cause}. Fix: {supply}add the command '{command}'."
