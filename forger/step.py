"""What a world returns. It imports nothing heavy, since `import forger` brings it in."""

from collections.abc import Mapping
from typing import Any, NamedTuple

TIME_LIMIT = "time limit"


class Step(NamedTuple):
    """What a player sees after a reset or an action. `ending` says why the episode is over, if it is.

    The `observation` is an array, or a dict of arrays.
    """

    observation: Any
    inventory: Mapping[str, int]
    reward: float = 0.0
    ending: str | None = None

    @property
    def terminal(self) -> bool:
        return self.ending not in (None, TIME_LIMIT)
