"""What the numbers in a sketch of Crafter stand for."""

MATERIALS = (
    "edge",
    "water",
    "grass",
    "stone",
    "path",
    "sand",
    "tree",
    "lava",
    "coal",
    "iron",
    "diamond",
    "table",
    "furnace",
)
KINDS = ("unseen", *MATERIALS, "cow", "plant", "zombie", "skeleton", "arrow coming", "arrow going")
# A frontier is seen ground with unseen ground beside it.
LANDMARKS = ("tree", "water", "cow", "grass", "stone", "coal", "iron", "diamond", "rocky frontier", "open frontier")
HELD = ("health", "food", "drink", "energy", "wood", "stone", "coal", "iron")
TOOLS = ("wood_pickaxe", "stone_pickaxe", "iron_pickaxe", "wood_sword", "stone_sword", "iron_sword")
LEVELS = (*HELD, *TOOLS, "daylight", "hour", "asleep", *(f"near {landmark}" for landmark in LANDMARKS))
SIDE = 9
WAYS = ((0, -1), (1, 0), (0, 1), (-1, 0))  # as (x, y), clockwise from up
MOVES = ("move_up", "move_right", "move_down", "move_left")
DAY = 300
FAINTEST, STRONGEST = -17, 2  # the pulls that "near" runs between, as powers of two
