"""Extract a chain from demonstrations."""

from pathlib import Path

from forger.chains.chain import Chain
from forger.chains.check import check_chain
from forger.chains.extract import Extraction, extract_chain
from forger.chains.forms import goal_of, write_chain
from forger.chains.rules import Rules, load_rules
from forger.chains.sequences import read_sequences, sequence_of
from forger.commands.settings.schemas import ExtractSettings
from forger.demos.store import Demos
from forger.errors import ForgerError
from forger.io import console
from forger.io.files import require_writable


def extract(settings: ExtractSettings) -> Extraction:
    path, source = Path(settings.chain), Path(settings.sequences or settings.demos or "demos.h5")
    spellings: set[str] = set()
    if settings.world.layout and not settings.sequences:  # a world of the user's own names its items itself
        with Demos(source) as demos:
            spellings = demos.items
    rules = load_rules(settings.world.name, settings.world.rules, spellings)
    goal = goal_of(settings.goal, rules)
    if settings.demos and settings.sequences:
        raise ForgerError("Give demos= or sequences=, not both.")
    if path.resolve() == source.resolve():
        raise ForgerError(f"chain={path} would overwrite the input. Give another path.")
    require_writable(path.parent, "chain")
    sequences = (
        read_sequences(source, rules) if settings.sequences else _from_store(source, settings.world.name, rules, goal)
    )
    result = extract_chain(sequences, rules, goal)
    write_chain(result.chain, path, rules if settings.targets == "integers" else None)

    console.table(
        ["Step", "Hold", "Commands", f"Support in {len(sequences)} demonstrations"],
        [
            [number, step, ", ".join(map(str, step.commands)), f"{share:.0%}"]
            for number, (step, share) in enumerate(zip(result.chain, result.support, strict=True), 1)
        ],
    )
    for change in result.changes:
        console.say(change)
    console.say(f"{check_chain(result.chain, rules).message} Wrote {path}")
    return result


def _from_store(path: Path, world: str, rules: Rules, goal: str) -> list[Chain]:
    with Demos(path) as demos:
        demos.require_world(world)
        if demos.is_flat:
            raise ForgerError(f"{path} has no inventory, so it has no chain. 'forger pretrain' needs none for it.")
        found = [(goal in demo.inventory, sequence_of(demo.inventory, demo.commands, rules)) for demo in demos]
    # Treechop's inventory has logs alone, so it has no say on other goals unless there is nothing else.
    return [sequence for has_say, sequence in found if has_say] or [sequence for _, sequence in found]
