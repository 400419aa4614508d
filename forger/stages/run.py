"""Go through a recipe's stages in one folder. Run again, it skips those that are finished."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml

from forger import console
from forger.chains.forms import goal_of, read_chain, write_chain
from forger.chains.rules import load_rules
from forger.demos.store import Demos
from forger.errors import ForgerError
from forger.files import read_document, write_text
from forger.hub.logger import require_login
from forger.settings import (
    EvaluateSettings,
    ExtractSettings,
    ForgeSettings,
    ImportSettings,
    PretrainSettings,
    RecordSettings,
    RunSettings,
)
from forger.stages.evaluate import evaluate
from forger.stages.extract import extract
from forger.stages.import_demos import import_demos
from forger.stages.record import record, require_player

_SHARED_KEYS = ("world", "network", "learner", "online", "control", "logger", "workers", "goal", "seed")
# Keys that don't shape the demonstrations or the weights, and so may change between runs in one folder.
_FREE_KEYS = ("workers", "logger", "evaluate", "control", "run_dir", "recipe", "trust", "world.ports", "world.layout")


def run(settings: RunSettings) -> dict[str, Any]:
    suffix = f"-seed{settings.seed}" if settings.seed else ""
    folder = Path(settings.run_dir or f"runs/{Path(settings.recipe).stem}{suffix}")
    world = settings.world
    demos, chain, weights = settings.demos or str(folder / "demos.h5"), folder / "chain.json", folder / "weights"
    rules = load_rules(world.name, world.rules)
    goal = goal_of(settings.goal, rules)
    given_chain = read_chain(settings.chain, rules) if settings.chain else None
    if not (settings.demos or settings.source):
        require_player(world, settings.record.player)
    require_login(settings.logger)
    _claim(folder, settings)
    forges = settings.forge.steps is not None or settings.forge.minutes is not None
    pretrained = folder / "pretrained" / "weights" if forges else weights

    if pretrained.exists() or weights.exists():
        console.say(f"{pretrained} is trained already.")
    else:
        if settings.source and not settings.demos:
            import_demos(ImportSettings(settings.source, demos, world))
        elif not settings.demos:
            record(_for_stage(RecordSettings, settings, settings.record, demos=demos))
        with Demos(demos) as store:
            flat = store.is_flat
        if given_chain:
            write_chain(given_chain, chain)
        elif not flat:
            extract(ExtractSettings(world, demos, goal=goal, chain=str(chain)))

        from forger.stages.pretrain import pretrain  # TensorFlow takes seconds to import, so show progress first

        files: dict[str, str | Path] = {"demos": demos, "chain": chain, "run_dir": pretrained.parent}
        pretrain(_for_stage(PretrainSettings, settings, settings.pretrain, **files))
    if not weights.exists():
        from forger.stages.forge import forge

        forge(_for_stage(ForgeSettings, settings, settings.forge, demos=demos, weights=pretrained, run_dir=folder))

    return evaluate(_for_stage(EvaluateSettings, settings, settings.evaluate, weights=weights, run_dir=folder))


def _for_stage(schema: Any, settings: RunSettings, own: Any, **paths: str | Path) -> Any:
    """A command's settings: the run's shared sections, the stage's own keys, and its files."""
    shared = {name: getattr(settings, name) for name in _SHARED_KEYS if name in schema.__dataclass_fields__}
    return schema(**shared, **asdict(own), **{name: str(path) for name, path in paths.items()})


def _claim(folder: Path, settings: RunSettings) -> None:
    """Write config.yaml, unless the folder holds the work of a run with other settings."""
    path, config = folder / "config.yaml", asdict(settings) | {"run_dir": None}
    if (folder / "weights").exists() and not path.exists():
        raise ForgerError(f"{folder} holds weights that 'forger run' didn't make. Give another run_dir=.")
    if path.exists() and any((folder / name).exists() for name in ("demos.h5", "pretrained", "weights")):
        old, new = _flatten(read_document(path)), _flatten(config)
        changed = [key for key in new if key in old and old[key] != new[key] and not key.startswith(_FREE_KEYS)]
        if changed:
            changes = ", ".join(f"{key} was {old[key]} and is now {new[key]}" for key in changed)
            raise ForgerError(
                f"{folder} holds a run with other settings: {changes}. Give another run_dir=, or delete it."
            )
    write_text(path, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))


def _flatten(config: Any) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in config.items() if isinstance(config, dict) else ():
        flat |= {f"{name}.{key}": inner for key, inner in value.items()} if isinstance(value, dict) else {name: value}
    return flat
