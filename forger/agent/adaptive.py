"""The controller that follows the inventory, and copes with needs, stations and searches that fail."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import takewhile

from forger.agent.decision import Decision
from forger.chains.chain import PLACE, Chain, Command, Subtask
from forger.chains.plans import Planner
from forger.chains.rules import Rules
from forger.chains.simulate import Player, rehearse
from forger.config.sections import WorldSettings

# The inventory shows a command's effect a frame or more late. Repeating it sooner would waste material.
COMMAND_WAIT = 4
_WANDER_FRAMES = 6


class AdaptiveController:
    """Works on the earliest subtask that is still needed, planning anew whenever the inventory changes.

    `served` names the items and needs that have a sub-agent. While a command that takes a station has no effect, it
    goes through the `manoeuvres`, one for each try.
    """

    progress = ("_passed", "_stations", "_pressing")

    def __init__(
        self,
        chain: Chain,
        rules: Rules,
        settings: WorldSettings,
        served: Collection[str] = (),
        manoeuvres: Sequence[int] = (),
    ) -> None:
        self._chain, self._rules, self._settings = chain, rules, settings
        self._served, self._manoeuvres = served, manoeuvres
        self._tried: Command | None = None
        self._tries = 0
        self._needs = {name: need for name, need in rules.needs.items() if name in served}
        self._planner, self._passed = Planner(chain, rules), 0
        self._held: Counter[str] = Counter()
        self._stations: set[str] = set()
        self._plan: Chain | None = None
        self._current: Subtask | None = None
        self._set_aside: str | None = None
        self._pressing: set[str] = set()
        self._ignored_until: dict[str, int] = {}
        self._frame = self._last_gain = self._wander_until = self._next_command = self._most_held = 0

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
            self._most_held, self._tries = held[step.item], 0
            if step.item not in self._rules.make and self._stations:
                self._stations.clear()
                self._plan = None
        self._current = step
        command, manoeuvre = self._command(step), self._manoeuvre(step)
        if manoeuvre is not None:
            self._last_gain = self._frame  # patience runs once they have all been tried
        wander = self._frame < self._wander_until and step.item not in self._served  # a sub-agent finds its own way
        return Decision(step, command, fresh, wander, manoeuvre, self._passed, stuck or step.item in self._needs)

    def _observe(self, held: Counter[str]) -> None:
        before, self._held = self._held, held
        for name, need in self._needs.items():
            level = held.get(name, need.until)  # a first frame may come with no inventory
            if level <= need.at and self._frame >= self._ignored_until.get(name, 0):
                self._pressing.add(name)
            elif level >= need.until:
                self._pressing.discard(name)
        item = self._current.item if self._current else None
        if item and held[item] > self._most_held:  # to spend the item and gain it back is no progress
            self._last_gain, self._most_held, self._tries = self._frame, held[item], 0
        elif item in self._rules.make:
            # Nothing shows a station but what it cost.
            for station in self._rules.make[item].near:
                if all(before[part] - held[part] >= cost for part, cost in self._rules.place[station].items()):
                    self._stations.add(station)
        self._stations -= {station for station in self._stations if station != item and held[station] > before[station]}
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
        if not (self._tried and self._tried.verb == PLACE):  # a lack of room says nothing of the other stations
            self._stations.clear()
        self._plan = None
        if item in self._needs:
            self._pressing.discard(item)
            self._ignored_until[item] = self._frame + self._settings.gather_patience
            return
        self._set_aside = item if item in self._rules.gather else None
        if self._passed < len(self._chain) - 1 and self._chain[self._passed].item == item:
            made_next = takewhile(lambda step: step.item in self._rules.make, self._chain[self._passed + 1 :])
            self._passed += not rehearse(list(made_next), self._player()).obstacle

    def _command(self, step: Subtask) -> Command | None:
        if not self._rules.issues_commands or step.item in self._needs or self._frame < self._next_command:
            return None
        self._next_command = self._frame + COMMAND_WAIT
        command = next(iter(self._player().commands_for(step.item)), None)
        self._tried, self._tries = command, self._tries + 1 if command == self._tried else 1
        return command

    def _manoeuvre(self, step: Subtask) -> int | None:
        recipe, number = self._rules.make.get(step.item), self._tries - 2
        is_blocked = recipe and recipe.near and step.item not in self._served and 0 <= number < len(self._manoeuvres)
        return self._manoeuvres[number] if is_blocked else None

    def _patience(self, step: Subtask) -> int:
        return self._settings.make_patience if step.item in self._rules.make else self._settings.gather_patience

    def _player(self) -> Player:
        return Player(self._rules, self._held, self._stations)
