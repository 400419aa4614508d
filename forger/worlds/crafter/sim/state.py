"""A Crafter episode as one record, which compiled code plays on and which a copy saves."""

from pathlib import Path
from typing import Any

import numpy as np

from forger.io.compiling import compiler
from forger.worlds.crafter.artwork import DATA, ITEMS

SIDE, CHUNK = 64, 12
CREATURES = ("", "player", "cow", "zombie", "skeleton", "arrow", "plant")
WATER, GRASS, STONE, PATH, SAND, TREE, LAVA, COAL, IRON, DIAMOND, TABLE, FURNACE = range(1, 13)
HEALTH, FOOD, DRINK, ENERGY = range(4)
GONE, PLAYER, COW, ZOMBIE, SKELETON, ARROW, PLANT = range(7)
# The columns of `creatures`. A timer is a zombie's or a skeleton's wait to attack, or a plant's age.
KIND, X, Y, LIFE, TIMER, FACING_X, FACING_Y = range(7)
ME = 1  # the player's row; row 0 stands for nobody
RIPE_AFTER = 300
_STARTING_LIFE = (0, 0, 3, 5, 3, 0, 1)
_CHUNKS_ACROSS = -(-SIDE // CHUNK)
_WORDS, _LEAP = 624, 397
_COMPILED_FILES = ("creatures", "player", "screen", "state", "terrain", "../artwork")

STATE = np.dtype(
    [
        ("ground", "u1", (SIDE, SIDE)),  # indexed [x, y], as are `occupant` and all of Crafter
        ("occupant", "i2", (SIDE, SIDE)),
        ("creatures", "i4", (SIDE * SIDE, 7)),  # in order of birth, which is the order that they move in
        ("last_creature", "i8"),
        ("chunks", "i8", _CHUNKS_ACROSS**2),  # in the order first entered; the others see no births
        ("chunk_count", "i8"),
        ("inventory", "i8", len(ITEMS)),
        ("achieved", "u1", 64),
        *((level, "f8") for level in ("hunger", "thirst", "fatigue", "recovery")),
        ("sleeping", "?"),
        ("health_felt", "i8"),
        ("steps", "i8"),
        ("words", "i8", _WORDS),
        ("next_word", "i8"),
    ],
    align=True,
)

compiled = compiler(Path(__file__).parent / f"{name}.py" for name in _COMPILED_FILES)


def blank_state(seed: int) -> Any:
    """An empty world whose random generator is that of a new `crafter.Env(seed=seed)` at its first reset."""
    state = np.zeros(1, STATE)[0]
    state["words"] = np.random.RandomState(hash((seed, 1)) % (2**31 - 1)).get_state()[1]  # type: ignore[index]
    state["next_word"] = _WORDS
    state["inventory"] = [item["initial"] for item in DATA["items"].values()]
    state["health_felt"] = state["inventory"][HEALTH]
    return state


@compiled
def add_creature(state: Any, kind: int, x: int, y: int, facing_x: int, facing_y: int) -> None:
    state.last_creature += 1
    for column, value in enumerate((kind, x, y, _STARTING_LIFE[kind], 0, facing_x, facing_y)):
        state.creatures[state.last_creature, column] = value
    occupy(state, state.last_creature, x, y)


@compiled
def occupy(state: Any, who: int, x: int, y: int) -> None:
    state.occupant[x, y], state.creatures[who, X], state.creatures[who, Y] = who, x, y
    chunk = x // CHUNK * _CHUNKS_ACROSS + y // CHUNK
    for index in range(state.chunk_count):
        if state.chunks[index] == chunk:
            return
    state.chunks[state.chunk_count] = chunk
    state.chunk_count += 1


@compiled
def chunk_corner(chunk: int) -> tuple[int, int]:
    return chunk // _CHUNKS_ACROSS * CHUNK, chunk % _CHUNKS_ACROSS * CHUNK


@compiled
def look(state: Any, x: int, y: int) -> tuple[int, int]:
    """A tile's material and the row of its creature. Both are 0 outside the world."""
    if 0 <= x < SIDE and 0 <= y < SIDE:
        return np.int64(state.ground[x, y]), np.int64(state.occupant[x, y])  # type: ignore[return-value]
    return 0, 0


# Crafter draws from NumPy's RandomState, which compiled code can't call. These give the same numbers.
@compiled
def uniform(state: Any) -> float:
    return _fraction(_word(state), _word(state))


@compiled
def uniforms(state: Any, count: int) -> np.ndarray:
    words, filled = np.empty(2 * count, np.uint32), 0
    while filled < len(words):
        _twist_if_used_up(state)
        source, target = state.words[state.next_word :], words[filled:]
        taken = min(len(source), len(target))
        for i in range(taken):
            target[i] = _tempered(source[i])
        filled += taken
        state.next_word += taken
    fractions = np.empty(count)
    for i in range(count):
        fractions[i] = _fraction(words[2 * i], words[2 * i + 1])
    return fractions


@compiled
def below(state: Any, limit: int) -> int:
    mask = 0
    while mask < limit - 1:
        mask = 2 * mask + 1
    while mask:
        value = _word(state) & mask
        if value < limit:
            return value
    return 0


@compiled
def _word(state: Any) -> int:
    """The Mersenne Twister's next 32 bits."""
    _twist_if_used_up(state)
    state.next_word += 1
    return _tempered(state.words[state.next_word - 1])


@compiled
def _fraction(high: int, low: int) -> float:
    return ((high >> 5) * 2**26 + (low >> 6)) / 2**53


@compiled
def _twist_if_used_up(state: Any) -> None:
    if state.next_word == _WORDS:
        state.next_word, words = 0, state.words
        for i in range(_WORDS - _LEAP):  # in three parts, so that no index wraps around
            words[i] = _twisted(words[i], words[i + 1], words[i + _LEAP])
        for i in range(_WORDS - _LEAP, _WORDS - 1):
            words[i] = _twisted(words[i], words[i + 1], words[i + _LEAP - _WORDS])
        words[-1] = _twisted(words[-1], words[0], words[_LEAP - 1])


@compiled
def _twisted(word: int, following: int, distant: int) -> int:
    mixed = word & 0x80000000 | following & 0x7FFFFFFF
    return distant ^ mixed >> 1 ^ -(mixed & 1) & 0x9908B0DF


@compiled
def _tempered(word: int) -> int:
    word ^= word >> 11
    word ^= word << 7 & 0x9D2C5680
    word ^= word << 15 & 0xEFC60000
    return word ^ word >> 18
