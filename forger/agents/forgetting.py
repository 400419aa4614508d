"""How the demonstrations' share of an item's rows falls as it plays."""

from collections import Counter
from collections.abc import Collection, Mapping

from forger.agents.replay import Portion, portions_by_size
from forger.settings import OnlineSettings


def demo_share(turns: int, settings: OnlineSettings, made: bool = False) -> float:
    """The share once an item has played `turns` since its first update.

    An item that is `made` has a higher floor. Its reward asks only for haste, so it would drop what the demonstrator
    does at the same table for later, such as a sword.
    """
    if settings.schedule == "constant":
        return settings.demo_share
    floor = max(settings.demo_share, made * settings.making_share) if settings.schedule == "floor" else 0.0
    return max(floor, 1 - turns / settings.forget_over) if settings.forget_over else floor


class Forgetting:
    """Each item's clock, which starts with its first update on its own play. `shown` items have demonstrations."""

    def __init__(self, settings: OnlineSettings, shown: Collection[str], made: Collection[str] = ()) -> None:
        self._settings, self._shown, self._made = settings, shown, made
        self.turns: dict[str, int] = {}

    def advance(self, turns: Counter[str], played: Mapping[str, int]) -> None:
        """Count a round's `turns`, after which each item's agent buffer holds `played` transitions."""
        for item, size in played.items():
            if item in self.turns:
                self.turns[item] += turns[item]
            elif size >= self._settings.start:
                self.turns[item] = 0

    def portions(self, played: Mapping[str, int]) -> dict[str, Portion]:
        """An item that has no play to learn from stays on its demonstrations, which keeps a shared trunk fit for it."""
        portions = portions_by_size({item: max(size, self._settings.start) for item, size in played.items()})
        for item, size in played.items():
            if item in self.turns and size:
                share = demo_share(self.turns[item], self._settings, item in self._made) if item in self._shown else 0.0
                portions[item] = portions[item]._replace(demo_share=share)
            elif item not in self._shown:
                portions[item] = Portion(0.0, 0.0)
        return portions
