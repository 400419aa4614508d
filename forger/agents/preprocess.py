"""From frames to states. Demonstrations, play and evaluation all go through here."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from forger.demos.layout import Layout, Part
from forger.errors import ForgerError
from forger.settings import NetworkSettings, WorldSettings
from forger.worlds import world_kind
from forger.worlds.protocol import WorldKind


def world_as_seen(world: WorldSettings, network: NetworkSettings) -> WorldKind:
    """The world with the frames that the network takes. It has a `sketch` only if those are sketches."""
    kind = world_kind(world)
    if network.name != "sketch":
        return replace(kind, sketch=None)
    if not kind.sketch:
        raise ForgerError(f"network=sketch is for Crafter, and {kind.name} has no sketch. Use network=general.")
    if (world.frame_skip, world.frame_stack) != (1, 1):
        raise ForgerError("network=sketch remembers every frame. To skip or stack frames, use network=tiles.")
    return replace(kind, layout=Layout((Part((), "image", kind.sketch.shape),), kind.actions), mirrors=(kind.sketch,))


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
        from forger.agents.interleave import interleave  # imports numba, which takes a second

        flat = np.ascontiguousarray(frames).reshape(-1, stack, height * width * channels)
        frames = interleave(flat, (0,) * stack, (0,) * channels)
    else:
        frames = np.moveaxis(frames, -4, -2)
    return frames.reshape(*lead, height, width, stack * channels)
