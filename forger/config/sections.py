"""The sections of settings that several commands share. `conf/` and the recipes hold what differs from these."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from forger.config.keys import OWN_WEIGHTS, PREPROCESSING, STORE, WEIGHTS, Need, code, key, path
from forger.config.needs import A_WORLD, AN_AGENT, CELLS, CHAIN, EPISODES, GENERAL, PLAY, RULES, setting, stage

REWARDS = "rewards"
_kept = partial(key, stored=[WEIGHTS])
_framing = partial(key, stored=[PREPROCESSING], needs=[AN_AGENT], low=1)
_declared = partial(_kept, needs=[AN_AGENT])
_installed = partial(path, compared=False, needs=[PLAY])
_OWN = (OWN_WEIGHTS, STORE)
_ADAPTIVE = Need("control=adaptive", lambda job: "pretrain" in job.stages or job.settings.control.mode == "adaptive")
_ITEMS = Need("a stage after the import", lambda job: job.stages != {"import"})
_patience = partial(_kept, low=1, needs=[AN_AGENT, RULES, _ADAPTIVE])
_IN_PARALLEL = Need(
    "a stage to forge or evaluate, in a world that can run many times at once",
    lambda job: (
        (job.stages & {"forge", "evaluate"} or ("pretrain" in job.stages and job.is_own)) and not job.kind.heavy
    ),
)


@dataclass
class WorldSettings:
    name: str = _kept("crafter", "the adapter")
    max_steps: int = _kept(500, "game frames after which an episode is cut off", low=1, needs=[EPISODES])
    rules: str | None = path(None, "a rules file to use in place of the world's own", needs=[_ITEMS])
    frame_skip: int = _framing(1, "game frames that one action is held for", high=64)
    frame_stack: int = _framing(1, "frames in a state", high=16)
    gather_patience: int = _patience(150, "frames with no gain before gathering is given up")
    make_patience: int = _patience(20, "frames with no gain before making is given up")
    rut_penalty: float = _kept(
        0.03, "repeat penalty: Q lost, times the square of an action's vain repeats", low=0, needs=[AN_AGENT]
    )
    copies: int = key(
        32, "parallel environments of each worker", low=1, high=1024, stored=[OWN_WEIGHTS], needs=[_IN_PARALLEL]
    )
    timeout: float = key(
        60.0, "seconds after which a reset or a step counts as hung", low=0.01, high=10**6, compared=False, needs=[PLAY]
    )
    id: str | None = code(
        "the environment; for world=custom, a class as FILE.py:NAME", stored=[WEIGHTS, STORE], needs=[A_WORLD]
    )
    arguments: dict[str, Any] = key(dict, "your own world: what to make it with", stored=_OWN, needs=[A_WORLD])
    observe: list[str] = key(list, "Gymnasium: the keys to see; all if unset", stored=_OWN, needs=[A_WORLD])
    inventory: str | None = code(
        "rewards counts each size of reward as an item. Gymnasium: also observation.KEY, info.KEY or FILE.py:FUNCTION",
        stored=[WEIGHTS, STORE],
    )
    demonstrator: str | None = code(
        "your own world: a scripted player for record, as FILE.py:NAME", needs=[stage("record")]
    )
    encoder: str | None = code(
        "what turns observations into the network's input, as FILE.py:NAME", stored=[WEIGHTS], needs=[AN_AGENT]
    )
    health: str | None = _declared(None, "your own world: the inventory's entry that falls with harm", text=True)
    rewindable: bool | None = _declared(None, "your own world: it has save() and restore(saved); looked up if unset")
    symmetries: list[Any] = _declared(list, "your own world: flips, each as {axis: N, swap: [ACTION, ACTION]}")
    cell_size: int = _declared(
        0,
        "the side in pixels of the cells that its picture is made of, if it is",
        low=0,
        high=64,
        needs=[AN_AGENT, GENERAL, CELLS],
    )
    layout: str | None = key(
        None,
        "your own world: its observation and actions, found without your help",
        text=True,
        stored=_OWN,
        compared=False,
    )
    action_clusters: int = key(
        32,
        "real controls: the actions that k-means makes of their continuous parts",
        low=2,
        high=512,
        needs=[Need("a new agent, in a world with continuous controls", lambda job: job.clusters_actions)],
    )
    action_table: str | None = key(
        None,
        "real controls: an agent's actions, drawn from its demonstrations",
        text=True,
        stored=[OWN_WEIGHTS],
        compared=False,
    )
    program: str | None = _installed(None, "Luanti's program; looked for if unset")
    game: str | None = _installed(None, "the folder of Minetest Game; looked for if unset")
    ports: list[int] = key(list, "ports of running games to attach to", compared=False, needs=[PLAY])

    @property
    def counts_rewards(self) -> bool:
        """Then the score is the aim, and play goes on after the chain's end."""
        return self.inventory == REWARDS


@dataclass
class NetworkSettings:
    name: str = _kept("tiles", "the architecture")
    shared: bool = _kept(True, "one trunk with a head per item, or else a network per item")
    noisy: bool = _kept(False, "noisy dense layers")
    dueling: str = _kept("mean", "what is taken off the advantages", choices=("mean", "max"))
    channels: int = _kept(32, "features of each cell", low=4, high=1024, needs=[CELLS])
    blocks: int = _kept(1, "residual 3x3 convolutions over the cells", low=0, high=32, needs=[CELLS])
    picture_size: int | None = _kept(
        96,
        "a picture with a longer side is shrunk to this many pixels; null keeps it whole",
        low=8,
        high=4096,
        needs=[CELLS],
    )
    hidden: int = _kept(256, "width of the dense layers", low=4, high=8192)
    memory: bool | None = _kept(None, "a learned state that lasts through an episode; chosen if unset")
    version: int = _kept(3, "of the architecture", low=1, high=3)
    trunk: str | None = code(
        "general: what makes a Keras layer from observation to features, as FILE.py:NAME", stored=[WEIGHTS]
    )


@dataclass
class ControlSettings:
    mode: str = _kept(
        "adaptive", "follow the inventory, or play as the original does", choices=("adaptive", "strict"), needs=[CHAIN]
    )
    temperature: float = _kept(0.03, "sample actions by softmax(Q / temperature); 0 is greedy", low=0)
    epsilon: float = _kept(0.0, "probability of a random action", low=0, high=1)
    noise: bool = _kept(
        False,
        "keep the noise of noisy layers on",
        needs=[
            Need(
                "a noisy network that is no export",
                lambda job: job.network.noisy and not (job.snapshot and job.snapshot.graphs),
            )
        ],
    )


@dataclass
class WorkerSettings:
    name: str = key("local", "where workers run", choices=("local", "ray"))
    count: int | None = key(None, "if unset, one per core (up to 8 if local), or by a heavy game", low=1, high=4096)
    address: str = key(
        "auto",
        "the cluster's HOST:PORT; auto finds one that this machine is in",
        text=True,
        needs=[setting("workers.name", "ray")],
    )


@dataclass
class LoggerSettings:
    name: str = key("none", "where training metrics go", choices=("none", "tensorboard", "wandb"))
    entity: str | None = key(
        None, "the user or team; your default if unset", text=True, needs=[setting("logger.name", "wandb")]
    )
    project: str = key("forger", "the project", text=True, needs=[setting("logger.name", "wandb")])
