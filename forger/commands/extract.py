"""Extract a chain from demonstrations."""

from collections.abc import Sequence
from pathlib import Path

from forger.chains.check import check_chain
from forger.chains.extract import Extraction, extract_chain
from forger.chains.forms import goal_of, write_chain
from forger.chains.routes import Played
from forger.chains.rules import Rules, rules_of
from forger.chains.sequences import read_sequences
from forger.commands.settings.schemas import ExtractSettings
from forger.config.sections import WorldSettings
from forger.demos.store import Demos
from forger.errors import ForgerError
from forger.io import console
from forger.io.outputs import require_replaceable

_MOST_NAMED = 8


def extract(settings: ExtractSettings) -> Extraction:
    path, source = Path(settings.chain), Path(settings.sequences or settings.demos or "demos.h5")
    spellings: set[str] = set()
    if settings.world.layout and not settings.sequences:  # a world of the user's own names its items itself
        with Demos(source, settings.world) as demos:
            spellings = demos.items
    rules = rules_of(settings.world, spellings)
    goal = goal_of(settings.goal, rules)
    if settings.demos and settings.sequences:
        raise ForgerError("Give demos= or sequences=, not both.")
    require_replaceable(path, "chain", [source, settings.world.rules], Path.is_file)  # it may hold this very chain
    recordings = (
        [(name, Played(sequence)) for name, sequence in read_sequences(source, rules).items()]
        if settings.sequences
        else _from_store(source, settings.world, rules, goal)
    )
    result = extract_chain([played for _, played in recordings], rules, goal)
    write_chain(result.chain, path, rules if settings.targets == "integers" else None)

    console.table(
        ["Step", "Hold", "Commands", f"Support in {len(recordings)} demonstrations"],
        [
            [number, step, ", ".join(map(str, step.commands)), f"{share:.0%}"]
            for number, (step, share) in enumerate(zip(result.chain, result.support, strict=True), 1)
        ],
    )
    if not rules.known:
        _say_who_follows(recordings, result)
    for change in result.changes:
        console.say(change)
    console.say(f"{check_chain(result.chain, rules).message} Wrote {path}")
    return result


def _from_store(path: Path, world: WorldSettings, rules: Rules, goal: str) -> list[tuple[str, Played]]:
    with Demos(path, world) as demos:
        demos.require_world(world)
        if demos.is_flat:
            raise ForgerError(
                f"{path} has no inventory, so it has no chain. 'forger pretrain' needs none for it. "
                "If its rewards mark progress, give world.inventory=rewards."
            )
        found = [(goal in demo.inventory or not rules.known, (demo.name, demo.played(rules))) for demo in demos]
    # Treechop's inventory has logs alone, so it has no say on other goals unless there is nothing else.
    return [recording for has_say, recording in found if has_say] or [recording for _, recording in found]


def _say_who_follows(recordings: Sequence[tuple[str, Played]], result: Extraction) -> None:
    pairs, rows = list(zip(recordings, result.followed, strict=True)), []
    for steps in sorted(set(result.followed), reverse=True):
        own = [f"{name} (scores {played.score:,g})" for (name, played), followed in pairs if followed == steps]
        more = [f"and {len(own) - _MOST_NAMED} more"] * (len(own) > _MOST_NAMED)
        rows.append([f"{steps} of {len(result.chain)}", "\n".join(own[:_MOST_NAMED] + more)])
    console.table(["Steps followed", "By"], rows)
