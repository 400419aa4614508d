"""What a network takes in: a world's frames, or what an encoder makes of them."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from forger.config.sections import NetworkSettings, WorldSettings
from forger.demos.layout import Layout
from forger.errors import ForgerError
from forger.io.files import require_version
from forger.io.plugins import blaming, resolve
from forger.networks.table import architecture
from forger.step import Step
from forger.worlds import world_kind
from forger.worlds.protocol import EncoderKind

_KEY = "world.encoder"


class Encoding(NamedTuple):
    """What weights record of their encoder: its version and, if it is a user's, the layout of what it gives."""

    version: int
    layout: Layout | None = None


def latest_encoding(world: WorldSettings, network: NetworkSettings, first_step: Callable[[], Step]) -> Encoding | None:
    """For new weights. A user's encoder is tried on the `first_step` of an episode."""
    kind = world_kind(world)
    if not world.encoder:
        return Encoding(max(kind.encoders, default=1)) if architecture(network.name).encoder_of else None
    make, step = resolve(_KEY, world.encoder), first_step()
    with blaming(_KEY, world.encoder):
        arrays = make()(kind.layout.observation_of(step.image), Counter(step.inventory), None)
        layout = Layout.like(arrays, kind.actions)
        layout.pack(arrays)
    return Encoding(_version_of(make, world.encoder), layout)


def network_input(world: WorldSettings, network: NetworkSettings, encoding: Encoding | None) -> EncoderKind:
    kind, made_for = world_kind(world), architecture(network.name).encoder_of
    if made_for and (made_for != kind.name or world.encoder):
        raise ForgerError(f"network={network.name} takes only {made_for}'s own encoder. Use network=general.")
    if made_for and (world.frame_skip, world.frame_stack) != (1, 1):
        raise ForgerError(
            f"network={network.name} remembers every frame. To skip or stack frames, use network=tiles or general."
        )
    if encoding is None:
        return EncoderKind(kind.layout, lambda: lambda frame, inventory, last_action: frame, kind.mirrors)
    if encoding.layout:
        return EncoderKind(
            encoding.layout, partial(_UserEncoder, world.encoder, kind.layout, encoding.version, encoding.layout)
        )
    require_version(encoding.version, max(kind.encoders), f"The encoder of these {kind.name} weights")
    return kind.encoders[encoding.version]


class _UserEncoder:
    def __init__(self, name: str | None, observed: Layout, version: int, encoded: Layout) -> None:
        make = resolve(_KEY, name)
        if (found := _version_of(make, name)) != version:
            raise ForgerError(
                f"The weights were trained on version {version} of their encoder, and {name} is version {found}. "
                "Name the older code as world.encoder=, or train again."
            )
        self._name, self._observed, self._encoded = name, observed, encoded
        with blaming(_KEY, name):
            self._encode = make()

    def __call__(self, frame: np.ndarray, inventory: Mapping[str, int], last_action: int | None) -> np.ndarray:
        with blaming(_KEY, self._name):
            return self._encoded.pack(
                self._encode(self._observed.observation_of(frame), Counter(inventory), last_action)
            )


def _version_of(make: Any, name: str | None) -> int:
    version = getattr(make, "version", 1)
    if not isinstance(version, int):
        raise ForgerError(f"{_KEY}={name} has the version {version!r}. Make it a whole number.")
    return version
