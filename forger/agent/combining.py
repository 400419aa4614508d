"""One agent with the skills of several."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from forger.agent.snapshot import Snapshot
from forger.chains.chain import Chain, items_of
from forger.errors import ForgerError
from forger.worlds import world_kind


def combine_agents(names: Sequence[str], agents: Sequence[Snapshot]) -> Snapshot:
    for name, agent in zip(names, agents, strict=True):
        if not agent.chain:
            raise ForgerError(f"{name} is a flat agent, which has no skills to combine. Leave it out.")
        first, own = _what_must_match(agents[0]), _what_must_match(agent)
        if differences := [f"{what}: {first[what]} against {own[what]}" for what in first if first[what] != own[what]]:
            raise ForgerError(f"{names[0]} and {name} differ in {'; '.join(differences)}. Train them with the same.")
    every = [member for agent in agents for member in agent.members or [agent]]
    winners = {item: member for member in every for item in member.items}
    members = tuple(member for member in every if any(winner is member for winner in winners.values()))
    combined = replace(
        members[-1],
        chain=_chain_of(agents),
        trunk={},
        items={item: {} for item in winners},
        training={},
        graphs={},
        members=members,
    )
    combined.inputs  # noqa: B018  (refuses frames that are too large together)
    return combined


def _what_must_match(snapshot: Snapshot) -> dict[str, Any]:
    world, layout = snapshot.world, world_kind(snapshot.world).layout
    return {
        "the world": world.name,
        "world.id": world.id if world.layout else None,  # a built-in world's environments are one game
        "world.inventory": world.inventory,
        "the observation": layout,
        "the action table": world.action_table and zlib.crc32(world.action_table.encode()),
        "the encoder": world.encoder or (snapshot.encoding.version and f"{world.name}'s own") or "none",
        "the encoder's version": snapshot.encoding.version if world.encoder else None,
        "world.frame_skip": world.frame_skip,
        "world.frame_stack": world.frame_stack,
        "the rules": snapshot.rules.fingerprint(),
    }


def _chain_of(agents: Sequence[Snapshot]) -> Chain:
    """The later's, unless an earlier one's goes past it. With no rules to fill them in, earlier steps come first."""
    chain = agents[0].chain
    for later in agents[1:]:
        if later.chain[-1].item not in items_of(chain[:-1]):
            earlier = [step for step in chain if step.item not in items_of(later.chain) and not later.rules.known]
            chain = (*earlier, *later.chain)
    return chain
