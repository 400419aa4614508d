"""Typed settings for every command. `conf/` and the recipes hold only what differs from these defaults."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from types import GenericAlias
from typing import Any

from forger.errors import ForgerError, unknown
from forger.seeds import MAX_EPISODES, MAX_SEED


def key(default: Any, about: str, **rule: Any) -> Any:
    """A setting with its help text. A rule is `low`, `high`, `choices`, or `text` for a path or name taken as typed."""
    return field(default=default, metadata={"about": about, **rule})


def require_valid(name: str, value: Any, rule: Mapping[str, Any]) -> None:
    if value is None:
        return
    if "choices" in rule and value not in rule["choices"]:
        raise unknown(f"value of {name}", value, rule["choices"])
    if "low" in rule and not rule["low"] <= value <= rule.get("high", 10**15):
        upper = f" to {rule['high']}" if "high" in rule else " up"
        raise ForgerError(f"{name}={value} is out of range. Give a number from {rule['low']}{upper}.")


def from_file(schema: Any, values: Mapping[str, Any]) -> Any:
    """A section of settings that was stored, held to the rules that a typed one is."""
    section = schema(**values)
    for spec in fields(section):
        value = getattr(section, spec.name)
        kind: Any = spec.type.__origin__ if isinstance(spec.type, GenericAlias) else spec.type
        if not isinstance(value, int | float if kind is float else kind):
            raise TypeError(f"{spec.name} is a {type(value).__name__}")
        require_valid(spec.name, value, spec.metadata)
    return section


def path(default: Any, about: str, optional: bool = False) -> Any:
    return key(default, about, text=True, path=True, optional=optional)


def code(about: str) -> Any:
    """A setting that may name code to run. From a store or weights, such a name is followed only with `trust`."""
    return key(None, about, text=True, code=True)


def trust_key() -> Any:
    return key(False, "run the code that the weights or the store name")


def checkpoint_key() -> Any:
    return key(120.0, "seconds between checkpoints", low=0)


def seed_key() -> Any:
    return key(0, "random seed", low=0, high=MAX_SEED)


@dataclass
class WorldSettings:
    name: str = key("crafter", "the adapter")
    max_steps: int = key(500, "game frames after which an episode is cut off", low=1)
    rules: str | None = path(None, "a rules file to use in place of the world's own")
    frame_skip: int = key(1, "game frames that one action is held for", low=1, high=64)
    frame_stack: int = key(1, "frames in a state", low=1, high=16)
    gather_patience: int = key(150, "frames with no gain before gathering is given up", low=1)
    make_patience: int = key(20, "frames with no gain before making is given up", low=1)
    rut_penalty: float = key(0.03, "Q taken off an action, times the square of its fruitless repeats", low=0)
    copies: int = key(32, "worlds that a worker plays in step; always 1 of Minecraft", low=1, high=1024)
    timeout: float = key(60.0, "seconds after which a reset or a step counts as hung", low=0.01, high=10**6)
    id: str | None = code("the environment; for world=custom, a class as FILE.py:NAME")
    arguments: dict[str, Any] = field(default_factory=dict, metadata={"about": "your own world: what to make it with"})
    observe: list[str] = field(default_factory=list, metadata={"about": "Gymnasium: the keys to see; all if unset"})
    inventory: str | None = code("Gymnasium: observation.KEY, info.KEY or FILE.py:FUNCTION; one flat agent if unset")
    demonstrator: str | None = code("your own world: a scripted player for record, as FILE.py:FUNCTION")
    layout: str | None = key(None, "your own world: its observation and actions, found without your help", text=True)
    ports: list[int] = field(default_factory=list, metadata={"about": "MineRL: ports of running games to attach to"})


@dataclass
class NetworkSettings:
    name: str = key(
        "tiles", "the architecture", choices=("sketch", "tiles", "general", "minerl_dqfd", "tf1_minerl_dqfd")
    )
    shared: bool = key(True, "one trunk with a head per item, or else a network per item")
    noisy: bool = key(False, "noisy dense layers")
    dueling: str = key("mean", "what is taken off the advantages", choices=("mean", "max"))
    channels: int = key(32, "sketch, tiles: features of each tile", low=4, high=1024)
    hidden: int = key(256, "sketch, tiles, general: width of the dense layers", low=4, high=8192)
    trunk: str | None = code("general: what makes a Keras layer from observation to features, as FILE.py:NAME")


@dataclass
class LearnerSettings:
    batch_size: int = key(96, "transitions in an update", low=1, high=65_536)
    td_share: float = key(0.125, "share of a batch that the TD losses are computed on", low=0, high=1)
    td_weight: float = key(1.0, "weight of the TD losses", low=0)
    augmentation: float = key(0.25, "share of the TD rows taken from other items' slices", low=0, high=0.9)
    gamma: float = key(0.99, "discount", low=0, high=1)
    n_step: int = key(10, "length of the n-step return", low=1, high=1000)
    huber_delta: float = key(0.4, "where the TD losses turn from square to linear", low=1e-6)
    margin_loss: str = key("soft", "cross-entropy of Q / temperature, or the paper's hinge", choices=("soft", "hinge"))
    margin: float = key(0.4, "hinge: the lead that the demonstrated action must have", low=0)
    temperature: float = key(0.1, "soft: the scale of Q differences", low=1e-6)
    l2: float = key(1e-6, "weight of the squared parameters in the loss", low=0)
    weight_decay: float = key(0.05, "AdamW's decoupled decay", low=0)
    learning_rate: float = key(2e-3, "Adam's step size", low=0)
    cosine_decay: bool = key(True, "warm the learning rate up, then lower it to zero")
    target_every: int = key(250, "updates between copies to the target network", low=1)
    priority_exponent: float = key(0.6, "0 samples uniformly", low=0)
    priority_floor: float = key(0.2, "added to a demonstration's error, so that it is still replayed", low=1e-6)
    margin_priority: bool = key(True, "add the margin loss to the TD error that sets a priority")
    importance_exponent: float = key(0.4, "0 turns importance weights off", low=0)
    mirror: bool = key(True, "flip transitions by the world's symmetries")


@dataclass
class OnlineSettings:
    schedule: str = key("floor", "how the demonstrations' share falls", choices=("linear", "floor", "constant"))
    demo_share: float = key(0.06, "floor: the share that stays; constant: the share throughout", low=0, high=1)
    making_share: float = key(0.5, "floor: the least that stays for an item that is made", low=0, high=1)
    forget_over: int = key(200, "turns of an item, from its first update, over which the share falls", low=0)
    loss: str = key("advantage", "TD alone, or with a clipped policy step on each row", choices=("advantage", "td"))
    batch_size: int = key(1024, "transitions in an update", low=1, high=65_536)
    td_share: float = key(0.0, "share of a batch with TD losses; advantage: demonstrations only", low=0, high=1)
    learning_rate: float = key(6e-4, "Adam's step size", low=0)
    weight_decay: float = key(0.0, "AdamW's decoupled decay", low=0)
    gamma: float = key(0.99, "discount", low=0, high=1)
    updates_per_step: float = key(0.002, "updates for each transition played", low=0)
    round: int = key(64, "episodes played between two deliveries of fresh weights", low=1, high=10_000)
    retries: int = key(2, "times that an episode goes back to before a death, if the world can", low=0)
    rewind: int = key(15, "and by how many frames: between this and twice this", low=1)
    capacity: int = key(36_000, "frames in the agent buffers of all items together", low=2, high=10**9)
    memory_gib: float | None = key(None, "the agent buffers' budget in GiB, which then sets capacity", low=0)
    start: int = key(100, "transitions that an item plays before it learns from them", low=1)
    priority_floor: float = key(0.05, "added to the error of a transition played", low=1e-6)
    importance_exponent: float = key(1.0, "for transitions played; 0 turns importance weights off", low=0)
    net_gains: bool = key(True, "take the pseudo-reward back for a unit of the item that is lost")
    harm_penalty: float = key(0.2, "the cost of a point of health, where a whole subtask pays 1", low=0)
    waste_penalty: float = key(0.08, "of a point of food or the like, or of another item wasted", low=0)
    death_penalty: float = key(2.0, "of running out of health", low=0)
    time_penalty: float = key(0.005, "of a frame", low=0)
    temperature: float = key(0.12, "explore by softmax(Q / temperature); 0 is greedy", low=0)
    epsilon: float = key(0.0, "chance of a random action at the start", low=0, high=1)
    final_epsilon: float = key(0.0, "and at the end of the budget", low=0, high=1)
    trace: float = key(0.6, "advantage: its lambda; a value's is halfway to 1", low=0, high=1)
    clip: float = key(0.3, "advantage: how far an action's chance may move, as a share of itself", low=0)
    value_weight: float = key(0.75, "advantage: weight of the error of a state's value", low=0)


@dataclass
class ControlSettings:
    mode: str = key("adaptive", "follow the inventory, or play as the original does", choices=("adaptive", "strict"))
    temperature: float = key(0.03, "sample actions by softmax(Q / temperature); 0 is greedy", low=0)
    epsilon: float = key(0.0, "chance of a random action", low=0, high=1)
    noise: bool = key(False, "keep the noise of noisy layers on")


@dataclass
class WorkerSettings:
    name: str = key("local", "where workers run", choices=("local", "ray"))
    count: int | None = key(None, "if unset, one per core (up to 8 if local), or one per Minecraft", low=1, high=4096)
    address: str = key("auto", "ray: the cluster's HOST:PORT; auto finds one that this machine is in", text=True)


@dataclass
class LoggerSettings:
    name: str = key("none", "where training metrics go", choices=("none", "tensorboard", "wandb"))
    entity: str | None = key(None, "wandb: the user or team; your default if unset", text=True)
    project: str = key("forger", "wandb: the project", text=True)


@dataclass
class RecordStage:
    episodes: int = key(400, "episodes to record", low=1, high=MAX_EPISODES)
    stumble: float = key(0.04, "share of random moves, marked as such, that show how to recover", low=0, high=1)
    player: str = key("scripted", "who plays; a human uses the keyboard", choices=("scripted", "human"))
    corrupt: float = key(0.0, "share of random actions that pass for the demonstrator's own", low=0, high=1)


@dataclass
class RecordSettings(RecordStage):
    world: WorldSettings = field(default_factory=WorldSettings)
    workers: WorkerSettings = field(default_factory=WorkerSettings)
    demos: str = path("demos.h5", "the store to write, or to add to")
    goal: str | None = key(None, "the item at which an episode stops; the world's last if unset", text=True)
    seed: int = seed_key()


@dataclass
class ImportSettings:
    source: str | None = path(None, "a folder or zip of MineRL, Crafter or Minari recordings")
    demos: str = path("demos.h5", "the store to write, or to add to")
    world: WorldSettings = field(default_factory=WorldSettings)


@dataclass
class ExtractSettings:
    world: WorldSettings = field(default_factory=WorldSettings)
    demos: str | None = path(None, "the store to read; demos.h5 if neither this nor sequences is set")
    sequences: str | None = path(None, "a file of token lists to read in place of a store")
    goal: str | None = key(None, "the item to end on; the world's last if unset", text=True)
    chain: str = path("chain.json", "the file to write: .json for tokens, .yaml for subtasks")
    targets: str = key("names", "integers are for the original's 2020 version", choices=("names", "integers"))


@dataclass
class CheckSettings:
    world: WorldSettings = field(default_factory=WorldSettings)
    chain: str = path("chain.json", "a chain file, or a ready-made chain's name")


@dataclass
class PretrainStage:
    updates: int = key(7000, "updates in all, shared among the items", low=1)
    item_updates: dict[str, int] = field(
        default_factory=dict, metadata={"about": "separate networks: an item's own number of updates"}
    )


@dataclass
class PretrainSettings(PretrainStage):
    world: WorldSettings = field(default_factory=WorldSettings)
    network: NetworkSettings = field(default_factory=NetworkSettings)
    learner: LearnerSettings = field(default_factory=LearnerSettings)
    control: ControlSettings = field(default_factory=ControlSettings)
    workers: WorkerSettings = field(default_factory=WorkerSettings)
    logger: LoggerSettings = field(default_factory=LoggerSettings)
    demos: str = path("demos.h5", "the store to learn from")
    chain: str = path("chain.json", "a chain file, or a ready-made chain's name")
    run_dir: str = path("runs/pretrain", "weights/ is written here")
    items: list[str] = field(
        default_factory=list, metadata={"about": "train only these, and keep the other weights in run_dir"}
    )
    checkpoint_every: float = checkpoint_key()
    seed: int = seed_key()


@dataclass
class ForgeStage:
    steps: int | None = key(None, "the budget, in game frames played", low=1)
    minutes: float | None = key(None, "the budget by the clock; such a run can't be repeated exactly", low=0)
    validations: int = key(2, "times that the weights are scored after the start", low=1, high=1000)
    validation_episodes: int = key(160, "episodes in each of those scores", low=1, high=MAX_EPISODES)


@dataclass
class ForgeSettings(ForgeStage):
    world: WorldSettings = field(default_factory=WorldSettings)
    network: NetworkSettings = field(default_factory=NetworkSettings)
    learner: LearnerSettings = field(default_factory=LearnerSettings)
    online: OnlineSettings = field(default_factory=OnlineSettings)
    control: ControlSettings = field(default_factory=ControlSettings)
    workers: WorkerSettings = field(default_factory=WorkerSettings)
    logger: LoggerSettings = field(default_factory=LoggerSettings)
    demos: str | None = path("runs/quickstart/demos.h5", "the store to replay; null for none", optional=True)
    weights: str | None = path("runs/quickstart/weights", "the agent to start from; null for a new one", optional=True)
    chain: str | None = path(None, "a chain to play in place of the one that the weights hold")
    run_dir: str = path("runs/forge", "weights/ is written here")
    items: list[str] = field(default_factory=list, metadata={"about": "forge only these; the others play unchanged"})
    trust: bool = trust_key()
    checkpoint_every: float = checkpoint_key()
    seed: int = seed_key()


@dataclass
class EvaluateStage:
    episodes: int = key(50, "episodes to play", low=1, high=MAX_EPISODES)


@dataclass
class EvaluateSettings(EvaluateStage):
    world: WorldSettings = field(default_factory=WorldSettings)
    control: ControlSettings = field(default_factory=ControlSettings)
    workers: WorkerSettings = field(default_factory=WorkerSettings)
    weights: str = path("runs/quickstart/weights", "a folder, a zip, a wandb artifact or crafter-pretrained")
    chain: str | None = path(None, "a chain to play in place of the one that the weights hold")
    run_dir: str = path("runs/evaluate", "evaluation.json and report.html are written here")
    trust: bool = trust_key()
    checkpoint_every: float = checkpoint_key()
    seed: int = seed_key()


@dataclass
class WatchSettings:
    world: WorldSettings = field(default_factory=WorldSettings)
    control: ControlSettings = field(default_factory=ControlSettings)
    weights: str = path("runs/quickstart/weights", "a folder, a zip, a wandb artifact or crafter-pretrained")
    chain: str | None = path(None, "a chain to play in place of the one that the weights hold")
    episodes: int = key(10, "episodes to show", low=1, high=MAX_EPISODES)
    speed: float = key(8.0, "game frames a second", low=0.01)
    trust: bool = trust_key()
    seed: int = seed_key()


@dataclass
class InspectSettings:
    source: str | None = path(None, "a store, a chain, weights or a run's folder")
    chain: str | None = path(None, "the chain to slice a store by; one is extracted if unset")
    sheet: str = path("contact-sheet.png", "where a store's contact sheet is written")


@dataclass
class PublishSettings:
    weights: str = path("runs/quickstart/weights", "the folder to publish")
    artifact: str | None = key(None, "entity/project/name", text=True)
    aliases: list[str] = field(default_factory=list, metadata={"about": "names for this version, beside latest"})
    evaluation: str | None = path(None, "an evaluation.json of these weights; the one beside them if unset")


@dataclass
class DownloadSettings:
    artifact: str | None = key(None, "entity/project/name, with :version or :alias if not the latest", text=True)
    weights: str | None = path(None, "the folder to write; weights/<name> if unset")


@dataclass
class DoctorSettings:
    pass


@dataclass
class RunSettings:
    world: WorldSettings = field(default_factory=WorldSettings)
    network: NetworkSettings = field(default_factory=NetworkSettings)
    learner: LearnerSettings = field(default_factory=LearnerSettings)
    online: OnlineSettings = field(default_factory=OnlineSettings)
    control: ControlSettings = field(default_factory=ControlSettings)
    workers: WorkerSettings = field(default_factory=WorkerSettings)
    logger: LoggerSettings = field(default_factory=LoggerSettings)
    record: RecordStage = field(default_factory=RecordStage)
    pretrain: PretrainStage = field(default_factory=PretrainStage)
    forge: ForgeStage = field(default_factory=ForgeStage)
    evaluate: EvaluateStage = field(default_factory=EvaluateStage)
    recipe: str = path("quickstart", "a ready-made recipe's name, or a YAML file of these keys")
    run_dir: str | None = path(None, "the run's folder; runs/<recipe> if unset")
    source: str | None = path(None, "recordings to import, in place of scripted ones")
    demos: str | None = path(None, "a store to use as it is, in place of recording or importing")
    goal: str | None = key(None, "the item to end on; the world's last if unset", text=True)
    chain: str | None = path(None, "a chain to use in place of extracting one")
    trust: bool = trust_key()
    checkpoint_every: float = checkpoint_key()
    seed: int = seed_key()
