"""The settings of training that hold for every objective. `algorithms.settings` adds each objective's own."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from forger.config.keys import Need, code, key
from forger.config.needs import CELLS, CHAIN, DEMOS, GENERAL, HEALTH, MEMORY, setting, stage

_MOST_ROWS = 512
_over_learner = partial(key, over_learner=True)
# What suits these depends on the game, so they are off unless its file in conf/world sets them.
_per_world = partial(key, low=0)
_of_flaws = partial(key, needs=[DEMOS])
_CAN_RESTORE = Need("a world that can save and restore", lambda job: job.kind.rewindable())
_REWINDS = [CHAIN, _CAN_RESTORE]


def _by_budget(about: str, **declared: Any) -> Any:
    return key(None, f"{about}; by the budget if unset", **declared)


@dataclass
class UpdateSettings:
    """Of `learner`: how a batch is drawn, and how a step is taken on it."""

    batch_size: int | None = key(96, "transitions in an update; null is 64 to 512, by the data", low=1, high=65_536)
    sequence_length: int = key(32, "consecutive transitions that memory learns over", low=2, high=1024, needs=[MEMORY])
    td_share: float = key(0.125, "share of a batch that the TD losses are computed on", low=0, high=1)
    augmentation: float = key(
        0.25, "share of the TD rows taken from other items' segments", low=0, high=0.9, needs=[DEMOS, CHAIN]
    )
    gamma: float = key(0.99, "discount", low=0, high=1)
    n_step: int = key(10, "length of the n-step return", low=1, high=1000)
    margin_loss: str = key(
        "soft", "the demonstration loss: soft is cloning's, hinge is DQfD's", choices=("soft", "hinge"), needs=[DEMOS]
    )
    extra_loss: str | None = code("a term of your own, from the batch and the network's outputs, as FILE.py:NAME")
    l2: float = key(1e-6, "weight of the squared parameters in the loss", low=0)
    weight_decay: float | None = key(0.05, "AdamW's decoupled decay; null is up to 1, by the batch", low=0)
    learning_rate: float = key(2e-3, "the optimiser's step size", low=0)
    optimiser: str = key("adam", "muon evens out the singular values of each matrix's step", choices=("adam", "muon"))
    max_gradient_norm: float | None = key(None, "a longer gradient is scaled down to this", low=1e-6)
    held_out: float = key(
        0.1,
        "share of the episodes, 32 at most, that pretraining is scored on",
        low=0,
        high=0.5,
        needs=[stage("pretrain")],
    )
    before_death: int = _of_flaws(12, "decisions before a death that aren't imitated", low=0)
    longest_idle: int | None = _of_flaws(60, "only this many idle decisions in a row are imitated", low=0)
    drop_worthless: bool = _of_flaws(True, "leave out episodes with no gain and no reward")
    takeover_penalty: float = _of_flaws(1.0, "the cost of being taken over from, where a subtask pays 1", low=0)
    cosine_decay: bool = key(True, "warm the learning rate up, then lower it to zero")
    target_every: int = key(250, "updates between copies to the target network", low=1)
    priority_exponent: float = key(0.6, "0 samples uniformly", low=0)
    priority_floor: float = key(
        0.2, "added to a demonstration's error, so that it is still replayed", low=1e-6, needs=[DEMOS]
    )
    margin_priority: bool = key(True, "add the demonstration loss to the TD error that sets a priority")
    importance_exponent: float = key(0.4, "0 turns importance weights off", low=0, needs=[DEMOS])
    rare_actions: float = key(
        0.0, "weigh a demonstrated action by its frequency to minus this power", low=0, high=1, needs=[DEMOS]
    )
    shift: int = key(0, "move pictures at random by up to this many pixels", low=0, high=64, needs=[GENERAL, CELLS])
    mirror: bool = key(
        True,
        "flip transitions by the world's symmetries",
        needs=[
            Need("a world that declares symmetries", lambda job: job.kind.mirrors and not job.settings.world.encoder)
        ],
    )

    @property
    def rows(self) -> int:
        """Of a batch, or the most that the data can make them."""
        return self.batch_size or _MOST_ROWS


@dataclass
class PlaySettings:
    """Of `online`: forgetting, the schedule of forging, the agent buffers, rewards and exploration."""

    schedule: str = key(
        "floor", "how the demonstrations' share falls", choices=("linear", "floor", "constant"), needs=[DEMOS]
    )
    demo_share: float = key(
        0.06,
        "floor: the share that stays; constant: the share throughout",
        low=0,
        high=1,
        needs=[DEMOS, setting("online.schedule", "floor", "constant")],
    )
    final_demo_share: float | None = key(
        None,
        "floor: that share at the end of the budget; demo_share if unset",
        low=0,
        high=1,
        needs=[DEMOS, setting("online.schedule", "floor")],
    )
    making_share: float = _per_world(
        0.0,
        "the least share that stays for an item that is made",
        high=1,
        needs=[DEMOS, setting("online.schedule", "floor"), Need("rules that make items", lambda job: job.rules.make)],
    )
    forget_over: int | None = _by_budget(
        "visits to an item, from its first update, over which the share falls",
        low=0,
        needs=[DEMOS, setting("online.schedule", "floor", "linear")],
    )
    learner: str | None = key(
        None, "a preset of learner for forging alone, in place of pretraining's settings", text=True
    )
    batch_size: int = _over_learner(1024, "transitions in an update", low=1, high=65_536)
    td_share: float = _over_learner(0.0, "share of a batch with TD losses; ppo: demonstrations only", low=0, high=1)
    learning_rate: float = _over_learner(6e-4, "the optimiser's step size", low=0)
    weight_decay: float = _over_learner(0.0, "AdamW's decoupled decay", low=0)
    gamma: float = _over_learner(0.99, "discount", low=0, high=1)
    n_step: int | None = _over_learner(None, "length of the n-step return; learner's if unset", low=1, high=1000)
    td_weight: float | None = _over_learner(None, "weight of the TD losses; learner's if unset", low=0)
    huber_delta: float | None = _over_learner(None, "where they turn linear; learner's if unset", low=1e-6)
    optimiser: str | None = _over_learner(None, "learner's if unset", choices=("adam", "muon"))
    target_every: int | None = _over_learner(None, "updates between target copies; learner's if unset", low=1)
    updates_per_step: float | None = _by_budget("updates for each transition played", low=0)
    round: int | None = _by_budget("episodes played between two deliveries of fresh weights", low=1, high=10_000)
    saved_starts: bool = key(
        True, "forge each subtask from saved states of the recordings and of play", needs=[_CAN_RESTORE]
    )
    waypoints: bool = key(
        False,
        "pay for following the quickest recording where gains are far apart; for a game whose map is always the same",
        needs=[_CAN_RESTORE, setting("online.saved_starts", True)],
    )
    retries: int = _per_world(0, "times that an episode goes back to before a death", needs=_REWINDS)
    rewind: int = key(
        15,
        "and by how many frames: between this and twice this",
        low=1,
        needs=[*_REWINDS, Need("online.retries above 0", lambda job: job.settings.online.retries)],
    )
    capacity: int | None = _by_budget(
        "frames in the agent buffers of all items together",
        low=2,
        high=10**9,
        needs=[setting("online.memory_gib", None)],
    )
    memory_gib: float | None = key(None, "the agent buffers' budget in GiB, which then sets capacity", low=0)
    start: int = key(100, "transitions that an item plays before it learns from them", low=1)
    priority_floor: float = key(0.05, "added to the error of an agent's transition", low=1e-6)
    importance_exponent: float = key(1.0, "for the agent buffers; 0 turns importance weights off", low=0)
    net_gains: bool = key(
        True, "charge for a unit of the item that is lost, or else pay only above the most held", needs=[CHAIN]
    )
    harm_penalty: float = _per_world(
        0.0, "the cost of a point of health, where a subtask pays 1", needs=[CHAIN, HEALTH]
    )
    waste_penalty: float = _per_world(
        0.0,
        "of a point of another vital, or of another item wasted",
        needs=[CHAIN, Need("a world with rules or vitals", lambda job: job.rules.known or job.kind.vitals)],
    )
    death_penalty: float = _per_world(0.0, "of running out of health", needs=[CHAIN, HEALTH])
    time_penalty: float = _per_world(0.0, "of a frame", needs=[CHAIN, HEALTH])
    temperature: float = key(0.12, "explore by softmax(Q / temperature); 0 is greedy", low=0)
    epsilon: float = key(0.0, "probability of a random action at the start", low=0, high=1)
    final_epsilon: float = key(0.0, "and at the end of the budget", low=0, high=1)
