"""Open weights in either layout."""

import contextlib
from dataclasses import replace
from pathlib import Path

from forger.agent.controller import require_weights
from forger.agent.original import is_original, read_original
from forger.agent.snapshot import Snapshot
from forger.agent.storage import MANIFEST, read_weights
from forger.chains.forms import read_chain
from forger.chains.goals import chain_to, goal_names, is_placed, read_goal
from forger.chains.rules import load_rules
from forger.config.sections import ControlSettings, WorldSettings
from forger.errors import ForgerError
from forger.io.files import PathLike
from forger.worlds import world_kind


def open_weights(folder: Path, chain: PathLike | None = None) -> Snapshot:
    if not (folder / MANIFEST).exists() and is_original(folder):
        return read_original(folder, chain)
    snapshot = read_weights(folder)
    return replace(snapshot, chain=read_chain(chain, snapshot.rules, snapshot.items)) if chain else snapshot


def with_goal(snapshot: Snapshot, goal: str | None) -> Snapshot:
    if not goal:
        return snapshot
    if not snapshot.chain:
        raise ForgerError("A flat agent plays for the world's reward, and has no skills to plan with. Leave goal= out.")
    chain, rules = snapshot.chain, snapshot.rules
    planned = chain_to(*read_goal(str(goal), goal_names(chain, rules, snapshot.items)), chain, rules)
    if (
        is_placed(last := planned[-1], rules)
        and not rules.issues_commands
        and world_kind(snapshot.world).action_for(last.commands[0]) is None
    ):
        raise ForgerError(f"This world has no action that is known to place {last.item}. Give an item as the goal.")
    return replace(snapshot, chain=planned)


def goals_in_reach(snapshot: Snapshot) -> list[str]:
    reached = []
    for name in goal_names(snapshot.chain, snapshot.rules, snapshot.items) if snapshot.chain else ():
        with contextlib.suppress(ForgerError):
            require_weights(with_goal(snapshot, name))
            reached.append(name)
    return reached


def require_trainable(snapshot: Snapshot, folder: PathLike) -> None:
    if snapshot.graphs or snapshot.members:
        what, again = ("a combined agent", "combine") if snapshot.members else ("an export", "export")
        raise ForgerError(f"{folder} is {what}, which only plays. Train what it was made from, and {again} again.")


def snapshot_to_play(
    folder: str, chain: str | None, world: WorldSettings, control: ControlSettings, goal: str | None = None
) -> Snapshot:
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
    world = replace(world, action_table=saved.world.action_table)
    snapshot = with_goal(replace(saved, world=world, control=control, rules=rules), goal)
    require_weights(snapshot, Path(folder))
    return snapshot
