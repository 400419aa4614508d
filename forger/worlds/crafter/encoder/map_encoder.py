"""What a Crafter player remembers: the tiles that it has read off the screen, placed by counting its own moves."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from forger.worlds.crafter.actions import ACTIONS
from forger.worlds.crafter.artwork import COLUMNS, ROWS
from forger.worlds.crafter.encoder.legend import (
    DAY,
    FAINTEST,
    HELD,
    KINDS,
    LANDMARKS,
    MOVES,
    SIDE,
    STRONGEST,
    TOOLS,
    WAYS,
)
from forger.worlds.crafter.encoder.reading import compiled, read
from forger.worlds.crafter.encoder.sketch import FULL, SKETCH

_SIZE = 128  # twice the world's side, since a player doesn't know where in it it began
_REACH = 40
_MOST_HELD = 9
_MOVES = frozenset(map(ACTIONS.index, MOVES))
_WALKABLE = frozenset(map(KINDS.index, ("grass", "sand", "path", "lava")))
_UNSEEN, _FIRST_FLEETING = KINDS.index("unseen"), KINDS.index("zombie")  # those from here on don't stay put
_LANDMARK_OF = np.array([LANDMARKS.index(kind) if kind in LANDMARKS else -1 for kind in KINDS])
_FRONTIERS = {
    **dict.fromkeys(("stone", "path", "coal", "iron", "diamond", "lava"), "rocky frontier"),
    **dict.fromkeys(("grass", "sand", "tree", "cow"), "open frontier"),
}
_FRONTIER_OF = np.array([LANDMARKS.index(_FRONTIERS[kind]) if kind in _FRONTIERS else -1 for kind in KINDS])
_PATH, _WATER = KINDS.index("path"), KINDS.index("water")
_WORTH_A_BRIDGE = np.isin(KINDS, ("iron", "diamond"))
# By the offset from the player, of which a negative one counts from the end: the next offset on the way back to it.
_OFFSETS = np.stack(np.meshgrid(*[np.r_[: _REACH + 1, -_REACH:0]] * 2, indexing="ij"), axis=-1)
_NEARER = np.round(_OFFSETS * (1 - 1 / np.abs(_OFFSETS).max(axis=-1, keepdims=True, initial=1))).astype(np.int8)


class MapEncoder:
    """Fed with nothing but frames, inventories and its player's own actions."""

    def __init__(self) -> None:
        self._seen, self._trail = np.zeros((2, _SIZE, _SIZE), np.uint8)
        self._x = self._y = _SIZE // 2
        self._frames = 0
        self._facing = 0
        self._free: list[bool] = [False] * 4
        self._can_move = True

    def __call__(self, image: np.ndarray, inventory: Mapping[str, int], last_action: int | None) -> np.ndarray:
        screen = read(image)
        if screen.facing is not None:
            self._facing = screen.facing
            if last_action in _MOVES and self._can_move and self._free[self._facing]:
                x, y = WAYS[self._facing]
                self._x, self._y = (self._x + x) % _SIZE, (self._y + y) % _SIZE
            self._free = [screen.kinds.item(COLUMNS // 2 + x, ROWS // 2 + y) in _WALKABLE for x, y in WAYS]
        asleep = screen.facing is None
        self._can_move = not asleep or inventory.get("energy") == _MOST_HELD  # a rested sleeper wakes, and acts at once

        sketch = np.zeros(SKETCH.shape, np.uint8)
        tiles, trail, bearings, levels, facing = SKETCH.parts(sketch)
        _note(self._seen, self._trail, self._x, self._y, screen.kinds, screen.grounds, not asleep)
        _draw_near(self._seen, self._trail, self._x, self._y, self._facing, screen.kinds, tiles, trail)
        _take_bearings(self._seen, self._x, self._y, self._facing, bearings, levels[-len(LANDMARKS) :])
        held = _as_levels(*map(inventory.get, HELD + TOOLS))
        levels[: -len(LANDMARKS)] = (
            *held,
            round(FULL * screen.daylight),
            self._frames % DAY * FULL // DAY,
            FULL * asleep,
        )
        facing[self._facing] = 1
        self._frames += 1
        return sketch


@lru_cache(maxsize=1024)  # most steps leave the inventory as it was
def _as_levels(*counts: int | None) -> tuple[int, ...]:
    held, tools = counts[: len(HELD)], counts[len(HELD) :]
    return *(min(count or 0, _MOST_HELD) * FULL // _MOST_HELD for count in held), *(FULL * bool(n) for n in tools)


@compiled
def _note(seen: Any, trail: Any, x: int, y: int, kinds: Any, grounds: Any, awake: bool) -> None:
    trail[x, y] = min(int(trail[x, y]) + awake, FULL)
    kinds[COLUMNS // 2, ROWS // 2] = _UNSEEN  # the player hides its own tile
    for column, row in np.ndindex(COLUMNS, ROWS):
        kind = kinds[column, row]
        if kind != _UNSEEN:
            at = (x + column - COLUMNS // 2) % _SIZE, (y + row - ROWS // 2) % _SIZE
            seen[at] = kind if kind < _FIRST_FLEETING else grounds[column, row]
    seen[x, y] = seen[x, y] or _PATH


@compiled
def _draw_near(seen: Any, trail: Any, x: int, y: int, facing: int, kinds: Any, tiles: Any, trodden: Any) -> None:
    ahead, right = WAYS[facing], WAYS[(facing + 1) % 4]
    for row, column in np.ndindex(SIDE, SIDE):
        forwards, sideways = SIDE // 2 - row, column - SIDE // 2
        dx, dy = forwards * ahead[0] + sideways * right[0], forwards * ahead[1] + sideways * right[1]
        at = (x + dx) % _SIZE, (y + dy) % _SIZE
        now = kinds[COLUMNS // 2 + dx, ROWS // 2 + dy] if abs(dy) <= ROWS // 2 else _UNSEEN
        tiles[row, column], trodden[row, column] = now or seen[at], trail[at]


@compiled
def _take_bearings(seen: Any, x: int, y: int, facing: int, bearings: Any, nearness: Any) -> None:
    """Each remembered tile pulls in a straight line, by the inverse cube of its distance. No route is worked out.

    What lies across a lake doesn't pull, or a player would pace the shore.
    """
    pulls, waters = np.zeros(bearings.shape), np.zeros(_NEARER.shape[:2], np.uint8)
    columns, rows = _span_of(seen)
    down = _outwards(rows, y)
    for dx in _outwards(columns, x):
        i = (x + dx) % _SIZE
        for dy in down:
            j = (y + dy) % _SIZE
            kind, crossed = seen[i, j], waters[_NEARER[dx, dy, 0], _NEARER[dx, dy, 1]]
            if not (dx or dy):
                continue
            waters[dx, dy] = crossed + (kind == _WATER)
            if kind == _UNSEEN or (crossed > 1 and not _WORTH_A_BRIDGE[kind]):
                continue
            enclosed = seen[i - 1, j] and seen[i, j - 1] and seen[(i + 1) % _SIZE, j] and seen[i, (j + 1) % _SIZE]
            strength = 1 / (dx * dx + dy * dy) ** 2
            for landmark in (_LANDMARK_OF[kind], -1 if enclosed else _FRONTIER_OF[kind]):
                if landmark >= 0:
                    pulls[landmark, 1 if dx > 0 else 3] += abs(dx) * strength
                    pulls[landmark, 2 if dy > 0 else 0] += abs(dy) * strength
    for landmark, pull in enumerate(pulls):
        most = pull.max()
        if most:
            nearness[landmark] = min(FULL, max(1, FULL * (np.log2(most) - FAINTEST) / (STRONGEST - FAINTEST)))
            for way in range(4):
                bearings[landmark, way] = round(FULL * pull[(facing + way) % 4] / most)


@compiled
def _span_of(seen: Any) -> tuple[np.ndarray, np.ndarray]:
    """For each column and each row, 0 if nothing in it has been seen."""
    columns, rows = np.zeros(_SIZE, np.uint8), np.zeros(_SIZE, np.uint8)
    for i in range(_SIZE):
        anything = 0
        for j in range(_SIZE):
            anything |= seen[i, j]
            rows[j] |= seen[i, j]
        columns[i] = anything
    return columns, rows


@compiled
def _outwards(span: Any, start: int) -> np.ndarray:
    """The offsets within reach at which something has been seen, each after those nearer to 0."""
    offsets, count = np.empty(len(_NEARER), np.int64), 0
    for number in range(len(offsets)):
        offsets[count] = number if number <= _REACH else _REACH - number
        count += span[(start + offsets[count]) % _SIZE] > 0
    return offsets[:count]
