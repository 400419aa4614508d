"""The keys of each command."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from forger.algorithms.settings import (
    FORGING,
    ONLINE_PRESETS,
    ForgeStage,
    LearnerSettings,
    OnlineSettings,
    PretrainStage,
)
from forger.config.keys import Need, key, path
from forger.config.needs import CHAIN, INVENTORY, setting, stage
from forger.config.sections import ControlSettings, LoggerSettings, NetworkSettings, WorkerSettings, WorldSettings
from forger.networks.table import ARCHITECTURES, architecture
from forger.rollout.recorder import RecordStage
from forger.worlds.seeds import MAX_EPISODES, MAX_SEED

ITS_OWN = "auto"
_world = partial(key, WorldSettings, preset="crafter")
_network = partial(
    key,
    NetworkSettings,
    preset="general",
    presets={name: {"name": name, **row.preset} for name, row in ARCHITECTURES.items()},
)
_learner = partial(key, LearnerSettings, preset="default")
_online = partial(key, OnlineSettings, preset="ppo", presets=ONLINE_PRESETS)
_workers = partial(key, WorkerSettings, preset="local", compared=False)
_logger = partial(key, LoggerSettings, preset="none", compared=False)
_seed = partial(key, 0, "random seed", low=0, high=MAX_SEED)
_goal = partial(key, None, "the item to end on; the world's last if unset", text=True)
_flat = partial(key, False, "one policy, with no chain and no segments, which sees the inventory")
_trust = partial(key, False, "run the code that the weights or the store name", compared=False)
_checkpoint_every = partial(key, 120.0, "seconds between checkpoints", low=0, compared=False)
_place = partial(path, compared=False)  # files may be moved: hashes tell whether what they hold has changed
_weights = partial(_place, "runs/quickstart/weights", "a folder, a zip, a wandb artifact or crafter-pretrained")
_other_chain = partial(_place, None, "a chain to play in place of the one that the weights hold")
_other_goal = partial(
    key, None, "ITEM or ITEM:COUNT, to plan a chain to from the skills held", text=True, by_world=False
)
_SPREAD = Need(
    "an encoder, or play settings to pick",
    lambda job: job.settings.world.encoder or architecture(job.settings.network).encoder_of or job.settings.tune,
)
_PLAYS = Need("play, and so no demos=", lambda job: job.stages != {"evaluate"} or not job.settings.demos)
_WARM_UP = Need("warm_up.steps", lambda job: job.settings.warm_up.steps)
_A_STORE = Need(
    "a store as source", lambda job: any(is_store(Path(job.settings.source or "", inner)) for inner in ("", "demos.h5"))
)


def is_store(file: Path) -> bool:
    import h5py

    return file.is_file() and (file.suffix == ".h5" or h5py.is_hdf5(file))


@dataclass
class RecordSettings(RecordStage):
    stage: ClassVar = "record"
    world: WorldSettings = _world()
    workers: WorkerSettings = _workers(needs=[setting("player", "scripted")])
    demos: str = path("demos.h5", "the store to write, or to add to")
    weights: str | None = _place(None, "an agent that plays, and that the player corrects")
    goal: str | None = _goal(by_world=False)
    trust: bool = _trust()
    seed: int = _seed()


@dataclass
class EditSettings:
    demos: Any = path("demos.h5", "the store to read, or a list of stores to merge", many=True)
    into: str | None = path(None, "the new store")
    drop: list[str] = key(list, "episodes to leave out, by name or by number, as 'forger inspect' lists them")
    trim: dict[Any, Any] = key(dict, "the steps to keep of some episodes, as {3: [START, STOP]}; negative from the end")


@dataclass
class ImportSettings:
    stage: ClassVar = "import"
    source: Any = path(None, "recordings: a file, a folder or a zip, or a list of those", many=True)
    demos: str = path("demos.h5", "the store to write, or to add to")
    world: WorldSettings = _world()


@dataclass
class AddDemosSettings:
    stage: ClassVar = "import"
    demos: str = path("demos.h5", "the store to write, or to add to")
    world: WorldSettings = _world()


@dataclass
class ExtractSettings:
    stage: ClassVar = "extract"
    world: WorldSettings = _world()
    demos: str | None = path(None, "the store to read; demos.h5 if neither this nor sequences is set")
    sequences: str | None = path(None, "a file of token lists to read in place of a store")
    goal: str | None = _goal()
    chain: str = path("chain.json", "the file to write: .json for tokens, .yaml for subtasks")
    targets: str = key("names", "integers are for the original's 2020 version", choices=("names", "integers"))


@dataclass
class CheckSettings:
    stage: ClassVar = "check"
    world: WorldSettings = _world()
    chain: str = path("chain.json", "a chain file, or a ready-made chain's name")


@dataclass
class PretrainSettings(PretrainStage):
    stage: ClassVar = "pretrain"
    may_play = True  # no key: whether the world's code, if it has any, is trusted
    world: WorldSettings = _world()
    network: NetworkSettings = _network()
    learner: LearnerSettings = _learner()
    control: ControlSettings = key(ControlSettings)
    workers: WorkerSettings = _workers(needs=[_SPREAD])
    logger: LoggerSettings = _logger()
    demos: str = _place("demos.h5", "the store to learn from")
    chain: str = _place("chain.json", "a chain file, or a ready-made chain's name", needs=[CHAIN])
    flat: bool = _flat()
    run_dir: str = _place("runs/pretrain", "weights/ is written here")
    items: list[str] = key(list, "train only these, and leave the rest of the agent in run_dir as it is")
    trust: bool = _trust()
    checkpoint_every: float = _checkpoint_every()
    seed: int = _seed()


@dataclass
class ForgeSettings(ForgeStage):
    stage: ClassVar = "forge"
    world: WorldSettings = _world()
    network: NetworkSettings = _network(needs=[setting("weights", None)])
    learner: LearnerSettings = _learner()
    online: OnlineSettings = _online()
    control: ControlSettings = key(ControlSettings)
    workers: WorkerSettings = _workers()
    logger: LoggerSettings = _logger()
    demos: str | None = _place(
        ITS_OWN, "the store to replay: auto is the one that the weights learned from", optional=True
    )
    weights: str | None = _place(
        "runs/quickstart/weights", "the agent to start from; null for a new one", optional=True
    )
    chain: str | None = _other_chain()
    run_dir: str = _place("runs/forge", "weights/ is written here")
    items: list[str] = key(list, "forge only these; the others play unchanged")
    trust: bool = _trust()
    checkpoint_every: float = _checkpoint_every()
    seed: int = _seed()


@dataclass
class EvaluateStage:
    episodes: int = key(50, "episodes to play", low=1, high=MAX_EPISODES, needs=[_PLAYS])
    success_reward: float | None = key(
        None,
        "the least reward of a success; the environment's threshold if unset, or else any above 0",
        needs=[Need("a flat agent", lambda job: not job.has_chain)],
    )


@dataclass
class EvaluateInRun(EvaluateStage):
    seed: int | None = key(None, "of the worlds that are scored on; the run's if unset", low=0, high=MAX_SEED)


@dataclass
class EvaluateSettings(EvaluateStage):
    stage: ClassVar = "evaluate"
    world: WorldSettings = _world()
    control: ControlSettings = key(ControlSettings)
    workers: WorkerSettings = _workers()
    weights: str = _weights()
    chain: str | None = _other_chain()
    goal: str | None = _other_goal()
    demos: str | None = _place(None, "a store to measure agreement with, in place of playing")
    run_dir: str = _place("runs/evaluate", "evaluation.json and report.html are written here")
    trust: bool = _trust()
    checkpoint_every: float = _checkpoint_every()
    seed: int = _seed()


@dataclass
class WatchSettings:
    stage: ClassVar = "watch"
    world: WorldSettings = _world()
    control: ControlSettings = key(ControlSettings)
    weights: str = _weights()
    chain: str | None = _other_chain()
    goal: str | None = _other_goal()
    episodes: int = key(10, "episodes to show", low=1, high=MAX_EPISODES)
    speed: float = key(8.0, "game frames a second", low=0.01)
    trust: bool = _trust()
    seed: int = _seed()


@dataclass
class InspectSettings:
    source: str | None = path(None, "a store, a chain, weights or a run's folder")
    chain: str | None = path(None, "the chain to segment a store by; one is extracted if unset", needs=[_A_STORE])
    sheet: str = path("contact-sheet.png", "where a store's contact sheet is written", needs=[_A_STORE])


@dataclass
class CombineSettings:
    weights: list[str] = key(list, "the agents; where several have a skill, the later's is taken")
    run_dir: str = path("runs/combine", "weights/ is written here")


@dataclass
class ExportSettings:
    weights: str = _weights()
    chain: str | None = _other_chain()
    into: str = path("export", "the folder to write")
    trust: bool = _trust()


@dataclass
class CompareSettings:
    runs: list[str] = key(list, "folders that hold an evaluation.json, or that hold such folders")
    run_dir: str = path("runs/compare", "comparison.csv and comparison.html are written here")


@dataclass
class PublishSettings:
    weights: str = path("runs/quickstart/weights", "the folder to publish")
    artifact: str | None = key(None, "entity/project/name", text=True)
    aliases: list[str] = key(list, "names for this version, beside latest")
    evaluation: str | None = path(None, "an evaluation.json of these weights; the one beside them if unset")


@dataclass
class DownloadSettings:
    artifact: str | None = key(None, "entity/project/name, with :version or :alias if not the latest", text=True)
    weights: str | None = path(None, "the folder to write; weights/<name> if unset")


@dataclass
class DoctorSettings:
    game: str | None = key(None, "minerl or luanti: start it, and try its frames, a craft and a placement", text=True)
    port: int | None = key(
        None, "of a running game to attach to", low=1, high=65_535, needs=[setting("game", "minerl")]
    )
    program: str | None = path(None, "Luanti's program, as world.program", needs=[setting("game", "luanti")])
    game_dir: str | None = path(None, "Minetest Game's folder, as world.game", needs=[setting("game", "luanti")])


@dataclass
class WarmUpStage:
    """Forging that comes before the run's own."""

    steps: int | None = key(None, "its budget in game frames; there is none if unset", low=1, needs=[FORGING])
    chain: str | None = path(None, "the chain that it plays, whose items it trains", needs=[_WARM_UP])
    id: str | None = key(None, "its environment, in place of world.id", text=True, needs=[_WARM_UP])


@dataclass
class RunSettings:
    """`control` and `evaluate` are left to the stages that use them, so an agent can be scored in other ways."""

    world: WorldSettings = _world()
    network: NetworkSettings = _network()
    learner: LearnerSettings = _learner()
    online: OnlineSettings = _online(needs=[FORGING])
    control: ControlSettings = key(ControlSettings, compared=False)
    workers: WorkerSettings = _workers()
    logger: LoggerSettings = _logger()
    record: RecordStage = key(RecordStage, needs=[stage("record")])
    corrections: int = key(
        0,
        "episodes of the agent's play that the script labels in a round; it then pretrains further",
        low=0,
        high=MAX_EPISODES,
        needs=[stage("record"), setting("record.player", "scripted")],
    )
    correction_rounds: int = key(
        1, "such rounds", low=1, high=100, needs=[Need("corrections above 0", lambda job: job.settings.corrections)]
    )
    pretrain: PretrainStage = key(PretrainStage)
    warm_up: WarmUpStage = key(WarmUpStage)
    forge: ForgeStage = key(ForgeStage)
    evaluate: EvaluateInRun = key(EvaluateInRun, compared=False)
    recipe: str = _place("quickstart", "a ready-made one's name, or a YAML file of these keys; by the world if unset")
    run_dir: str | None = _place(None, "the run's folder; runs/<recipe> if unset")
    source: Any = path(None, "recordings to import, in place of recording", many=True, needs=[setting("demos", None)])
    demos: str | None = path(None, "a store to use as it is, in place of recording or importing")
    goal: str | None = _goal(needs=[stage("record", "extract"), INVENTORY])
    chain: str | None = path(None, "a chain to use in place of extracting one", needs=[CHAIN])
    flat: bool = _flat()
    trust: bool = _trust()
    checkpoint_every: float = _checkpoint_every()
    seed: int = _seed()

    @property
    def folder(self) -> Path:
        return Path(self.run_dir or f"runs/{Path(self.recipe).stem}{f'-seed{self.seed}' if self.seed else ''}")

    @property
    def stages(self) -> set[str]:
        wanted = {
            "record": not (self.demos or self.source),
            "import": self.source and not self.demos,
            "extract": not (self.chain or self.flat),
            "forge": self.forge.steps is not None or self.forge.minutes is not None,
        }
        return {"pretrain", "evaluate", *(name for name, is_wanted in wanted.items() if is_wanted)}
