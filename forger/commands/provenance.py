"""How an agent came about. Its weights record that, so a report and a comparison can say it wherever they travel."""

import contextlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from forger.agent.snapshot import Snapshot
from forger.algorithms.settings import PLAY_SETTINGS, ForgeStage, PretrainStage
from forger.chains.sequences import gains
from forger.commands.settings.schemas import EvaluateSettings, ForgeSettings, PretrainSettings, RunSettings
from forger.config.compose import compose
from forger.config.keys import OWN_WEIGHTS, PREPROCESSING, WEIGHTS, keys_of, stored_in, value_of, values_where
from forger.demos.store import Demos
from forger.demos.trajectory import SCRIPTED
from forger.errors import ForgerError
from forger.io.checkpoint import receipt_of
from forger.worlds import OWN

_MOST_REWARDS = 200
_UNSAID = ("world.layout", "world.action_table", "world.rules", "world.demonstrator")


def keys_to_record(settings: PretrainSettings | ForgeSettings) -> dict[str, Any]:
    """A stage's settings as they were asked for, under the names that `forger run` has for them."""
    is_forging, keys = isinstance(settings, ForgeSettings), {}
    own = {"items", "seed", *(spec.name for spec in fields(ForgeStage if is_forging else PretrainStage))}
    for name, value in values_where(settings, lambda key: key.compared).items():
        if name in own:
            keys[f"{settings.stage}.{name}"] = value
        elif name not in _UNSAID and not (is_forging and (name in PLAY_SETTINGS or name.startswith("network."))):
            keys[name] = value
    return keys


def origin_of(demos: Demos) -> dict[str, Any]:
    """A script's stores differ by their seed alone, so those go by how they were recorded, and others by their hash."""
    ways = {demo.name.replace(f"-{demo.seed}", "") if demo.source == SCRIPTED else None for demo in demos}
    return {
        "demonstrations": len(demos),
        "store": demos.fingerprint() if None in ways else " ".join(sorted(map(str, ways))),
    }


def demonstrators_record(demos: Demos, items: Sequence[str]) -> dict[str, Any]:
    """Some of its episodes' rewards, and the share of them that gain each item."""
    own = [demo for demo in demos if demo.taught is None] or list(demos)
    rewards = [round(float(demo.rewards.sum()), 6) for demo in own[:: 1 + len(own) // _MOST_REWARDS]]
    gained = [{item for _, item in gains(demo.inventory, items)} for demo in own]
    return {"rewards": rewards, "rates": {item: sum(item in one for one in gained) / len(gained) for item in items}}


def settings_of(saved: Snapshot, settings: EvaluateSettings) -> dict[str, Any]:
    """Those of the training, and over them those that this evaluation changed."""

    def stored(owner: Any) -> dict[str, Any]:
        places = WEIGHTS, PREPROCESSING, *[OWN_WEIGHTS] * (saved.world.name in OWN)
        sections = {name: stored_in(getattr(owner, name), *places) for name in ("world", "control")}
        return {f"{section}.{name}": value for section, keys in sections.items() for name, value in keys.items()}

    how, before = saved.training.get("settings", {}), stored(saved)
    of_old = {f"learner.{name}": value for name, value in how.get("learner", {}).items()}
    of_old |= {
        "network.name": saved.network.name,
        "demonstrations": how.get("demonstrations"),
        "pretrain.seed": how.get("seed"),
    }
    changed = {name: value for name, value in stored(settings).items() if value != before[name]}
    keys = (saved.training.get("keys") or before | of_old) | changed | {"goal": settings.goal}
    keys["chain"] = " ".join(map(str, saved.chain)) if settings.chain else None
    return json.loads(json.dumps({name: value for name, value in keys.items() if name not in _UNSAID}))


def unusual(keys: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    """Those that differ from the defaults, each with its value and its default. A group's choice counts once."""
    world = {"world": keys.get("world.name", "crafter")}
    groups = {
        group: keys[name] for group, name in (("network", "network.name"), ("online", "online.loss")) if name in keys
    }
    known, found = keys_of(RunSettings), dict[str, tuple[Any, Any]]()
    with contextlib.suppress(ForgerError):  # a name that this release doesn't know
        plain, chosen = (compose(RunSettings, world | more, bare=True).settings for more in ({}, groups))
        for name in (name for name in keys if name in known and not name.endswith("seed")):
            default = value_of(plain if name in ("network.name", "online.loss") else chosen, name)
            found |= {name: (keys[name], default)} if keys[name] != default else {}
    return found


def training_seconds(weights: Path) -> dict[str, float]:
    """Of the stages that ran in the folder that holds them. The weights themselves must repeat byte for byte."""
    run = weights.resolve().parent
    places = {"Pretraining": (run, "pretrain"), "Forging": (run, "forge")}
    places |= {"Pretraining": (run / "pretrained", "pretrain")} if (run / "pretrained").is_dir() else {}
    taken = {name: receipt_of(*place).get("seconds") for name, place in places.items() if weights.name == "weights"}
    return {name: seconds for name, seconds in taken.items() if isinstance(seconds, int | float)}
