"""Open weights in either layout."""

from dataclasses import replace
from pathlib import Path

from forger.agent.controller import require_weights
from forger.agent.original import is_original, read_original
from forger.agent.weights import MANIFEST, Weights, read_weights
from forger.chains.forms import read_chain
from forger.chains.rules import load_rules
from forger.config.sections import ControlSettings, WorldSettings
from forger.errors import ForgerError
from forger.io.files import PathLike


def open_weights(folder: Path, chain: PathLike | None = None) -> Weights:
    if not (folder / MANIFEST).exists() and is_original(folder):
        return read_original(folder, chain)
    weights = read_weights(folder)
    return replace(weights, chain=read_chain(chain, weights.rules, weights.items)) if chain else weights


def weights_to_play(folder: str, chain: str | None, world: WorldSettings, control: ControlSettings) -> Weights:
    """The weights in `folder`, under a command's settings."""
    saved = open_weights(Path(folder), chain)
    rules = load_rules(world.name, world.rules, saved.rules.items) if world.rules else saved.rules
    for what, theirs, ours in (
        ("the world", saved.world.name, world.name),
        ("a frame stack of", saved.world.frame_stack, world.frame_stack),
    ):
        if theirs != ours:
            raise ForgerError(f"{folder} is for {what} {theirs}, not {ours}. Leave that key out.")
    if bool(saved.world.encoder) != bool(world.encoder):
        raise ForgerError(
            f"{folder} was trained with world.encoder={saved.world.encoder or 'null'}. Leave that key out."
        )
    weights = replace(saved, world=world, control=control, rules=rules)
    require_weights(weights)
    return weights
