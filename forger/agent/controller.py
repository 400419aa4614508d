"""The meta-controller: which subtask to work on, and which command to give, frame by frame."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple, Self

from forger.agent.weights import Weights
from forger.chains.chain import FLAT, Chain, Command, Subtask, items_of
from forger.chains.plans import Planner
from forger.chains.repair import repair
from forger.chains.rules import Rules
from forger.chains.simulate import Player
from forger.config.sections import WorldSettings
from forger.errors import ForgerError

# The inventory shows a command's effect a frame or more late. Repeating it sooner would waste material.
COMMAND_WAIT = 4
_WANDER_FRAMES = 6
_ENDLESS = Subtask(FLAT, 1)


class Decision(NamedTuple):
    """`fresh` marks the first frame of an attempt. `wander` asks for random moves, after one was given up."""

    subtask: Subtask
    command: Command | None = None
    fresh: bool = False
    wander: bool = False


class StrictController:
    """The original's way: subtasks in order, each for at least one frame, cycling through its commands."""

    def __init__(self, chain: Chain, rules: Rules) -> None:
        self._chain, self._rules = chain, rules
        self._index = self._frames = 0

    def decide(self, held: Counter[str]) -> Decision | None:
        """None once the chain is finished."""
        step = self._chain[min(self._index, len(self._chain) - 1)]
        if self._frames and held[step.item] >= step.count:
            self._index, self._frames = self._index + 1, 0
        if self._index >= len(self._chain):
            return None
        step = self._chain[self._index]
        commands = step.commands if self._rules.issues_commands else ()
        self._frames += 1
        return Decision(step, commands[(self._frames - 1) % len(commands)] if commands else None, self._frames == 1)


class InOrderController:
    """For a world with no rules: on to the next subtask whose level isn't held. With no chain, one endless subtask."""

    def __init__(self, chain: Chain) -> None:
        self._chain, self._index = chain, 0
        self._current: Subtask | None = None

    def decide(self, held: Counter[str]) -> Decision | None:
        """None once the chain is finished."""
        chain = self._chain
        while self._index < len(chain) and held[chain[self._index].item] >= chain[self._index].count:
            self._index += 1
        if chain and self._index == len(chain):
            return None
        before, self._current = self._current, chain[self._index] if chain else _ENDLESS
        return Decision(self._current, fresh=before != self._current)


class AdaptiveController:
    """Works on the earliest subtask that is still needed, planning anew whenever the inventory changes.

    `served` names the needs that have a sub-agent.
    """

    def __init__(self, chain: Chain, rules: Rules, settings: WorldSettings, served: Collection[str] = ()) -> None:
        self._chain, self._rules, self._settings = chain, rules, settings
        self._needs = {name: need for name, need in rules.needs.items() if name in served}
        self._planner, self._passed = Planner(chain, rules), 0
        self._held: Counter[str] = Counter()
        self._stations: set[str] = set()
        self._plan: Chain | None = None
        self._current: Subtask | None = None
        self._set_aside: str | None = None
        self._pressing: set[str] = set()
        self._ignored_until: dict[str, int] = {}
        self._frame = self._last_gain = self._wander_until = self._next_command = 0

    def decide(self, held: Counter[str]) -> Decision | None:
        """None once the chain is finished."""
        self._frame += 1
        self._observe(held)
        stuck = self._current is not None and self._frame - self._last_gain > self._patience(self._current)
        if stuck:
            self._give_up()
        if self._plan is None:
            self._passed, self._plan = self._planner.plan(self._passed, held, self._stations)
        if not self._plan:
            return None
        step = self._choose(self._plan)
        fresh = stuck or self._current is None or step.item != self._current.item
        if fresh:
            self._last_gain = self._next_command = self._frame
            if step.item not in self._rules.make and self._stations:
                self._stations.clear()
                self._plan = None
        self._current = step
        return Decision(step, self._command(step), fresh, self._frame < self._wander_until)

    def __copy__(self) -> Self:
        """A deep copy would take the rules along, which never change."""
        twin = object.__new__(type(self))
        for name, value in vars(self).items():
            setattr(twin, name, value.copy() if isinstance(value, dict | list | set) else value)
        return twin

    def _observe(self, held: Counter[str]) -> None:
        before, self._held = self._held, held
        for name, need in self._needs.items():
            level = held.get(name, need.until)  # a first frame may come with no inventory
            if level <= need.at and self._frame >= self._ignored_until.get(name, 0):
                self._pressing.add(name)
            elif level >= need.until:
                self._pressing.discard(name)
        item = self._current.item if self._current else None
        if item and held[item] > before[item]:
            self._last_gain = self._frame
        elif item in self._rules.make:
            # Nothing shows a station but what it cost.
            for station in self._rules.make[item].near:
                if all(before[part] - held[part] >= cost for part, cost in self._rules.place[station].items()):
                    self._stations.add(station)
        if held.items() != before.items() and any(held[name] != before[name] for name in self._rules.items):
            self._plan, self._next_command = None, self._frame

    def _choose(self, plan: Chain) -> Subtask:
        if plan[0].item in self._rules.gather:
            for name, need in self._needs.items():
                if name in self._pressing:
                    return Subtask(name, need.until)
        if plan[0].item == self._set_aside:
            others = (step for step in plan if step.item != self._set_aside and step.item in self._rules.gather)
            return next((step for step in others if self._player().can_play(step)), plan[0])
        return plan[0]

    def _give_up(self) -> None:
        """Drop a need for a while. Of a subtask, settle for what is held if that is enough, or do another first."""
        assert self._current
        item = self._current.item
        self._wander_until = self._frame + _WANDER_FRAMES
        self._stations.clear()
        self._plan = None
        if item in self._needs:
            self._pressing.discard(item)
            self._ignored_until[item] = self._frame + self._settings.gather_patience
            return
        self._set_aside = item if item in self._rules.gather else None
        if self._passed < len(self._chain) - 1 and self._chain[self._passed].item == item:
            self._passed += 1

    def _command(self, step: Subtask) -> Command | None:
        if not self._rules.issues_commands or step.item in self._needs or self._frame < self._next_command:
            return None
        self._next_command = self._frame + COMMAND_WAIT
        return next(iter(self._player().commands_for(step.item)), None)

    def _patience(self, step: Subtask) -> int:
        return self._settings.make_patience if step.item in self._rules.make else self._settings.gather_patience

    def _player(self) -> Player:
        return Player(self._rules, self._held, self._stations)


def controller_for(
    weights: Weights, mode: str, served: Collection[str]
) -> StrictController | InOrderController | AdaptiveController:
    if weights.chain and mode == "strict":
        return StrictController(weights.chain, weights.rules)
    if weights.chain and weights.rules.known:
        return AdaptiveController(weights.chain, weights.rules, weights.world, served)
    return InOrderController(weights.chain)


def items_needing_weights(chain: Chain, rules: Rules) -> list[str]:
    """The items that take a sub-agent. Where commands are issued, making takes none."""
    if not (chain and rules.known):
        return items_of(chain) or [FLAT]
    items = items_of([*chain, *repair(chain, rules)[0]])
    return [item for item in items if item in rules.gather or not rules.issues_commands]


def require_weights(weights: Weights) -> None:
    if missing := [item for item in items_needing_weights(weights.chain, weights.rules) if item not in weights.items]:
        raise ForgerError(
            f"There are no weights for {', '.join(missing)}, which the chain needs. "
            f"Train them with 'forger pretrain items=[{','.join(missing)}]', or play a shorter chain with chain=."
        )


def as_counts(inventory: Mapping[str, int] | None) -> Counter[str]:
    return Counter({item: int(count) for item, count in (inventory or {}).items()})
