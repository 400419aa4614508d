"""MineRL has no inventory slot for diamonds, so they are read from the reward."""

from collections.abc import Mapping

VALUES = {
    "log": 1,
    "planks": 2,
    "stick": 4,
    "crafting_table": 4,
    "wooden_pickaxe": 8,
    "cobblestone": 16,
    "furnace": 32,
    "stone_pickaxe": 32,
    "iron_ore": 64,
    "iron_ingot": 128,
    "iron_pickaxe": 256,
}
DIAMOND = 1024


def diamonds_in(reward: float, gained: Mapping[str, int]) -> int:
    """Dense environments pay for every unit, so eight ingots also make 1024. Only the unexplained part counts."""
    explained = sum(value * max(gained.get(item, 0), 0) for item, value in VALUES.items())
    return max(0, round((reward - explained) / DIAMOND)) if reward >= DIAMOND else 0
