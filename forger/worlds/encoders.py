"""What a network takes in: a world's frames, or what an encoder makes of them."""

import copy
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from forger.config.sections import NetworkSettings, WorldSettings
from forger.demos.layout import Layout, Part
from forger.demos.trajectory import Trajectory
from forger.errors import ForgerError
from forger.io.files import require_version
from forger.io.plugins import blaming, resolve
from forger.networks.table import architecture
from forger.worlds import world_kind
from forger.worlds.protocol import Encoder, EncoderKind
from forger.worlds.reader import Reader, Reading
from forger.worlds.sampling import sample_of

_KEY = "world.encoder"
_SAMPLE_FRAMES, _SAMPLE_BYTES, _FRAMES_AT_ONCE = 20_000, 2**26, 1024


class Encoding(NamedTuple):
    """What weights record of the way from an observation to the network's input.

    `version` is their encoder's, if they have one, and a user's has the `layout` of what it gives.
    A network that takes parts by their kind has their `readings`, and the inventory's `items`.
    """

    version: int | None = None
    layout: Layout | None = None
    readings: tuple[Reading, ...] = ()
    items: tuple[str, ...] = ()


def latest_encoding(
    world: WorldSettings, network: NetworkSettings, episodes: Iterable[Trajectory], items: Iterable[str] = ()
) -> Encoding:
    """For new weights. What can't be known otherwise is found from `episodes`."""
    kind, row, encoding = world_kind(world), architecture(network), Encoding()
    if row.encoder_of and not world.encoder:
        return Encoding(max(kind.encoders, default=1))
    if not (world.encoder or row.by_kind):
        return encoding
    episodes = iter(episodes)
    if (first := next(episodes, None)) is None:
        raise ForgerError("There are no episodes to learn from. Add some with 'forger record' or 'forger import'.")
    if world.encoder:
        make, held = resolve(_KEY, world.encoder), Counter({item: int(n[0]) for item, n in first.inventory.items()})
        with blaming(_KEY, world.encoder):
            arrays = make()(kind.layout.observation_of(first.images[0]), held, None)
            encoding = Encoding(_version_of(make, world.encoder), layout := Layout.like(arrays, kind.actions))
            layout.pack(arrays)
    if not row.by_kind:
        return encoding
    every, before = [first, *episodes], _encoder(world, encoding)
    frames = (frame for episode in every for frame in frames_of(episode, before.start()))
    room, is_latest = min(_SAMPLE_FRAMES, _SAMPLE_BYTES // math.prod(before.layout.frame_shape)), network.version > 2
    readings = [Reading("text" if part.kind == "text" else "raw") for part in before.layout.parts]
    if not network.trunk:
        sample = sample_of(frames if is_latest else itertools.islice(frames, room), before.layout, room)
        readings = [Reading.of(part, sample[part.name], not is_latest) for part in before.layout.parts]
    if is_latest and not world.cell_size:  # a picture's cells would no longer be whole pixels
        pairs = zip(readings, before.layout.parts, strict=True)
        readings = [reading.fitted(part, network.picture_size) for reading, part in pairs]
    names = set(items).union(*(episode.inventory for episode in every))
    return encoding._replace(readings=tuple(readings), items=tuple(sorted(names)))


def network_input(world: WorldSettings, network: NetworkSettings, encoding: Encoding) -> EncoderKind:
    if made_for := architecture(network).encoder_of:
        if made_for != world.name or world.encoder:
            raise ForgerError(f"network={network.name} takes only {made_for}'s own encoder. Use network=general.")
        if (world.frame_skip, world.frame_stack) != (1, 1):
            raise ForgerError(
                f"network={network.name} remembers every frame. To skip or stack frames, use network=tiles or general."
            )
    before = _encoder(world, encoding)
    if not encoding.readings:
        return before
    reader = Reader(before.layout, encoding.readings, encoding.items, world.cell_size)
    mirrors = [reader.mirrored(mirror) for mirror in (() if world.encoder else world_kind(world).mirrors)]
    if None in mirrors:
        raise ForgerError(f"world.symmetries names an axis that is no side of a picture or a grid in {before.layout}.")
    return EncoderKind(reader.layout, lambda: _Read(before.start(), reader), tuple(filter(None, mirrors)))


def side_by_side(kinds: Sequence[EncoderKind]) -> EncoderKind:
    """Its frame is the bytes of each one's frame, end to end."""
    sizes = (math.prod(kind.layout.frame_shape) for kind in kinds)
    layout = Layout((Part((), "image", (1, sum(sizes), 1)),), kinds[0].layout.actions)

    def start() -> Encoder:
        encoders = [kind.start() for kind in kinds]
        return lambda *seen: np.concatenate([encode(*seen) for encode in encoders], axis=None).reshape(1, -1, 1)

    return EncoderKind(layout, start)


def frames_of(episode: Trajectory, encode: Encoder) -> Iterator[np.ndarray]:
    """An episode's frames, as an agent that played it would have had them."""
    actions, counts = [None, *episode.actions.tolist()], {item: n.tolist() for item, n in episode.inventory.items()}
    starts = range(0, len(actions), _FRAMES_AT_ONCE)
    images = (image for start in starts for image in episode.images[start : start + _FRAMES_AT_ONCE])
    held = ({item: levels[row] for item, levels in counts.items()} for row in range(len(actions)))
    return map(encode, images, held, actions)


def _encoder(world: WorldSettings, encoding: Encoding) -> EncoderKind:
    kind = world_kind(world)
    if encoding.version is None:
        is_image = kind.layout.frame_shape == kind.layout.parts[0].shape
        return EncoderKind(kind.layout, lambda: lambda frame, *_: frame, kind.mirrors if is_image else ())
    if encoding.layout:
        start = partial(_UserEncoder, world.encoder, kind.layout, encoding.version, encoding.layout)
        return EncoderKind(encoding.layout, start)
    require_version(encoding.version, max(kind.encoders), f"The encoder of these {kind.name} weights")
    return kind.encoders[encoding.version]


@dataclass
class _Read:
    encode: Encoder
    reader: Reader

    def __call__(self, frame: np.ndarray, inventory: Mapping[str, int], last_action: int | None) -> np.ndarray:
        return self.reader(self.encode(frame, inventory, last_action), inventory, last_action)

    def __deepcopy__(self, _memo: object) -> "_Read":
        return _Read(copy.deepcopy(self.encode), self.reader)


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
