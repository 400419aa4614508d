"""From frames to states. Demonstrations, play and evaluation all go through here."""

from dataclasses import dataclass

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

    def state_shape(self, frame_shape: tuple[int, ...]) -> tuple[int, ...]:
        return (*frame_shape[:-1], frame_shape[-1] * self.stack)


def join(frames: np.ndarray) -> np.ndarray:
    """[..., stack, height, width, channels] to [..., height, width, stack * channels]."""
    moved = np.moveaxis(frames, -4, -2)
    return moved.reshape(*moved.shape[:-2], moved.shape[-2] * moved.shape[-1])
