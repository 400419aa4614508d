"""Agreement on held-out episodes: what pretraining prints, stops on and keeps its best weights by."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from forger.agent.runtime import Runtime
from forger.replay.buffer import Buffer
from forger.replay.frames import FrameFile
from forger.replay.preprocess import join
from forger.replay.sequences import rarity_weights

PATIENCE = 5
_MOST_ROWS, _ROWS_AT_ONCE = 8192, 256


def agreement(
    subagents: Runtime,
    demos: Buffer,
    frames: FrameFile,
    rare_actions: float,
    items: Sequence[str],
    most: int = _MOST_ROWS,
) -> dict[str, np.ndarray]:
    """For each of `items`, whether its best action is the demonstrated one, at each of its steps that counts.

    Steps weigh what they do in training. Otherwise a clone that only ever takes the commonest action would be kept.
    """
    wanted = np.isin(demos.items, [demos.names.index(item) for item in items]) & demos.counted & (demos.labels >= 0)
    agrees = np.zeros(len(demos.items), bool)

    def compare(places: np.ndarray, memories: Any) -> np.ndarray:
        rows, names = demos.transitions[places], [demos.names[n] for n in demos.items[places]]
        q, memory = subagents.step(names, join(frames.read(rows["frames"][:, 0])), memories)
        agrees[places] = q.argmax(axis=1) == demos.labels[places]
        return memory

    if subagents.state_size:  # the episodes go in step, as in play
        starts = np.flatnonzero(demos.starts)
        lengths = np.diff([*starts, len(demos.items)])
        memory = np.zeros((len(lengths), subagents.state_size), np.float32)
        for step in range(lengths.max()):
            memory[lengths > step] = compare(starts[lengths > step] + step, memory[lengths > step])
    else:
        places = np.flatnonzero(wanted)[:: 1 + wanted.sum() // most]
        wanted = np.isin(np.arange(len(wanted)), places)
        for start in range(0, len(places), _ROWS_AT_ONCE):
            some = places[start : start + _ROWS_AT_ONCE]
            compare(some, [()] * len(some))
    weighted = agrees * rarity_weights(demos, rare_actions).astype(float)
    own = {item: weighted[wanted & (demos.items == demos.names.index(item))] for item in items}
    return {item: rows for item, rows in own.items() if rows.size}


@dataclass
class Best:
    """The weights to keep. Later ones win unless they fall short by two standard errors, or luck would choose.

    `behind` counts the checks since then.
    """

    highest: float = 0.0
    parameters: Sequence[Any] = ()
    agreement: Mapping[str, float] | None = None
    update: int = 0
    behind: int = 0

    def consider(self, agrees: Mapping[str, np.ndarray], parameters: Sequence[Any], update: int) -> None:
        rows = np.concatenate(list(agrees.values()))
        share = float(rows.mean())
        self.highest, self.behind = max(self.highest, share), self.behind + 1
        if share + 2 * rows.std() / len(rows) ** 0.5 >= self.highest:
            self.parameters, self.update, self.behind = [np.array(tensor) for tensor in parameters], update, 0
            self.agreement = {item: float(own.mean()) for item, own in agrees.items()}
