"""Make one agent with the skills of several."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from forger.agent.loading import goals_in_reach, open_weights
from forger.agent.storage import is_weights, read_weights, save_weights
from forger.agent.weights import Weights
from forger.chains.chain import Chain, items_of
from forger.commands.settings.schemas import CombineSettings
from forger.errors import ForgerError
from forger.hub.locate import locate_weights
from forger.io import console
from forger.io.files import owning
from forger.io.outputs import require_replaceable
from forger.worlds import world_kind


def combine(settings: CombineSettings) -> Path:
    if len(settings.weights) < 2:
        raise ForgerError("Give two agents or more, as weights=[FOLDER,FOLDER].")
    agents, folder = (
        [open_weights(locate_weights(name)) for name in settings.weights],
        Path(settings.run_dir) / "weights",
    )
    for name, agent in zip(settings.weights, agents, strict=True):
        if not agent.chain:
            raise ForgerError(f"{name} is a flat agent, which has no skills to combine. Leave it out.")
        first, own = _what_must_match(agents[0]), _what_must_match(agent)
        if differences := [f"{what}: {first[what]} against {own[what]}" for what in first if first[what] != own[what]]:
            raise ForgerError(
                f"{settings.weights[0]} and {name} differ in {'; '.join(differences)}. Train them with the same."
            )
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
    if folder.exists() and read_weights(folder).fingerprint() != combined.fingerprint():
        raise ForgerError(f"{folder} exists already. Give another run_dir=.")
    with owning(folder.parent):
        require_replaceable(folder, "run_dir", is_ours=is_weights)
        save_weights(combined, folder)
    sources = {item: name for name, agent in zip(settings.weights, agents, strict=True) for item in agent.items}
    console.table(["Skill", "From"], sources.items())
    console.say(f"Goals in its reach: {', '.join(goals_in_reach(combined)) or 'none'}.")
    console.say(f"Wrote {folder}. With no goal= it plays for {combined.chain[-1]}.")
    return folder


def _what_must_match(weights: Weights) -> dict[str, Any]:
    world, layout = weights.world, world_kind(weights.world).layout
    return {
        "the world": world.name,
        "world.id": world.id if world.layout else None,  # a built-in world's environments are one game
        "world.inventory": world.inventory,
        "the observation": layout,
        "the encoder": world.encoder or (weights.encoding.version and f"{world.name}'s own") or "none",
        "the encoder's version": weights.encoding.version if world.encoder else None,
        "world.frame_skip": world.frame_skip,
        "world.frame_stack": world.frame_stack,
        "the rules": weights.rules.fingerprint(),
    }


def _chain_of(agents: Sequence[Weights]) -> Chain:
    """The later's, unless an earlier one's goes past it. With no rules to fill them in, earlier steps come first."""
    chain = agents[0].chain
    for later in agents[1:]:
        if later.chain[-1].item not in items_of(chain[:-1]):
            earlier = [step for step in chain if step.item not in items_of(later.chain) and not later.rules.known]
            chain = (*earlier, *later.chain)
    return chain
