"""How the demonstrations' share of an item's rows falls as it plays."""

from collections import Counter
from collections.abc import Collection, Mapping

from forger.config.training import PlaySettings
from forger.replay.sampler import BatchShare, batch_shares_by_size


def demo_share(visits: int, forget_over: float, settings: PlaySettings, made: bool = False, spent: float = 0) -> float:
    """The share once an item has had `visits` since its first update, and that share of the budget is `spent`.

    An item that is `made` has a higher floor. Its reward asks only for haste, so it would drop what the demonstrator
    does at the same station for later.
    """
    if settings.schedule == "constant":
        return settings.demo_share
    first, final = settings.demo_share, settings.final_demo_share
    kept = first if final is None else first + spent * (final - first)
    floor = max(kept, made * settings.making_share) if settings.schedule == "floor" else 0.0
    return max(floor, 1 - visits / forget_over) if forget_over else floor


class Forgetting:
    """Each item's clock, which starts with its first update on its own play. Some items are `with_demos`."""

    def __init__(self, settings: PlaySettings, with_demos: Collection[str], made: Collection[str] = ()) -> None:
        self._settings, self._with_demos, self._made = settings, with_demos, made
        self.visits: dict[str, int] = {}

    def advance(self, visits: Counter[str], sizes: Mapping[str, int]) -> None:
        """Count a round's `visits`, after which each item's agent buffer has these `sizes`."""
        for item, size in sizes.items():
            if item in self.visits:
                self.visits[item] += visits[item]
            elif size >= self._settings.start:
                self.visits[item] = 0

    def batch_shares(self, sizes: Mapping[str, int], forget_over: float, spent: float = 0) -> dict[str, BatchShare]:
        """An item that has no play to learn from stays on its demonstrations, which keeps a shared trunk fit for it."""
        batch_shares = batch_shares_by_size({item: max(size, self._settings.start) for item, size in sizes.items()})
        for item, size in sizes.items():
            if item in self.visits and size:
                share = demo_share(self.visits[item], forget_over, self._settings, item in self._made, spent)
                batch_shares[item] = batch_shares[item]._replace(demo_share=share * (item in self._with_demos))
            elif item not in self._with_demos:
                batch_shares[item] = BatchShare(0.0, 0.0)
        return batch_shares
