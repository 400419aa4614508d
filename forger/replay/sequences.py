"""What replay adds for a network with memory: consecutive rows, and the state that they start from."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from forger.config.training import UpdateSettings
from forger.replay.augmentation import draw_variants
from forger.replay.buffer import Buffer
from forger.worlds.protocol import EncoderKind

_READERS_A_SEQUENCE = 4  # so that one update's sequences aren't the sequels of the last one's
_MOST_WEIGHT = 5.0


class Window(NamedTuple):
    """One sequence: its `rows` of a buffer, `stored` and `restarts` as in `layers.History`, and its augmentation."""

    rows: np.ndarray
    stored: np.ndarray
    restarts: np.ndarray
    variants: np.ndarray
    reader: int = -1


class Readers:
    """Each reads demonstration after demonstration, a sequence at a time, and keeps the state that the last gave.

    A sequence so starts from a state that is a few updates old, and that saw its episode mirrored as it is.
    """

    def __init__(self, demos: Buffer, inputs: EncoderKind, settings: UpdateSettings, state_size: int) -> None:
        self._inputs, self._settings, self._length = inputs, settings, sequence_length(settings)
        self._edges = np.append(np.flatnonzero(demos.starts), len(demos.starts))
        count = _READERS_A_SEQUENCE * (settings.rows // self._length)
        self.places, self.ends, self.turn = np.zeros(count, int), np.zeros(count, int), 0
        self.variants = np.zeros((count, len(inputs.mirrors) + 2), int)
        self.memory = np.zeros((count, state_size), np.float32)

    def read(self, rng: np.random.Generator, moves_on: bool) -> Window:
        """The next reader's next sequence. Unless it `moves_on`, that reader stays as it was."""
        reader, length = (self.turn + 1) % len(self.places), self._length
        place, end, variant = self.places[reader], self.ends[reader], self.variants[reader]
        rows, restarts = np.empty(length, int), np.zeros(length, np.float32)
        stored, variants = np.zeros((length, self.memory.shape[1]), np.float32), np.empty((length, len(variant)), int)
        stored[0], filled = self.memory[reader], 0
        while filled < length:
            if place == end:
                episode = rng.integers(len(self._edges) - 1)
                (place, end), stored[filled] = self._edges[episode : episode + 2], 0
                (variant,) = draw_variants(1, self._inputs, self._settings, rng)
            count = min(length - filled, end - place)
            rows[filled : filled + count], variants[filled : filled + count] = place + np.arange(count), variant
            restarts[filled], place, filled = 1, place + count, filled + count
        if moves_on:
            self.turn, self.places[reader], self.ends[reader], self.variants[reader] = reader, place, end, variant
        return Window(rows, stored, restarts, variants, reader if moves_on else -1)

    def state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("places", "ends", "turn", "variants", "memory")}

    def restore(self, state: Mapping[str, Any]) -> None:
        for name in self.state():
            setattr(self, name, np.copy(state[name])[()])


def window_around(buffer: Buffer, row: int, length: int, inputs: EncoderKind, rng: np.random.Generator) -> Window:
    """Of the agent's play. It starts from the state that the actor had, and so is never augmented."""
    rows = (row - rng.integers(length) + np.arange(length)) % len(buffer.transitions)
    restarts = (buffer.starts[rows] | (np.arange(length) == 0)).astype(np.float32)
    variants = np.zeros((length, len(inputs.mirrors) + 2), int)
    return Window(rows, buffer.memory[rows].astype(np.float32), restarts, variants)


def sequence_length(settings: UpdateSettings) -> int:
    return min(settings.sequence_length, settings.rows)


def weights_as_if_drawn(demos: Buffer, rows: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Readers meet every row equally often. These give each what its item's share and its priority would have."""
    sizes = np.array(list(demos.sizes.values()))
    of_item = np.minimum(shares / shares.sum() * sizes.sum() / np.maximum(sizes, 1), _MOST_WEIGHT)
    return of_item[demos.items[rows]] * demos.relative_priorities(rows) ** max(0, 1 - demos.importance)


def importance_of_windows(buffer: Buffer, rows: np.ndarray) -> np.ndarray:
    """One is drawn by the mean priority of its rows, and has a weight of 1 if that is the usual one."""
    means = buffer.relative_priorities(rows).sum(axis=1) / buffer.counted[rows].sum(axis=1)
    return means[:, None] ** -buffer.importance


def rarity_weights(demos: Buffer, power: float) -> np.ndarray:
    """For each row, its action's frequency within its item to minus `power`. An item's mean weight stays 1."""
    actions, weights = demos.labels, np.ones(len(demos.transitions), np.float32)
    for item in np.unique(demos.items[demos.counted & (actions >= 0)]) if power else ():
        own = (demos.items == item) & demos.counted & (actions >= 0)
        rarity = np.bincount(actions[own])[actions[own]] ** -float(power)
        weights[own] = rarity / rarity.mean()
    return weights


def later_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For [sequences, length] transitions: the rows that have their next states, and whether they can bootstrap."""
    count, length = rows.shape
    now, wanted = rows["frames"][:, :, 0, -1], np.moveaxis(rows["frames"][:, :, 1:, -1], 2, 0)
    matches = (wanted[..., None] == now[:, None, :]) & (np.arange(length) > np.arange(length)[:, None])
    later = matches.argmax(axis=-1) + length * np.arange(count)[:, None]
    usable = matches.any(axis=-1) | (np.moveaxis(rows["discounts"], 2, 0) == 0)
    return later.reshape(2, -1).astype(np.int32), usable.reshape(2, -1).astype(np.float32)
