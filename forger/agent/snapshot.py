"""All that a trained agent is, whichever way it is stored or run."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from forger.chains.chain import Chain, items_of
from forger.chains.forms import to_tokens
from forger.chains.rules import Rules
from forger.config.sections import ControlSettings, NetworkSettings, WorldSettings
from forger.demos.trajectory import Trajectory
from forger.io.plugins import files_named_in
from forger.networks.table import resolved
from forger.replay.preprocess import Preprocessing
from forger.worlds.encoders import Encoding, latest_encoding, network_input, side_by_side
from forger.worlds.protocol import EncoderKind

Tensors = dict[str, np.ndarray]


class Graph(NamedTuple):
    """An ONNX model, and an item's head in it."""

    model: bytes
    head: int


@dataclass(frozen=True)
class Snapshot:
    """Everything that an agent needs to play. `trunk` is empty where each item has a network of its own.

    With no `chain` the agent is flat: one sub-agent, FLAT, plays for the world's own reward.

    `training` tells how it was made: settings, loss curves, and the demonstrations' time for each item.
    An export has `graphs` in place of tensors. A combined agent has its skills in `members`, the last of which gives
    it its settings. The `items` of both are then only names.
    """

    world: WorldSettings
    network: NetworkSettings
    control: ControlSettings
    chain: Chain
    rules: Rules
    trunk: Tensors = field(default_factory=dict)
    items: dict[str, Tensors] = field(default_factory=dict)
    training: dict[str, Any] = field(default_factory=dict)
    encoding: Encoding = field(default_factory=Encoding)
    graphs: dict[str, Graph] = field(default_factory=dict)
    members: tuple["Snapshot", ...] = ()

    @property
    def preprocessing(self) -> Preprocessing:
        return Preprocessing(self.world.frame_skip, self.world.frame_stack)

    @property
    def plays_for_score(self) -> bool:
        return self.world.counts_rewards or not self.chain

    @property
    def is_encoded(self) -> bool:
        return self.encoding != Encoding() or bool(self.members)

    @property
    def inputs(self) -> EncoderKind:
        if self.members:
            return side_by_side([member.inputs for member in self.members])
        return network_input(self.world, self.network, self.encoding)

    def member_with(self, item: str) -> int:
        """The later wins a tie."""
        return max(number for number, member in enumerate(self.members) if item in member.items)

    def play_settings(self, item: str, control: ControlSettings) -> tuple[ControlSettings, float]:
        """An item's control and repeat penalty. A member's skills keep their own, unless the whole's are changed."""
        if not self.members or item not in self.items:
            return control, self.world.rut_penalty
        own, last = self.members[self.member_with(item)], self.members[-1]
        world = own.world if self.world.rut_penalty == last.world.rut_penalty else self.world
        return own.control if control == last.control else control, world.rut_penalty

    def playing_at(self, temperature: float, repeat_penalty: float) -> "Snapshot":
        control = replace(self.control, temperature=temperature)
        return replace(self, control=control, world=replace(self.world, rut_penalty=repeat_penalty))

    @property
    def code(self) -> dict[str, str | None]:
        """The names of the code that an agent runs, whatever it plays in."""
        trunks = (one.network.trunk for one in self.members or [self] if not one.graphs)
        return {"network.trunk": next(filter(None, trunks), None), "world.encoder": self.world.encoder}

    @property
    def files(self) -> list[str]:
        """The user's Python files that a worker needs in order to play it."""
        return files_named_in(self.world, *(one.network for one in self.members or [self]))

    def fingerprint(self) -> str:
        """A hash of the tensors, which ties an evaluation to what it measured."""
        digest = hashlib.sha256()
        for tensors in (self.trunk, *self.items.values()):
            for name in sorted(tensors):
                digest.update(tensors[name].tobytes())
        for part in (
            *(graph.model for graph in self.graphs.values()),
            *(m.fingerprint().encode() for m in self.members),
        ):
            digest.update(part)
        return digest.hexdigest()

    def as_inputs(self) -> dict[str, Any]:
        """What tells a checkpoint that its stage began with this one."""
        chain, rules = to_tokens(self.chain), self.rules.fingerprint()
        return {"the weights": self.fingerprint()[:12], "the chain": chain, "the rules": rules}


def unscored(training: Mapping[str, Any]) -> dict[str, Any]:
    """For tensors that are about to change: scores belong to those that earned them."""
    return {name: value for name, value in training.items() if name != "validation"}


def blank_snapshot(
    world: WorldSettings,
    network: NetworkSettings,
    control: ControlSettings,
    chain: Chain,
    rules: Rules,
    episodes: Iterable[Trajectory] = (),
) -> Snapshot:
    """With no tensors yet. `episodes` show what the observations are like, if the network needs to know."""
    network = resolved(network)
    encoding = latest_encoding(world, network, episodes, [*items_of(chain), *rules.needs] if chain else ())
    network_input(world, network, encoding)  # refuses a network that can't take this world
    return Snapshot(world, network, control, chain, rules, encoding=encoding)
