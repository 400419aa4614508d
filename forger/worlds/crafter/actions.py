"""Crafter's actions, in the game's order."""

ACTIONS = (
    "noop",
    *(f"move_{way}" for way in ("left", "right", "up", "down")),
    "do",
    "sleep",
    *(f"place_{block}" for block in ("stone", "table", "furnace", "plant")),
    *(f"make_{material}_{tool}" for tool in ("pickaxe", "sword") for material in ("wood", "stone", "iron")),
)
