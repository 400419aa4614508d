"""Go through a recipe's stages in one folder. Run again, it goes on from where it stopped."""

import copy
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

from forger.agent.storage import read_weights
from forger.chains.chain import Chain, items_of
from forger.chains.check import require_playable
from forger.chains.forms import goal_of, read_chain, to_tokens, write_chain
from forger.chains.rules import rules_of
from forger.commands.evaluate import evaluate
from forger.commands.extract import extract
from forger.commands.forge import forge
from forger.commands.import_demos import import_demos
from forger.commands.pretrain import pretrain
from forger.commands.record import record, require_player
from forger.commands.resuming import compared
from forger.commands.settings.schemas import (
    EvaluateSettings,
    ExtractSettings,
    ForgeSettings,
    ImportSettings,
    PretrainSettings,
    RecordSettings,
    RunSettings,
)
from forger.config.keys import flattened, set_value, value_of
from forger.config.presets import is_runs_config
from forger.demos.store import Demos
from forger.errors import ForgerError
from forger.hub.logger import require_login
from forger.io import console, migrate
from forger.io.checkpoint import require_same
from forger.io.documents import read_document, to_yaml
from forger.io.files import owning, write_text
from forger.io.outputs import require_replaceable

_CLONE = "uncorrected"


def run(settings: RunSettings) -> dict[str, Any]:
    folder = settings.folder
    demos, weights = Path(settings.demos or folder / "demos.h5"), folder / "weights"
    pretrained = folder / "pretrained" / "weights" if "forge" in settings.stages else weights
    rules = rules_of(settings.world)
    goal_of(settings.goal, rules)
    chain = read_chain(settings.chain, rules) if settings.chain and not settings.flat else None
    require_playable(chain or (), rules, settings.control.mode)
    if "record" in settings.stages:
        require_player(settings.world, settings.record.player)
    require_login(settings.logger)

    with owning(folder):
        _claim(folder, settings)
        if weights.exists() or pretrained.exists():
            _require_trained_on(weights if weights.exists() else pretrained, chain)
            console.say(f"{weights if weights.exists() else pretrained} is trained already.")
        else:
            pupils = _pupils(settings)
            if not (pretrained.parent / "pretrain-checkpoint.h5").exists():
                _gather(settings, demos, chain, folder / "chain.json")
                _correct(settings, demos, pupils)
            elif chain and read_chain(folder / "chain.json", rules) != chain:
                raise ForgerError(f"{folder} holds a run with another chain. Give another run_dir=, or delete it.")
            _pretrain(settings, demos, pretrained.parent, pupils)
        if not weights.exists():
            _forge(_with_picked(settings, pretrained), demos, pretrained)
        settings = _with_picked(settings, weights)
        for leftover in (pretrained.parent / "pretrain-checkpoint.h5", folder / "forge-checkpoint.h5"):
            leftover.unlink(missing_ok=True)  # of a kill just after its stage wrote the weights
        scoring = _for_stage(EvaluateSettings, settings, settings.evaluate, weights=weights, run_dir=folder)
        return evaluate(scoring, unless_done=True)


def _pupils(settings: RunSettings) -> list[Path]:
    """The weights that play in each round of corrections."""
    rounds = settings.correction_rounds * bool(settings.corrections and "record" in settings.stages)
    return [settings.folder / (f"corrected-{number}" if number else _CLONE) / "weights" for number in range(rounds)]


def _pretrain(settings: RunSettings, demos: Path, run_dir: Path, earlier: list[Path]) -> None:
    """From the last of the `earlier` weights. Those have seen most episodes, so none is then held out."""
    files = {"demos": demos, "chain": settings.folder / "chain.json", "run_dir": run_dir}
    stage = _for_stage(PretrainSettings, settings, settings.pretrain, **files)
    pretrain(replace(stage, learner=replace(stage.learner, held_out=0.0)) if earlier else stage, *earlier[-1:])


def _correct(settings: RunSettings, demos: Path, pupils: list[Path]) -> None:
    """Train each pupil that isn't there yet, and add the corrections of its play that the store still lacks."""
    for number, pupil in enumerate(pupils):
        if not pupil.exists():
            _pretrain(settings, demos, pupil.parent, pupils[:number])
        with Demos(demos, settings.world) as store:
            left = (number + 1) * settings.corrections - sum(demo.taught is not None for demo in store)
        if left > 0:
            own, playing = replace(settings.record, episodes=left), replace(_with_picked(settings, pupil), goal=None)
            record(_for_stage(RecordSettings, playing, own, demos=demos, weights=pupil))


def _forge(settings: RunSettings, demos: Path, pretrained: Path) -> None:
    warm_up, folder = settings.warm_up, settings.folder
    stage = _for_stage(ForgeSettings, settings, settings.forge, demos=demos, weights=pretrained, run_dir=folder)
    if warm_up.steps:
        world, trained = replace(stage.world, id=warm_up.id or stage.world.id), read_weights(pretrained)
        played = items_of(read_chain(warm_up.chain, trained.rules)) if warm_up.chain else []
        own = {"chain": warm_up.chain, "items": [item for item in played if item in trained.items], "world": world}
        stage.weights = str(
            forge(replace(stage, steps=warm_up.steps, minutes=None, run_dir=str(folder / "warm-up"), **own))
        )
        stage.chain = warm_up.chain and str(folder / "chain.json")
    forge(stage)


def _with_picked(settings: RunSettings, folder: Path) -> RunSettings:
    """Later stages play with the settings that earlier ones picked."""
    settings, trained = copy.deepcopy(settings), read_weights(folder)
    for name in (*settings.pretrain.tune, *settings.forge.tune * ("forge" in settings.stages)):
        set_value(settings, name, value_of(trained, name))
    return settings


def _gather(settings: RunSettings, demos: Path, chain: Chain | None, chain_file: Path) -> None:
    """Get the demonstrations and the chain, of those that weren't given."""
    if "import" in settings.stages:
        if not (demos.exists() and chain_file.exists()):  # or else it is finished, and would read every file again
            import_demos(ImportSettings(settings.source, str(demos), settings.world))
    elif "record" in settings.stages:
        record(_for_stage(RecordSettings, settings, settings.record, demos=demos))
    with Demos(demos, settings.world) as store:
        flat = store.is_flat or settings.flat
    if chain and Path(str(settings.chain)).resolve() != chain_file.resolve():
        write_chain(chain, chain_file)
    elif not (chain or flat or (settings.folder / _CLONE).exists()):  # corrections would change the chain
        extract(ExtractSettings(settings.world, str(demos), goal=settings.goal, chain=str(chain_file)))


def _require_trained_on(folder: Path, chain: Chain | None) -> None:
    """The keys name the same files as before, but those may have been edited."""
    trained = read_weights(folder)
    if chain:
        theirs, ours = ({"the chain": " ".join(to_tokens(one)).casefold()} for one in (trained.chain, chain))
        require_same(theirs, ours, folder)


def _for_stage(schema: Any, settings: RunSettings, own: Any, **paths: Path) -> Any:
    """A command's settings: those that it shares with the run, the stage's own keys, and its files."""
    names = {spec.name for spec in fields(schema)} & {spec.name for spec in fields(settings)}
    shared = {name: getattr(settings, name) for name in names - paths.keys() - {"chain"}}
    shared |= {"goal": None, "demos": None} if schema is EvaluateSettings else {}  # it plays the weights' own chain
    given = {name: value for name, value in asdict(own).items() if value is not None or name not in shared}
    return schema(**shared | given, **{name: str(path) for name, path in paths.items()})


def _claim(folder: Path, settings: RunSettings) -> None:
    """Write config.yaml, unless the folder holds the work of a run with other settings."""
    path = folder / "config.yaml"
    if (folder / "weights").exists() and not path.exists():
        raise ForgerError(f"{folder} holds weights that 'forger run' didn't make. Give another run_dir=.")
    require_replaceable(path, "run_dir", is_ours=lambda file: is_runs_config(read_document(file)))
    work = ("demos.h5", "demos.h5.unfinished", "pretrain-checkpoint.h5", "pretrained", "weights")
    stored = read_document(path) if path.exists() else None
    if any((folder / name).exists() for name in work):
        require_same(flattened(RunSettings, stored), compared(settings), folder)
    write_text(path, to_yaml(asdict(settings) | {"run_dir": None, "release": migrate.release(stored)}))
