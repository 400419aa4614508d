"""The ten discrete actions: what each sends to the game, and which one a human's controls amount to."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from forger.chains.chain import Command

BUTTONS = ("forward", "back", "left", "right", "jump", "sneak", "sprint", "attack")
VERBS = ("craft", "nearbyCraft", "nearbySmelt", "place", "equip")
WINDOW, TICKS_A_SECOND = 4, 20
_TURN, _LEAST_TURN, _CAMERA_NOISE = 5.0, 1.2, 0.02  # degrees a frame


class Action(NamedTuple):
    buttons: tuple[str, ...] = ()
    pitch: float = 0.0
    yaw: float = 0.0


# In the original's order, which its weights depend on. Each also holds attack.
ACTIONS = {
    "forward": Action(("forward",)),
    "turn_right": Action(yaw=_TURN),
    "attack": Action(),
    "look_down": Action(pitch=_TURN),
    "look_up": Action(pitch=-_TURN),
    "turn_left": Action(yaw=-_TURN),
    "jump": Action(("forward", "jump")),
    "left": Action(("left",)),
    "right": Action(("right",)),
    "back": Action(("back",)),
}
NAMES = tuple(ACTIONS)
KEYS = {"forward": "w", "back": "s", "left": "a", "right": "d", "jump": "space", "attack": "left click, e"} | {
    f"{verb}_{way}": f"mouse {way}, {way}"
    for verb, way in (("turn", "left"), ("turn", "right"), ("look", "up"), ("look", "down"))
}

# A station may be just out of reach ahead. Straight down and two back up is a known pitch, which meets the floor beyond
# the player's own cell. A circle there finds any room or any station below, and one at a pitch of -30 any above.
# Where there is no room, it steps back, and digs some to the side, away from a station that it may have just placed.
_CIRCLE, _UP, _DOWN = ["turn_right"] * 18, ["look_up"], ["look_down"]
_SEARCH = ["forward", *_DOWN * 9, *_UP * 2, *_CIRCLE, *_UP * 4, *_CIRCLE, *_DOWN * 4]
_MOVES = [*_SEARCH, "back", "back", *_CIRCLE[:5], *["attack"] * 20, *_CIRCLE]
MANOEUVRES = tuple(map(NAMES.index, _MOVES))


def encode(action: int | None, command: Command | None, rng: np.random.Generator) -> dict[str, Any]:
    """MineRL's action. It has every key, because the game keeps an omitted one held down.

    Standing still doesn't attack, which would break the table that was just placed.
    """
    held, camera = (), np.zeros(2)
    if action is not None:
        buttons, *turn = ACTIONS[NAMES[action]]
        held, camera = (*buttons, "attack"), rng.normal(0, _CAMERA_NOISE, 2) + turn  # type: ignore[assignment]
    commands = dict.fromkeys(VERBS, "none") | ({command.verb: command.target} if command else {})
    return {**{button: int(button in held) for button in BUTTONS}, "camera": camera.astype(np.float32), **commands}


def discretise(buttons: Mapping[str, np.ndarray], camera: np.ndarray) -> np.ndarray:
    """For every frame, the action for the window of four frames that starts there. The last three are shorter."""

    def window_mean(values: np.ndarray) -> np.ndarray:
        padded = np.concatenate([values.astype(float), np.full(WINDOW - 1, np.nan)])
        return np.nanmean(np.lib.stride_tricks.sliding_window_view(padded, WINDOW), axis=1)

    pitch, yaw = window_mean(camera[:, 0]), window_mean(camera[:, 1])
    tilts = (abs(pitch) >= abs(yaw)) & (abs(pitch) > _LEAST_TURN)
    first_match_wins = {
        "look_down": tilts & (pitch > 0),
        "look_up": tilts,
        "turn_right": yaw > _LEAST_TURN,
        "turn_left": yaw < -_LEAST_TURN,
        **{name: window_mean(buttons[name]) > 0.5 for name in ("jump", "forward", "back", "right", "left")},
    }
    return np.select(list(first_match_wins.values()), list(map(NAMES.index, first_match_wins)), NAMES.index("attack"))
