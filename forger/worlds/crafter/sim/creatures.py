"""How Crafter's creatures move, fight, appear and vanish."""

from typing import Any

import numpy as np

from forger.worlds.crafter.sim.state import (
    ARROW,
    CHUNK,
    COW,
    FACING_X,
    FACING_Y,
    FURNACE,
    GONE,
    GRASS,
    HEALTH,
    KIND,
    LAVA,
    LIFE,
    ME,
    PATH,
    PLANT,
    PLAYER,
    SAND,
    SKELETON,
    TABLE,
    TIMER,
    WATER,
    ZOMBIE,
    X,
    Y,
    add_creature,
    below,
    chunk_corner,
    compiled,
    look,
    occupy,
    uniform,
)

WAYS = ((-1, 0), (1, 0), (0, -1), (0, 1))
_AWAKE_WITHIN = 18


@compiled
def move_creatures(state: Any, last: int) -> None:
    """A step of each creature near the player, up to row `last`: those born in this step wait for the next."""
    for who in range(ME + 1, last + 1):
        kind = state.creatures[who, KIND]
        if _distance(state, state.creatures[who, X], state.creatures[who, Y]) >= _AWAKE_WITHIN:
            continue
        if kind == ARROW:
            _fly(state, who)
        elif kind == PLANT:
            _grow(state, who)
        else:
            if state.creatures[who, LIFE] <= 0:
                _remove(state, who)  # it still takes this turn, on the spot
            if kind == ZOMBIE:
                _hunt(state, who)
            elif kind == SKELETON:
                _snipe(state, who)
            elif uniform(state) < 0.5:
                walk(state, who, WAYS[below(state, 4)])


@compiled
def balance(state: Any, daylight: float) -> None:
    """Bring each chunk's numbers towards what its ground and the hour call for."""
    zombies = int(3.5 - 3 * daylight)
    for index in range(state.chunk_count):
        corner = chunk_corner(state.chunks[index])
        _balance(state, corner, ZOMBIE, GRASS, 50, (zombies, zombies), (0.3, 0.4), (6, 0))
        _balance(state, corner, SKELETON, PATH, 6, (1, 2), (0.1, 0.1), (7, 7))
        _balance(state, corner, COW, GRASS, 30, (1, int(1.5 + daylight)), (0.01, 0.1), (5, 5))


@compiled
def close_ranks(state: Any) -> None:
    """Reuse the rows of those that are gone."""
    kept = ME
    for who in range(ME + 1, state.last_creature + 1):
        if state.creatures[who, KIND] != GONE:
            kept += 1
            for column in range(FACING_Y + 1):
                state.creatures[kept, column] = state.creatures[who, column]
            state.occupant[state.creatures[kept, X], state.creatures[kept, Y]] = kept
    state.last_creature = kept


@compiled
def walk(state: Any, who: int, way: tuple[int, int]) -> bool:
    """Whether the way was free. Only the player walks into lava, and only arrows cross water."""
    x, y, kind = state.creatures[who, X] + way[0], state.creatures[who, Y] + way[1], state.creatures[who, KIND]
    ground, other = look(state, x, y)
    if other or not (_can_be_flown(ground) if kind == ARROW else ground in (GRASS, SAND, PATH, LAVA)):
        return False
    if ground == LAVA and kind not in (PLAYER, ARROW):
        return False
    if kind != GONE:
        state.occupant[x - way[0], y - way[1]] = 0
        occupy(state, who, x, y)
    return True


@compiled
def hurt(state: Any, who: int, damage: int) -> None:
    if who == ME:
        state.inventory[HEALTH] = max(0, state.inventory[HEALTH] - damage)
    else:
        state.creatures[who, LIFE] = max(0, state.creatures[who, LIFE] - damage)


@compiled
def _hunt(state: Any, who: int) -> None:
    zombie = state.creatures[who]
    if _distance(state, zombie[X], zombie[Y]) <= 8 and uniform(state) < 0.9:
        walk(state, who, _towards_player(state, who, uniform(state) < 0.8))
    else:
        walk(state, who, WAYS[below(state, 4)])
    if _distance(state, zombie[X], zombie[Y]) <= 1:
        if not zombie[TIMER]:
            hurt(state, ME, 7 if state.sleeping else 2)
        zombie[TIMER] = (zombie[TIMER] - 1) % 6


@compiled
def _snipe(state: Any, who: int) -> None:
    skeleton = state.creatures[who]
    skeleton[TIMER] = max(0, skeleton[TIMER] - 1)
    distance = _distance(state, skeleton[X], skeleton[Y])
    if distance <= 3:
        x, y = _towards_player(state, who, uniform(state) < 0.6)
        if walk(state, who, (-x, -y)):
            return
    if distance <= 5 and uniform(state) < 0.5:
        x, y = _towards_player(state, who, distance > 0)
        ground, other = look(state, skeleton[X] + x, skeleton[Y] + y)
        if not skeleton[TIMER] and (x or y) and not other and _can_be_flown(ground):
            add_creature(state, ARROW, skeleton[X] + x, skeleton[Y] + y, x, y)
            skeleton[TIMER] = 4
    elif distance <= 8 and uniform(state) < 0.3:
        walk(state, who, _towards_player(state, who, uniform(state) < 0.6))
    elif uniform(state) < 0.2:
        walk(state, who, WAYS[below(state, 4)])


@compiled
def _fly(state: Any, who: int) -> None:
    arrow = state.creatures[who]
    way = np.int64(arrow[FACING_X]), np.int64(arrow[FACING_Y])
    if walk(state, who, way):
        return
    _remove(state, who)
    ground, other = look(state, arrow[X] + way[0], arrow[Y] + way[1])
    if other:
        hurt(state, other, 2)
    elif ground in (TABLE, FURNACE):
        state.ground[arrow[X] + way[0], arrow[Y] + way[1]] = PATH


@compiled
def _grow(state: Any, who: int) -> None:
    plant = state.creatures[who]
    plant[TIMER] += 1
    for x, y in WAYS:
        if state.creatures[look(state, plant[X] + x, plant[Y] + y)[1], KIND] in (COW, ZOMBIE, SKELETON):
            plant[LIFE] = 0
    if not plant[LIFE]:
        _remove(state, who)


@compiled
def _balance(
    state: Any,
    corner: tuple[int, int],
    kind: int,
    habitat: int,
    least_room: int,
    numbers: tuple[int, int],
    chances: tuple[float, float],
    distances: tuple[int, int],
) -> None:
    """`numbers` are the fewest and the most. `chances` and `distances` from the player are to appear and to vanish."""
    chunk = slice(corner[0], corner[0] + CHUNK), slice(corner[1], corner[1] + CHUNK)
    ground, occupant = state.ground[chunk], state.occupant[chunk]
    room = living = 0
    for x in range(ground.shape[0]):
        for y in range(ground.shape[1]):
            room += ground[x, y] == habitat
            living += occupant[x, y] and state.creatures[occupant[x, y], KIND] == kind
    if room >= least_room and living < numbers[0] and uniform(state) < chances[0]:
        x, y = _find(ground, habitat, below(state, room))
        if not occupant[x, y] and _distance(state, corner[0] + x, corner[1] + y) >= distances[0]:
            add_creature(state, kind, corner[0] + x, corner[1] + y, 0, 0)
    elif living > numbers[1] and uniform(state) < chances[1]:
        # Stock Crafter draws from a set here, whose order differs between processes.
        who = [who for who in occupant.flat if state.creatures[who, KIND] == kind][below(state, living)]
        if _distance(state, state.creatures[who, X], state.creatures[who, Y]) >= distances[1]:
            _remove(state, np.int64(who))


@compiled
def _find(ground: Any, material: int, skipped: int) -> tuple[int, int]:
    for x in range(ground.shape[0]):
        for y in range(ground.shape[1]):
            skipped -= ground[x, y] == material
            if skipped < 0:
                return x, y
    return -1, -1


@compiled
def _remove(state: Any, who: int) -> None:
    state.creatures[who, KIND] = GONE
    state.occupant[state.creatures[who, X], state.creatures[who, Y]] = 0


@compiled
def _towards_player(state: Any, who: int, along_longer_axis: bool) -> tuple[int, int]:
    x, y = state.creatures[ME, X] - state.creatures[who, X], state.creatures[ME, Y] - state.creatures[who, Y]
    if (abs(x) > abs(y)) == along_longer_axis:
        return max(-1, min(1, x)), 0
    return 0, max(-1, min(1, y))


@compiled
def _distance(state: Any, x: int, y: int) -> int:
    return abs(state.creatures[ME, X] - x) + abs(state.creatures[ME, Y] - y)


@compiled
def _can_be_flown(ground: int) -> bool:
    return ground in (GRASS, SAND, PATH, WATER, LAVA)
