"""A key that is accepted takes effect, or is refused. One that is only out of place costs nothing, and is warned of."""

import contextlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import pairwise
from typing import Any

from forger.agent.loading import open_weights
from forger.agent.snapshot import Snapshot
from forger.chains.rules import Rules, rules_of
from forger.config.keys import Key, keys_of, sections_of, value_of
from forger.config.presets import preset_names, read_preset
from forger.config.sections import NetworkSettings
from forger.demos.store import Demos
from forger.errors import ForgerError
from forger.io import console
from forger.io.files import user_path
from forger.networks.table import ARCHITECTURES, architecture, resolved
from forger.worlds import OWN, world_kind
from forger.worlds.protocol import WorldKind
from forger.worlds.reader import LEAST_GRID

_OTHER_STAGE = "it needs a stage"


def require_effect(settings: Any, given: Collection[str]) -> None:
    """`given` are keys, and the groups that were chosen."""
    job, idle = Job(settings), defaultdict(list)
    for name in sorted(given):
        with contextlib.suppress(ForgerError):  # the command has more to say about an input that can't be read
            if reason := _why_idle(name, job):
                idle[reason, _is_only_out_of_place(name, reason)].append(name)
    refused: list[str] = []
    for (reason, is_harmless), names in idle.items():
        (console.warn if is_harmless else refused.append)(f"{', '.join(names)}: no effect here, since {reason}.")
    if refused:
        raise ForgerError(f"{' '.join(refused)} Give what it needs, or leave it out.")


def _is_only_out_of_place(name: str, reason: str) -> bool:
    """Such a key changes no result in any command, or describes the world to another stage."""
    section = name.partition(".")[0]
    return section == "workers" or name == "world.timeout" or (section == "world" and reason.startswith(_OTHER_STAGE))


def _why_idle(name: str, job: "Job") -> str:
    keys, sections = keys_of(type(job.settings)), sections_of(type(job.settings))
    name = name if name in keys or name in sections else name.rpartition(".")[0]  # an entry of a dict
    for need in (keys[name].key if name in keys else sections.get(name, Key())).needs:
        if not need.holds(job):
            return f"it needs {need.what}"
    section, _, inner = name.partition(".")
    if name == "world.inventory" and job.settings.world.counts_rewards:
        return ""  # every world has rewards, and every store
    if section == "world" and inner in _read_by(preset_names("world")) and inner not in job.world_keys:
        return "this world doesn't read it"
    if section == "network" and inner in {key for row in ARCHITECTURES.values() for key in row.reads}:
        return "" if inner in architecture(job.network).reads else f"network={job.network.name} doesn't read it"
    twin = f"online.{inner}"
    if section == "learner" and job.stages == {"forge"} and twin in keys and keys[twin].key.over_learner:
        return "" if job.value_of(twin) in (None, job.value_of(name)) else f"{twin} takes its place"
    return ""


def _read_by(worlds: Iterable[str]) -> set[str]:
    return {name for world in worlds for name in read_preset("world", world).reads}


class Job:
    """What a `Need` may ask about. Files are opened only for the keys that were given."""

    def __init__(self, settings: Any) -> None:
        self.settings = settings
        self.stages: set[str] = getattr(settings, "stages", {getattr(settings, "stage", "")})

    def value_of(self, name: str) -> Any:
        """A stage's own key is in that stage's section in `forger run`."""
        keys = keys_of(type(self.settings))
        return value_of(self.settings, name if name in keys else next(key for key in keys if key.endswith(f".{name}")))

    @cached_property
    def snapshot(self) -> Snapshot | None:
        folder = getattr(self.settings, "weights", None)
        return open_weights(user_path(folder), getattr(self.settings, "chain", None)) if folder else None

    @property
    def network(self) -> NetworkSettings:
        return self.snapshot.network if self.snapshot else self.settings.network

    @property
    def reads_by_kind(self) -> bool:
        return architecture(self.network).by_kind

    @property
    def has_cells(self) -> bool:
        """What an encoder gives isn't known yet, and other networks are for pictures."""
        if not self.reads_by_kind:
            return True
        sides = (min(pair) for part in self.kind.layout.parts for pair in pairwise(part.shape))
        return not self.network.trunk and (bool(self.settings.world.encoder) or max(sides, default=0) >= LEAST_GRID)

    @property
    def has_memory(self) -> bool:
        return bool(resolved(self.network).memory)

    @property
    def kind(self) -> WorldKind:
        return world_kind(self.settings.world)

    @property
    def clusters_actions(self) -> bool:
        makes_agent = "pretrain" in self.stages or (self.stages == {"forge"} and not self.settings.weights)
        controls = makes_agent and not self.settings.world.action_table and self.kind.layout.controls
        return bool(controls and not controls.is_whole.all())

    @property
    def is_own(self) -> bool:
        return self.settings.world.name in OWN

    @cached_property
    def world_keys(self) -> set[str]:
        """Recordings say themselves which world they are of."""
        from forger.worlds.importers import find_recordings, world_of

        worlds = {self.settings.world.name}
        if self.stages == {"import"} and getattr(self.settings, "source", None):
            worlds = {world_of(find_recordings(self.settings.source), self.settings.world.id)["name"]} & {*OWN}
        return _read_by(worlds)

    @cached_property
    def rules(self) -> Rules:
        world = self.settings.world
        return self.snapshot.rules if self.snapshot and not world.rules else rules_of(world)

    @property
    def has_chain(self) -> bool:
        return self.has_inventory and not getattr(self.settings, "flat", False)

    @cached_property
    def has_inventory(self) -> bool:
        settings = self.settings
        if "pretrain" not in self.stages:
            return bool(self.snapshot.chain if self.snapshot else settings.chain)
        if settings.demos:
            with Demos(settings.demos, settings.world) as demos:
                return not demos.is_flat
        return "inventory" not in self.world_keys or bool(settings.world.inventory)
