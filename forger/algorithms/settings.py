"""The settings of pretraining and forging, with those of every objective."""

from dataclasses import dataclass, field, replace
from typing import Any

from forger.algorithms.objectives.cloning import CloningSettings
from forger.algorithms.objectives.dqfd import DQfDSettings
from forger.algorithms.objectives.table import ONLINE
from forger.config.keys import Key, Need, key, values_where
from forger.config.needs import setting
from forger.config.presets import read_preset
from forger.config.training import PlaySettings, UpdateSettings
from forger.worlds.seeds import MAX_EPISODES

PLAY_SETTINGS = ("control.temperature", "world.rut_penalty")
FORGING = Need("forging, which forge.steps or forge.minutes adds", lambda job: "forge" in job.stages)
ONLINE_PRESETS = {name: {"loss": name, **objective.preset} for name, objective in ONLINE.items()}
_OBJECTIVES_OWN: Any = dict.fromkeys(objective.Settings for objective in ONLINE.values())


def _tune(*needs: Need) -> Any:
    about = Key("the play settings to pick on validation seeds", choices=PLAY_SETTINGS, compared=False, needs=needs)
    return field(default_factory=lambda: list(PLAY_SETTINGS), metadata={"key": about})


@dataclass
class LearnerSettings(CloningSettings, DQfDSettings, UpdateSettings):
    pass


@dataclass
class OnlineSettings(*_OBJECTIVES_OWN, PlaySettings):  # type: ignore[misc]
    loss: str = key("ppo", "forging's objective", choices=tuple(ONLINE))


@dataclass
class PretrainStage:
    updates: int | None = key(
        None, "updates in all, shared among the items; 1,000 to 7,000 by the data if unset", low=1
    )
    item_updates: dict[str, int] = key(
        dict, "an item's own number of updates", needs=[setting("network.shared", False)]
    )
    tune: list[str] = _tune()


@dataclass
class ForgeStage:
    steps: int | None = key(None, "the budget, in game frames played", low=1)
    minutes: float | None = key(None, "the budget by the clock; such a run can't be repeated exactly", low=0)
    validations: int = key(2, "times that the weights are scored after the start", low=1, high=1000, needs=[FORGING])
    validation_episodes: int | None = key(
        None, "episodes in each of those scores; by the budget if unset", low=1, high=MAX_EPISODES, needs=[FORGING]
    )
    tune: list[str] = _tune(FORGING)


def forging_learner(learner: LearnerSettings, online: OnlineSettings) -> LearnerSettings:
    """Pretraining's settings, with those that `online` has in their place."""
    preset = read_preset("learner", online.learner).values if online.learner else {}
    own = values_where(online, lambda key: key.over_learner)
    return replace(learner, **{**preset, **{name: value for name, value in own.items() if value is not None}})
