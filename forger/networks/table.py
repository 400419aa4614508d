"""The table of networks. It imports none of them, so settings can be composed without TensorFlow."""

import math
import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from forger.config.sections import NetworkSettings
from forger.errors import ForgerError, unknown


class Architecture(NamedTuple):
    """A row of the table.

    Attributes:
        network: a subclass of `layers.Network`, as MODULE:NAME.
        preset: the settings that `network=NAME` chooses. A dotted key is of `learner`.
        reads: the keys of `network` that it takes, of those that not all do.
        encoder_of: the world whose own encoder it is made for, if it is.
        by_kind: whether it takes each part of an observation as `worlds.reader` reads it, and the inventory.
        older: the row that `network.version=1` means, if there is another.
        portable: whether it is written in `ops` alone, so that it plays and learns on the CPU's kernels.
    """

    network: str
    preset: Mapping[str, Any]
    reads: tuple[str, ...] = ()
    encoder_of: str | None = None
    by_kind: bool = False
    older: "Architecture | None" = None
    portable: bool = False

    def build(self, *arguments: Any) -> Any:
        return pkgutil.resolve_name(self.network)(*arguments)


_MOST_PATCHES = 16  # along a side
_MAX: dict[str, Any] = {"dueling": "max"}
_PUBLISHED = {"shared": False, "noisy": True}
_GENERAL_LEARNER = {
    "batch_size": 256,
    "optimiser": "muon",
    "learning_rate": 4e-3,
    "weight_decay": None,
    "max_gradient_norm": 1.0,
}
_SKETCH_LEARNER = _GENERAL_LEARNER | {"batch_size": None, "td_share": 0.03, "gamma": 0.997, "learning_rate": 6e-3}
_SKETCH = Architecture(
    "forger.worlds.crafter.networks.sketch:SketchNetwork",
    _MAX | {f"learner.{name}": value for name, value in _SKETCH_LEARNER.items()},
    ("channels", "hidden"),
    encoder_of="crafter",
    portable=True,
)
ARCHITECTURES = {
    "general": Architecture(
        "forger.networks.general:GeneralNetwork",
        _MAX | {f"learner.{name}": value for name, value in _GENERAL_LEARNER.items()},
        ("channels", "blocks", "hidden", "trunk", "memory", "version", "picture_size"),
        by_kind=True,
        portable=True,
        older=Architecture("forger.networks.general_v1:GeneralNetwork", _MAX, ("hidden", "trunk", "version")),
    ),
    "minerl_dqfd": Architecture("forger.networks.paper:PaperNetwork", _PUBLISHED, portable=True),
    "tf1_minerl_dqfd": Architecture("forger.networks.paper:PaddedPaperNetwork", _PUBLISHED, portable=True),
    "tiles": Architecture("forger.worlds.crafter.networks.tiles:TileNetwork", _MAX, ("channels", "hidden")),
    "sketch": _SKETCH,
    "equivariant": _SKETCH._replace(network="forger.worlds.crafter.networks.equivariant:EquivariantNetwork"),
}


def patch_side(sides: Sequence[int]) -> int:
    """Of the squares that the general learner cuts a picture into."""
    return min(math.ceil(max(sides) / _MOST_PATCHES), *sides)


def architecture(network: NetworkSettings) -> Architecture:
    if network.name not in ARCHITECTURES:
        raise unknown("network", network.name, ARCHITECTURES)
    row = ARCHITECTURES[network.name]
    return row.older if row.older and network.version == 1 else row


def resolved(network: NetworkSettings) -> NetworkSettings:
    """As weights record it: with memory chosen, and nothing in the keys that its architecture doesn't have."""
    if "memory" not in architecture(network).reads:
        return replace(network, memory=None, version=1, picture_size=None)
    if network.memory and not network.shared:
        raise ForgerError("Memory passes from item to item through their shared trunk. Leave network.shared=false out.")
    return replace(network, memory=network.shared if network.memory is None else network.memory)
