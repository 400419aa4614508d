"""Crafter behind the World protocol."""

from forger.worlds.crafter.game import Game
from forger.worlds.protocol import TIME_LIMIT, Step


class CrafterWorld:
    def __init__(self, max_steps: int) -> None:
        self.game = Game()
        self._max_steps = max_steps
        self._steps = 0

    def reset(self, seed: int) -> Step:
        self._steps = 0
        return Step(self.game.start(seed), self.game.inventory)

    def step(self, action: int) -> Step:
        image, reward, died, info = self.game.step(action)
        self._steps += 1
        ending = None
        if died:
            ending = f"died ({self._cause_of_death(info['inventory'])})"
        elif self._steps >= self._max_steps:
            ending = TIME_LIMIT
        return Step(image, info["inventory"], reward, ending)

    def close(self) -> None:
        """Crafter holds nothing open."""

    def _cause_of_death(self, inventory: dict[str, int]) -> str:
        """For the report only: no agent sees it."""
        if self.game.ground == "lava":
            return "lava"
        tiles = self.game.tiles_in_view()
        if any(tiles[way] == "zombie" for way in ((0, 1), (0, -1), (1, 0), (-1, 0))):
            return "zombie"
        wants = {"drink": "thirst", "food": "hunger", "energy": "exhaustion"}
        return next((want for need, want in wants.items() if not inventory[need]), "wounds")
