"""Go through a recipe's stages in one folder. Run again, it goes on from where it stopped."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml

from forger import console
from forger.chains.chain import Chain
from forger.chains.forms import goal_of, read_chain, write_chain
from forger.chains.rules import load_rules
from forger.demos.store import Demos
from forger.errors import ForgerError
from forger.files import owning, read_document, write_text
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
from forger.stages.checkpoint import require_same
from forger.stages.evaluate import evaluate
from forger.stages.extract import extract
from forger.stages.import_demos import import_demos
from forger.stages.record import record, require_player

_SHARED_KEYS = ("world", "network", "learner", "online", "control", "logger", "workers", "goal", "seed")


def run(settings: RunSettings) -> dict[str, Any]:
    suffix = f"-seed{settings.seed}" if settings.seed else ""
    folder = Path(settings.run_dir or f"runs/{Path(settings.recipe).stem}{suffix}")
    demos, weights = Path(settings.demos or folder / "demos.h5"), folder / "weights"
    forges = settings.forge.steps is not None or settings.forge.minutes is not None
    pretrained = folder / "pretrained" / "weights" if forges else weights
    rules = load_rules(settings.world.name, settings.world.rules)
    goal_of(settings.goal, rules)
    chain = read_chain(settings.chain, rules) if settings.chain else None
    if not (settings.demos or settings.source):
        require_player(settings.world, settings.record.player)
    require_login(settings.logger)

    with owning(folder):
        _claim(folder, settings)
        if weights.exists() or pretrained.exists():
            console.say(f"{weights if weights.exists() else pretrained} is trained already.")
        else:
            _gather(settings, demos, chain, folder / "chain.json")
            from forger.stages.pretrain import pretrain  # TensorFlow takes seconds to import, so show progress first

            files = {"demos": demos, "chain": folder / "chain.json", "run_dir": pretrained.parent}
            pretrain(_for_stage(PretrainSettings, settings, settings.pretrain, **files))
        if not weights.exists():
            from forger.stages.forge import forge

            forge(_for_stage(ForgeSettings, settings, settings.forge, demos=demos, weights=pretrained, run_dir=folder))
        return evaluate(_for_stage(EvaluateSettings, settings, settings.evaluate, weights=weights, run_dir=folder))


def _gather(settings: RunSettings, demos: Path, chain: Chain | None, chain_file: Path) -> None:
    """Get the demonstrations and the chain, of those that weren't given."""
    if settings.source and not settings.demos:
        import_demos(ImportSettings(settings.source, str(demos), settings.world))
    elif not settings.demos:
        record(_for_stage(RecordSettings, settings, settings.record, demos=demos))
    with Demos(demos) as store:
        flat = store.is_flat
    if chain:
        write_chain(chain, chain_file)
    elif not flat:
        extract(ExtractSettings(settings.world, str(demos), goal=settings.goal, chain=str(chain_file)))


def _for_stage(schema: Any, settings: RunSettings, own: Any, **paths: Path) -> Any:
    """A command's settings: the run's shared sections, the stage's own keys, and its files."""
    shared = {name: getattr(settings, name) for name in _SHARED_KEYS if name in schema.__dataclass_fields__}
    return schema(**shared, **asdict(own), **{name: str(path) for name, path in paths.items()})


def _claim(folder: Path, settings: RunSettings) -> None:
    """Write config.yaml, unless the folder holds the work of a run with other settings."""
    path, config = folder / "config.yaml", asdict(settings) | {"run_dir": None}
    if (folder / "weights").exists() and not path.exists():
        raise ForgerError(f"{folder} holds weights that 'forger run' didn't make. Give another run_dir=.")
    if path.exists() and any((folder / name).exists() for name in ("demos.h5", "pretrained", "weights")):
        require_same(read_document(path), config, folder)
    write_text(path, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))
