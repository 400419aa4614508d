"""From frames to states. Demonstrations, play and evaluation all go through here."""

from dataclasses import dataclass
from functools import cache

import numpy as np


@dataclass(frozen=True)
class Preprocessing:
    """A state is `stack` frames, `skip` game frames apart, oldest first along the channels."""

    skip: int
    stack: int

    @property
    def span(self) -> int:
        """How many of the latest frames a state can reach into."""
        return (self.stack - 1) * self.skip + 1

    def rows(self, now: np.ndarray | int) -> np.ndarray:
        """The frames of the state at each `now`, counted from a subtask's first, which repeats where needed."""
        return np.maximum(np.asarray(now)[..., None] - self.skip * np.arange(self.stack)[::-1], 0)

    @cache  # noqa: B019
    def rows_of(self, now: int) -> list[int]:
        """`rows` for one frame in play, where `now` stays below `span`."""
        return self.rows(now).tolist()

    def state_shape(self, frame_shape: tuple[int, ...]) -> tuple[int, ...]:
        return (*frame_shape[:-1], frame_shape[-1] * self.stack)


def join(frames: np.ndarray) -> np.ndarray:
    """[..., stack, height, width, channels] to [..., height, width, stack * channels]."""
    *lead, stack, height, width, channels = frames.shape
    if stack > 1 and channels <= 4:
        from forger.replay.interleave import interleave  # imports numba, which takes a second

        flat = np.ascontiguousarray(frames).reshape(-1, stack, height * width * channels)
        frames = interleave(flat, (0,) * stack, (0,) * channels)
    else:
        frames = np.moveaxis(frames, -4, -2)
    return frames.reshape(*lead, height, width, stack * channels)
