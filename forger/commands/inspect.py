"""Summarise a store, a chain, weights or a run."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import median

import numpy as np
from rich.filesize import decimal

from forger.agent.loading import goals_in_reach, open_weights
from forger.agent.original import is_original
from forger.agent.storage import MANIFEST
from forger.algorithms.corrections import help_needed
from forger.algorithms.segments import cut_segments
from forger.chains.chain import Chain, items_of
from forger.chains.check import check_chain
from forger.chains.extract import extract_chain
from forger.chains.forms import read_chain, world_named_in
from forger.chains.rules import NO_RULES, Rules, load_rules
from forger.chains.sequences import sequence_of
from forger.commands.settings.schemas import InspectSettings, is_store
from forger.commands.stores import with_action_table
from forger.config.sections import WorldSettings
from forger.demos.store import Demos
from forger.demos.trajectory import Trajectory
from forger.errors import ForgerError
from forger.evaluation.pictures import contact_sheet
from forger.evaluation.scores import print_rates, read_evaluation
from forger.hub.locate import locate_weights
from forger.io import console
from forger.io.outputs import write_outputs
from forger.worlds import world_kind

_MOST_LISTED = 40


def inspect(settings: InspectSettings) -> None:
    if not settings.source:
        raise ForgerError("Give source= a store, a chain, a weights folder or a run's folder.")
    path = Path(settings.source)
    if is_store(path):
        _store(path, settings.chain, Path(settings.sheet))
    elif (folder := locate_weights(settings.source) if not path.is_file() or path.suffix == ".zip" else path).is_dir():
        if (folder / MANIFEST).exists() or is_original(folder):
            _weights(folder)
        else:
            _run(folder, settings)
    else:
        rules = load_rules(world_named_in(path, default="custom"))
        _chain(read_chain(settings.source, rules), rules)


def _run(folder: Path, settings: InspectSettings) -> None:
    demos, chain, weights, evaluation = (folder / n for n in ("demos.h5", "chain.json", "weights", "evaluation.json"))
    if not any(path.exists() for path in (demos, weights, evaluation)):
        raise ForgerError(f"{folder} holds no demos.h5, weights or evaluation.json. Check source=.")
    console.say(f"{folder} is a run of {_size(folder)}.", "bold")
    if demos.exists():
        _store(demos, settings.chain or (str(chain) if chain.exists() else None), Path(settings.sheet))
    if weights.exists():
        _weights(weights)
    if evaluation.exists():
        try:
            summary = read_evaluation(evaluation)
            if (weights / MANIFEST).exists() and summary["weights"] != open_weights(weights).fingerprint():
                console.say(f"{evaluation} is of other weights than {weights}. Evaluate again to score those.", "bold")
                return
            console.say(f"{evaluation}: {len(summary['episodes'])} episodes.", "bold")
            print_rates(summary)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ForgerError(f"{evaluation} is damaged ({error!r}). Evaluate again.") from error


def _store(path: Path, chain_file: str | None, sheet: Path) -> None:
    with Demos(path) as store:
        demos, layout = list(store), store.layout or world_kind(store.world).layout
        lengths, sources = [len(demo) for demo in demos], Counter(demo.source for demo in demos)
        console.say(f"{path}: {len(demos)} episodes of {store.world}, {sum(lengths):,} steps, {_size(path)}.", "bold")
        if not demos:
            return
        console.say(f"Steps an episode: {min(lengths)} to {max(lengths)}, median {median(lengths):g}.")
        console.say(f"Sources: {', '.join(f'{count} {name}' for name, count in sources.items())}. It has {layout}.")
        if versions := sorted({demo.game_version for demo in demos if demo.game_version}):
            console.say(f"Recorded in {', '.join(versions)}.")
        rules = NO_RULES if store.counts_rewards else load_rules(store.world)
        chain = read_chain(chain_file, rules) if chain_file else _likely_chain(store, rules)
        world = store.recorded_in
        segments = [piece for cut in cut_segments(demos, chain, rules, world) for piece in cut]
        gained = Counter(item for demo in demos for item in items_of(sequence_of(demo.inventory, (), NO_RULES)))
        rows = []
        for item in dict.fromkeys([*(step.item for step in chain), *gained, *(piece.item for piece in segments)]):
            steps = [piece.end - piece.start for piece in segments if piece.item == item]
            rows.append([item, gained[item], len(steps), f"{sum(steps):,}"])
        console.table(["Item", "Episodes that gain it", "Segments", "Steps in them"], rows)
        _episodes(demos)
        try:
            world = with_action_table(world, demos)
        except ForgerError as error:  # a store that can't be learned from is still worth a look
            console.warn(str(error))
        else:
            _actions_and_help(path, world, chain, rules)
        with store.reading():
            png = contact_sheet(demos, layout)
    if sheet.suffix.lower() != ".png":
        raise ForgerError(f"sheet={sheet} must end in .png.")
    write_outputs({sheet: png}, "sheet")
    console.say(f"Wrote {sheet}: an episode to a row, from its start to its end.")


def _episodes(demos: Sequence[Trajectory]) -> None:
    listed = list(enumerate(demos))
    if len(listed) > _MOST_LISTED:
        listed = sorted(listed, key=lambda numbered: numbered[1].rewards.sum())[:_MOST_LISTED]
        console.say(f"The {_MOST_LISTED} episodes with the least reward:")
    rows = [[number, demo.name, f"{len(demo):,}", f"{demo.rewards.sum():g}"] for number, demo in listed]
    console.table(["Number", "Episode", "Steps", "Reward"], rows)


def _actions_and_help(path: Path, world: WorldSettings, chain: Chain, rules: Rules) -> None:
    with Demos(path, world) as store:
        names, help_ = world_kind(world).actions, help_needed(store, chain, rules, world)
        taken = np.bincount(np.concatenate([demo.actions for demo in store]), minlength=len(names))
    console.table(["Action", "Share"], zip(names, map("{:.1%}".format, taken / taken.sum()), strict=False))
    if help_:
        rows = [[item, f"{played:,}", f"{helped:,}", f"{helped / played:.0%}"] for item, played, helped in help_]
        console.table(["Item", "Steps in corrections", "Corrected", "Share"], rows)
        console.say(f"{help_[0][0]} needed the most help." if help_[0][2] else "The agent needed no help.")


def _likely_chain(store: Demos, rules: Rules) -> Chain:
    try:
        return extract_chain([demo.played(rules) for demo in store], rules, rules.goal).chain
    except ForgerError:
        return ()  # nothing is gained, so episodes stay whole


def _weights(folder: Path) -> None:
    snapshot = open_weights(folder)
    world, network, training = snapshot.world, snapshot.network, snapshot.training
    console.say(f"{folder}: weights for {world.id or world.name}, {_size(folder)}.", "bold")
    trunks = (
        f"{len(snapshot.members)} combined agents"
        if snapshot.members
        else "one trunk"
        if network.shared
        else "one for each item"
    )
    console.say(f"Network {network.name}, {trunks}{', exported' * bool(snapshot.graphs)}.")
    if how := training.get("settings"):
        console.say(f"Pretrained on {how.get('demonstrations')} demonstrations for {how.get('updates')} updates.")
    if how := training.get("forge_settings"):
        console.say(f"Forged for {how.get('steps')} steps and {how.get('updates')} updates.")
    members = snapshot.members or [snapshot]
    parts = [("(trunk)", one.trunk) for one in members if one.trunk]
    parts += {item: tensors for one in members for item, tensors in one.items.items()}.items()
    rows = [
        [name, f"{sum(tensor.size for tensor in tensors.values()):,}" if tensors else ""] for name, tensors in parts
    ]
    console.table(["Sub-agent", "Parameters"], rows)
    if snapshot.chain:
        _chain(snapshot.chain, snapshot.rules)
        console.say(f"Skills: {', '.join(snapshot.items)}.")
        console.say(f"Goals in its reach: {', '.join(goals_in_reach(snapshot)) or 'none'}.")


def _chain(chain: Chain, rules: Rules) -> None:
    rows = [[number, step, ", ".join(map(str, step.commands))] for number, step in enumerate(chain, 1)]
    console.table(["Step", "Hold", "Commands"], rows)
    console.say(check_chain(chain, rules).message)


def _size(path: Path) -> str:
    return decimal(sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file()))
