"""Play a chain on paper, by the rules, with sub-agents that always find what they look for."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from forger.chains.chain import EQUIP, PLACE, Command, Subtask
from forger.chains.rules import Rules


@dataclass(frozen=True)
class Obstacle:
    """Why a subtask can't reach its level.

    short: `amount` more of `item` is needed. command: `command` is never given. spent: `command` uses the
    item up as it comes. capacity: the level is more than can be held.
    """

    kind: Literal["short", "command", "spent", "capacity"]
    item: str = ""
    amount: int = 0
    command: Command | None = None


class Player:
    """What the rules track of a player: the inventory, the stations in reach and the tool in hand."""

    def __init__(
        self,
        rules: Rules,
        held: Mapping[str, int] | None = None,
        stations: Iterable[str] = (),
        burn_first: str | None = None,
    ) -> None:
        self.rules = rules
        self.held = Counter(held)
        self.stations = set(stations)
        self.in_hand: str | None = None
        self._heat = 0
        self._fuels = sorted(rules.fuel, key=lambda fuel: fuel != burn_first)

    def commands_for(self, item: str) -> tuple[Command, ...]:
        """The commands that getting `item` takes from here."""
        if item in self.rules.make:
            missing = [station for station in self.rules.make[item].near if station not in self.stations]
            return (*(Command(PLACE, station) for station in missing), self.rules.command_for(item))
        tools = self.rules.gather[item].tools
        if not (tools and self.rules.tools_need_equipping):
            return ()
        return (Command(EQUIP, next((tool for tool in tools if self.held[tool]), tools[0])),)

    def play_ideally(self, step: Subtask) -> Obstacle | None:
        """Give just the commands that the rules call for, as the adaptive controller does."""
        if self.held[step.item] >= step.count:
            return None
        commands = self.commands_for(step.item)
        if step.item in self.rules.make:
            for placing in commands[:-1]:
                if obstacle := self._short_of(self.rules.place[placing.target]):
                    return obstacle
                self._give(placing)
            commands = commands[-1:]
        return self.play_as_written(Subtask(step.item, step.count, commands))

    def can_play(self, step: Subtask) -> bool:
        return Player(self.rules, self.held, self.stations).play_ideally(step) is None

    def play_as_written(self, step: Subtask) -> Obstacle | None:
        """Cycle through the subtask's own commands, as the strict controller does."""
        if self.held[step.item] >= step.count:
            for command in step.commands[:1]:
                self._give(command)
            return None
        if step.count > self.rules.most_held:
            return Obstacle("capacity", step.item, self.rules.most_held)
        return self._make(step) if step.item in self.rules.make else self._gather(step)

    def _gather(self, step: Subtask) -> Obstacle | None:
        self._cycle(step)
        tools = self.rules.gather[step.item].tools
        if tools and not any(self.held[tool] for tool in tools):
            return Obstacle("short", tools[0], 1)
        if tools and self.rules.tools_need_equipping and self.in_hand not in tools:
            return Obstacle("command", step.item, command=self.commands_for(step.item)[0])
        self.stations.clear()
        for command in step.commands:
            if step.item in self._cost(command) and step.count - self.held[step.item] > 1:
                return Obstacle("spent", step.item, command=command)
        self.held[step.item] = step.count
        return None

    def _make(self, step: Subtask) -> Obstacle | None:
        self._cycle(step)
        if self.held[step.item] >= step.count:
            return None
        *placings, making = self.commands_for(step.item)
        for command in (making, *placings):
            if command not in step.commands:
                return Obstacle("command", step.item, command=command)
        for placing in placings:
            if obstacle := self._short_of(self._cost(placing)):
                return obstacle
        recipe = self.rules.make[step.item]
        batches = math.ceil((step.count - self.held[step.item]) / recipe.gives)
        if obstacle := self._short_of({item: each * batches for item, each in recipe.uses.items()}):
            return obstacle
        fuel, heat = next(iter(self.rules.fuel.items()))
        return Obstacle("short", fuel, math.ceil((recipe.heat * batches - self._heat) / heat))

    def _cycle(self, step: Subtask) -> None:
        """Repeat the commands until the level is reached or a whole round changes nothing."""
        seen = set()
        while (state := (frozenset((+self.held).items()), frozenset(self.stations))) not in seen:
            seen.add(state)
            for command in step.commands:
                self._give(command)
                if self.held[step.item] >= step.count:
                    return

    def _give(self, command: Command) -> None:
        """One command, which fails silently as in the game."""
        verb, target = command
        cost = self._cost(command)
        if verb == EQUIP:
            self.in_hand = target if self.held[target] or target not in self.rules.items else self.in_hand
        elif not cost or self._short_of(cost):
            return
        elif verb == PLACE:
            self.held.subtract(cost)
            self.stations.add(target)
        elif self.stations.issuperset((recipe := self.rules.make[target]).near) and self._burn(recipe.heat):
            self.held.subtract(cost)
            self.held[target] = min(self.held[target] + recipe.gives, self.rules.most_held)

    def _cost(self, command: Command) -> Mapping[str, int]:
        if command.verb == PLACE:
            return self.rules.place.get(command.target, {})
        recipe = self.rules.make.get(command.target)
        return recipe.uses if recipe and recipe.verb == command.verb else {}

    def _burn(self, heat: int) -> bool:
        for fuel in self._fuels:
            while self._heat < heat and self.held[fuel]:
                self.held[fuel] -= 1
                self._heat += self.rules.fuel[fuel]
        if self._heat < heat:
            return False
        self._heat -= heat
        return True

    def _short_of(self, cost: Mapping[str, int]) -> Obstacle | None:
        for item, amount in cost.items():
            if self.held[item] < amount:
                return Obstacle("short", item, amount - self.held[item])
        return None


@dataclass
class Rehearsal:
    """How a chain went on paper. `obstacle` stopped the step after those that were `played`."""

    played: list[Subtask] = field(default_factory=list)
    before: list[Counter[str]] = field(default_factory=list)
    obstacle: Obstacle | None = None


def rehearse(chain: Sequence[Subtask], player: Player, as_written: bool = False) -> Rehearsal:
    """Play until the first obstacle. Unless `as_written`, played steps carry the commands that they took."""
    rehearsal = Rehearsal()
    for step in chain:
        rehearsal.before.append(player.held.copy())
        if as_written:
            rehearsal.obstacle = player.play_as_written(step)
        else:
            step = Subtask(step.item, step.count, player.commands_for(step.item))
            rehearsal.obstacle = player.play_ideally(step)
        if rehearsal.obstacle:
            break
        rehearsal.played.append(step)
    return rehearsal
