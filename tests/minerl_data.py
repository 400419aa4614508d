"""Write generated demonstrations in the MineRL dataset's form."""

import json

import av
import numpy as np

ITEMS = ["coal", "cobblestone", "crafting_table", "dirt", "furnace", "iron_axe", "iron_ingot", "iron_ore"]
ITEMS += ["iron_pickaxe", "log", "planks", "stick", "stone", "stone_axe", "stone_pickaxe", "torch"]
ITEMS += ["wooden_axe", "wooden_pickaxe"]
BUTTONS = ["forward", "back", "left", "right", "jump", "sneak", "sprint", "attack"]
TOOLS = ["wooden_axe", "wooden_pickaxe", "stone_axe", "stone_pickaxe", "iron_axe", "iron_pickaxe"]
ENUMS = {
    "craft": ["none", "torch", "stick", "planks", "crafting_table"],
    "nearbyCraft": ["none", *TOOLS, "furnace"],
    "nearbySmelt": ["none", "iron_ingot", "coal"],
    "place": ["none", "dirt", "stone", "cobblestone", "crafting_table", "furnace", "torch"],
    "equip": ["none", "air", *TOOLS],
}
LAYOUTS = ("dollar", "dot", "underscore")
LEAD_IN = 7
# (the inventory's change, commands) as a human goes about it: one craft for a batch, planks-to-sticks with no
# command at all, dirt on the way, a table picked back up, and more digging after the goal.
HUMAN = [
    *[({"log": 1}, {})] * 5,
    ({"log": -5, "planks": 20}, {"craft": "planks"}),
    ({"planks": -4, "crafting_table": 1}, {"craft": "crafting_table"}),
    ({"planks": -4, "stick": 8}, {}),
    ({"crafting_table": -1}, {"place": "crafting_table"}),
    ({"planks": -3, "stick": -2, "wooden_pickaxe": 1}, {"nearbyCraft": "wooden_pickaxe"}),
    ({"crafting_table": 1}, {"equip": "wooden_pickaxe"}),
    ({"dirt": 3}, {}),
    *[({"cobblestone": 4}, {})] * 3,
    ({"crafting_table": -1}, {"place": "crafting_table"}),
    ({"cobblestone": -3, "stick": -2, "stone_pickaxe": 1}, {"nearbyCraft": "stone_pickaxe"}),
    ({"cobblestone": -8, "furnace": 1}, {"nearbyCraft": "furnace"}),
    ({"iron_ore": 3}, {"equip": "stone_pickaxe"}),
    ({"furnace": -1}, {"place": "furnace"}),
    ({"iron_ore": -3, "iron_ingot": 3}, {"nearbySmelt": "iron_ingot"}),
    ({"iron_ingot": -3, "stick": -2, "iron_pickaxe": 1}, {"nearbyCraft": "iron_pickaxe"}),
    ({"cobblestone": 9}, {}),
]
EVERY = 4
STEPS = EVERY * len(HUMAN)


def obtain_arrays(layout="dollar", seed=0):
    rng = np.random.default_rng(seed)
    counts, enums = np.zeros((STEPS + 1, len(ITEMS)), int), {verb: np.zeros(STEPS, int) for verb in ENUMS}
    for number, (change, commands) in enumerate(HUMAN, 1):
        for item, amount in change.items():
            counts[EVERY * number :, ITEMS.index(item)] += amount
        for verb, target in commands.items():
            enums[verb][EVERY * number - 1] = ENUMS[verb].index(target)
    controls = {button: rng.integers(2, size=STEPS) for button in BUTTONS}
    controls["camera"] = rng.normal(0, 2, (STEPS, 2)).astype(np.float32)
    arrays = {"reward": np.zeros(STEPS, np.float32)}
    if layout == "underscore":
        arrays |= {f"action_{name}": values for name, values in (controls | enums).items()}
        return arrays | {"observation_inventory": counts, "observation_type": np.zeros(STEPS + 1, int)}
    controls |= {verb: np.array(ENUMS[verb])[numbers] for verb, numbers in enums.items()}
    arrays |= {f"action${name}": values for name, values in controls.items()}
    arrays |= {f"observation$inventory${item}": column for item, column in zip(ITEMS, counts.T, strict=True)}
    hand = "equipped_items.mainhand.type" if layout == "dot" else "equipped_items$mainhand$type"
    return arrays | {f"observation${hand}": np.full(STEPS + 1, "none" if layout == "dot" else "air")}


def write_trajectory(folder, arrays, frames=None):
    """Observation t shows t in binary, as eight stripes. The lead-in and the last frame are white."""
    folder.mkdir(parents=True)
    np.savez_compressed(folder / "rendered.npz", **arrays)
    (folder / "metadata.json").write_text(json.dumps({"success": "False"}))
    numbers = [255] * LEAD_IN + [t % 255 for t in range(len(arrays["reward"]))] + [255]
    with av.open(str(folder / "recording.mp4"), "w") as container:
        stream = container.add_stream("h264", 20)
        stream.width, stream.height, stream.pix_fmt = 64, 64, "yuv420p"
        for number in numbers[:frames]:
            stripes = np.unpackbits(np.uint8(number)).repeat(8) * 255
            image = np.broadcast_to(stripes[:, None, None], (64, 64, 3)).copy()
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        container.mux(stream.encode())
    return folder


def frame_numbers(images):
    return np.packbits(np.asarray(images)[:, 4::8, 32, 0] > 127, axis=1).ravel().tolist()
