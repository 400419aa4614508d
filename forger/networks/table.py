"""The table of networks. It imports none of them, so settings can be composed without TensorFlow."""

import pkgutil
from collections.abc import Mapping
from typing import Any, NamedTuple

from forger.errors import unknown


class Architecture(NamedTuple):
    """A row of the table.

    Attributes:
        network: a subclass of `layers.Network`, as MODULE:NAME.
        preset: the settings that `network=NAME` chooses.
        reads: the keys of `network` that it takes, of those that not all do.
        encoder_of: the world whose own encoder it is made for, if it is.
        cpu_kernels: whether `cpu_kernels` can run it.
    """

    network: str
    preset: Mapping[str, Any]
    reads: tuple[str, ...] = ()
    encoder_of: str | None = None
    cpu_kernels: bool = False

    def build(self, *arguments: Any) -> Any:
        return pkgutil.resolve_name(self.network)(*arguments)


_MAX, _PUBLISHED = {"dueling": "max"}, {"shared": False, "noisy": True}
ARCHITECTURES = {
    "general": Architecture("forger.networks.general:GeneralNetwork", _MAX, ("hidden", "trunk")),
    "minerl_dqfd": Architecture("forger.networks.paper:PaperNetwork", _PUBLISHED, cpu_kernels=True),
    "tf1_minerl_dqfd": Architecture("forger.networks.paper:PaddedPaperNetwork", _PUBLISHED, cpu_kernels=True),
    "tiles": Architecture("forger.worlds.crafter.networks.tiles:TileNetwork", _MAX, ("channels", "hidden")),
    "sketch": Architecture(
        "forger.worlds.crafter.networks.sketch:SketchNetwork", _MAX, ("channels", "hidden"), encoder_of="crafter"
    ),
}


def architecture(name: str) -> Architecture:
    if name not in ARCHITECTURES:
        raise unknown("network", name, ARCHITECTURES)
    return ARCHITECTURES[name]
