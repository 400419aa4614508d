"""Luanti behind the World protocol. It takes MineRL's actions, and gives MineRL's frames, items and rewards."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from forger.config.sections import WorldSettings
from forger.errors import unknown
from forger.step import TIME_LIMIT, Step
from forger.worlds.luanti.game import Game
from forger.worlds.minerl.rewards import DIAMOND, VALUES
from forger.worlds.protocol import WorldLostError

TREECHOP, OBTAIN = "Treechop", "ObtainIronPickaxe"
CHAINS = {TREECHOP: "minerl-treechop", OBTAIN: "minerl-iron-pickaxe", "ObtainDiamond": "minerl-diamond"}
_PAY = VALUES | {"diamond": DIAMOND}
_RAYS_A_SIDE = 32


class Block(NamedTuple):
    """One that is in view. `turn` to the right and `pitch`, in degrees, would put its centre under the crosshair."""

    name: str
    distance: float
    turn: float
    pitch: float


class View(NamedTuple):
    """What the picture shows, by name. The first of `blocks` is under the crosshair."""

    pitch: float
    blocks: list[Block]


class LuantiWorld:
    """Drawing is most of its time, so a step comes with the last frame that `look` drew.

    A game that is lost is ended, and the next reset starts another.
    """

    def __init__(self, settings: WorldSettings, _worker: int = 0, holding: Mapping[str, int] = {}) -> None:
        if settings.id not in CHAINS:
            raise unknown("world.id", settings.id, CHAINS)
        self._settings = settings
        self._holding = [("iron_axe", 1)] if settings.id == TREECHOP else list(holding.items())
        self.game: Game | None = Game(settings)

    def reset(self, seed: int) -> Step:
        self.game = self.game or Game(self._settings)
        self._ticks, self._most_held = 0, dict.fromkeys(_PAY, 0)
        self._seed = int(np.random.SeedSequence(seed).generate_state(1)[0] >> 1)  # the mod's numbers have 31 bits
        held = self._in_game(Game.ask, "reset", seed=self._seed, holding=self._holding)
        self._image, self._drawn_at = self._in_game(Game.draw_settled), 0
        return self._read(held)

    def step(self, action: dict[str, Any]) -> Step:
        self._ticks += 1
        return self._read(self._in_game(Game.ask, "tick", **action | {"camera": action["camera"].tolist()}))

    def save(self) -> tuple[Any, ...]:
        """The map is its seed, and the blocks that have changed."""
        return self._seed, self._ticks, self._most_held, self._in_game(Game.ask, "save")

    def restore(self, saved: tuple[Any, ...]) -> None:
        self._seed, self._ticks, self._most_held, in_game = saved
        self._in_game(Game.ask, "restore", seed=self._seed, holding=[], saved=in_game)
        self._image, self._drawn_at = self._in_game(Game.draw_settled), self._ticks

    def look(self) -> np.ndarray:
        if self._drawn_at < self._ticks:
            self._image, self._drawn_at = self._in_game(Game.draw), self._ticks
        return self._image

    def view(self) -> View:
        seen = self._in_game(Game.ask, "survey", side=_RAYS_A_SIDE)
        rows = map(str.split, seen["blocks"])
        return View(seen["pitch"], [Block(name, *map(float, numbers)) for name, *numbers in rows])

    def close(self) -> None:
        game, self.game = self.game, None
        if game:
            game.close()

    def _in_game(self, method: Any, *arguments: Any, **options: Any) -> Any:
        try:
            return method(self.game, *arguments, **options)
        except (OSError, WorldLostError) as error:
            self.close()
            raise WorldLostError(str(error)) from error

    def _read(self, answer: Any) -> Step:
        """Treechop pays for each log, and Obtain for each item once."""
        held = {item: int(count) for item, count in (answer["held"] or {}).items()}
        if self._settings.id == TREECHOP:
            inventory = {"log": held.get("log", 0)}
            reward = max(0, inventory["log"] - self._most_held["log"])
        else:
            inventory = dict.fromkeys(_PAY, 0) | held
            reward = sum(pay for item, pay in _PAY.items() if inventory[item] and not self._most_held[item])
        self._most_held = {item: max(most, held.get(item, 0)) for item, most in self._most_held.items()}
        ending = TIME_LIMIT if self._ticks >= self._settings.max_steps else None
        return Step(self._image, inventory, float(reward), ending)
