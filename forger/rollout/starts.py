"""Where an episode of forging begins: a reset, or a saved state of play or of a recording."""

import math
import pickle
from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple, cast

from forger.agent.policy import PolicyState
from forger.errors import ForgerError
from forger.step import Step
from forger.worlds.protocol import Rewindable, World


class Origin(StrEnum):
    """Of a start. Only a hand-over's tries say how a subtask fares in real play; a reset is the first subtask's."""

    HAND_OVER = "hand-over"
    RECORDING = "recording"
    SETBACK = "setback"  # just before a death, or just after a lost life


class SavedState(NamedTuple):
    """A world and its player at one moment."""

    world: Any
    policy: Mapping[str, Any]
    inventory: dict[str, int]

    @classmethod
    def of(cls, world: World, policy: PolicyState, step: Step) -> "SavedState":
        return cls(cast(Rewindable, world).save(), policy.save(), dict(step.inventory))

    def restore(self, world: World, policy: PolicyState) -> Step:
        cast(Rewindable, world).restore(self.world)
        policy.restore(self.policy, self.inventory)
        return Step(None, self.inventory)

    def to_bytes(self) -> bytes:
        """For the way between workers. The learner passes these on, and never opens them."""
        try:
            return pickle.dumps(tuple(self), protocol=5)
        except (AttributeError, TypeError, pickle.PicklingError) as error:
            raise ForgerError(
                f"A saved state can't be sent to another worker ({error}). Have save() return arrays and plain "
                "containers, or give online.saved_starts=false."
            ) from error

    @classmethod
    def from_bytes(cls, sent: bytes) -> "SavedState":
        return cls(*pickle.loads(sent))


class Start(NamedTuple):
    """Of a try at the chain's step number `stage`. With no `state` it is a reset.

    A recording's is `back` frames before that step's end. One that goes on from the round before has had `frames`,
    and has stalled when those come to its `patience`. If its stage has waypoints, it was last seen at `waypoint`,
    and only one beyond the `furthest` so far wins it more time.
    """

    stage: int = 0
    state: Any = None  # a `SavedState`, or its bytes
    origin: str = Origin.HAND_OVER
    back: int = 0
    frames: int = 0
    patience: float = math.inf
    waypoint: int = 0
    furthest: int = -1
