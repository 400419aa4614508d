"""Read the episodes that `crafter.Recorder` writes, which is also the form of Crafter's human dataset."""

import numpy as np

from forger.chains.rules import load_rules
from forger.demos.sources import Entry, UnusableRecordingError, count_rows, counts, numbers, read_arrays
from forger.demos.trajectory import Trajectory
from forger.worlds.crafter import KIND

_INVENTORY_PREFIXES = ("ainventory_", "inventory_")  # today's recorder, and the human dataset's
_MOVES = {(-1, 0): "move_left", (1, 0): "move_right", (0, -1): "move_up", (0, 1): "move_down"}
_VITALS, _FULL = ("health", "food", "drink", "energy"), 9


def read_recording(file: Entry) -> Trajectory:
    """Row t of a recording holds the action that led to image t. Row 0 has the first image, and zeros elsewhere."""
    arrays = read_arrays(file)
    if "image" not in arrays:
        raise UnusableRecordingError(
            "it has no image array, so it is no Crafter episode. Give other arrays to forger.add_demos"
        )
    rows = count_rows(arrays, "action", least=2)
    actions = counts(arrays, "action", rows)[1:]
    if actions.max() >= len(KIND.actions):
        raise UnusableRecordingError(f"it has actions outside 0 to {len(KIND.actions) - 1}")
    images = numbers(arrays, "image", rows, *KIND.frame_shape)
    if images.dtype != np.uint8:
        raise UnusableRecordingError(f"its images are {images.dtype}, not uint8")
    inventory = {
        key.removeprefix(prefix): counts(arrays, key, rows)
        for key in arrays
        for prefix in _INVENTORY_PREFIXES
        if key.startswith(prefix)
    }
    if not inventory.keys() >= set(_VITALS):
        raise UnusableRecordingError("it has no ainventory_ or inventory_ arrays")
    for vital in _VITALS:
        inventory[vital][0] = _FULL
    _require_stock_actions(actions, inventory, arrays.get("player_pos"))
    return Trajectory(
        name=file.name.removesuffix(".npz"),
        images=images,
        inventory=inventory,
        actions=actions,
        rewards=numbers(arrays, "reward", rows)[1:],
        commands=KIND.commands_in(actions),
        terminal=bool(inventory["health"][-1] <= 0),
        source="crafter recorder",
    )


def _require_stock_actions(actions: np.ndarray, inventory: dict[str, np.ndarray], places: np.ndarray | None) -> None:
    """A variant of the game may number its actions otherwise, which shows in what they did."""
    rules, names, effects = load_rules("crafter"), np.array(KIND.actions)[actions], []
    costs = {f"place_{name}": cost for name, cost in rules.place.items()}
    costs |= {f"make_{name}": recipe.uses for name, recipe in rules.make.items()}
    for item in (item for item in rules.items if item in inventory):
        change = np.diff(inventory[item])
        effects.append((f"gains {item}", change > 0, [f"make_{item}" if item in rules.make else "do"]))
        effects.append((f"loses {item}", change < 0, [name for name, cost in costs.items() if item in cost]))
    if places is not None and places.shape == (len(actions) + 1, 2) and places.dtype.kind in "iu":
        steps = np.diff(places.astype(int), axis=0)
        effects += [(f"goes {name[5:]}", (steps == way).all(axis=1), [name]) for way, name in _MOVES.items()]
    for effect, happens, causes in effects:
        for step in np.flatnonzero(happens & ~np.isin(names, causes)):
            raise UnusableRecordingError(
                f"step {step} {effect} with the action {actions[step]}, which is {names[step]} in Crafter 1.8.3, "
                "so it is from another variant of the game. Renumber its actions, or play that as a world of your own"
            )
