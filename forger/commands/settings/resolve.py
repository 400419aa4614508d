"""From a command's keys to the settings that it runs with."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from forger.commands.settings.inherited import adding_to, inherited
from forger.commands.settings.schemas import DEFAULTS_VERSION, ForgeSettings, PretrainSettings, RunSettings
from forger.config.compose import Composed, compose
from forger.config.keys import flattened, keys_of, sections_of, set_value, value_of, values_where
from forger.config.presets import read_preset
from forger.errors import ForgerError
from forger.hub.locate import locate_weights
from forger.io.checkpoint import stored_config
from forger.io.documents import read_document
from forger.io.plugins import require_trust
from forger.networks.table import architecture


def resolve(schema: type, keys: Mapping[str, Any]) -> Composed:
    if (
        "world" in sections_of(schema)
        and "weights" in keys_of(schema)
        and isinstance(keys.get("weights"), str | os.PathLike)
    ):
        keys = {**keys, "weights": locate_weights(keys["weights"])}
    composed = compose(schema, keys, told := inherited(schema, keys))
    if begun := _begun_by_an_earlier_release(composed.settings):
        composed = compose(schema, keys, told, begun.get("defaults_version", 1))
    settings, given = composed.settings, composed.given
    if isinstance(settings, PretrainSettings):  # it can do without playing
        settings.may_play = settings.trust or not composed.inherited_code
        to_train = {
            name: code for name, code in composed.inherited_code.items() if name in ("network.trunk", "world.encoder")
        }
        require_trust({} if settings.trust else to_train)
    elif not getattr(settings, "trust", True):
        require_trust(composed.inherited_code)
    if hasattr(settings, "network"):
        architecture(settings.network)  # refuses an unknown name
    if isinstance(settings, ForgeSettings):  # with no pretraining, `learner` can only mean forging's
        settings.world.wide_seeds &= "world.wide_seeds" in given  # it makes new weights
        for name in values_where(settings.online, lambda key: key.over_learner):
            if f"learner.{name}" in given and f"online.{name}" not in given:
                set_value(settings.online, name, value_of(settings.learner, name))
    if isinstance(settings, PretrainSettings | RunSettings) and not composed.set_ & {"tune", "pretrain.tune"}:
        stage = settings.pretrain if isinstance(settings, RunSettings) else settings
        is_tuned: object = architecture(settings.network).encoder_of  # made for one world, as that world's defaults are
        is_tuned = is_tuned or adding_to(schema, keys)
        stage.tune = [name for name in stage.tune if name not in composed.set_ and not is_tuned]
    if begun:
        _keep_earlier_defaults(settings, begun, given)
    if hasattr(settings, "workers") and settings.world.ports and settings.workers.name == "ray":
        raise ForgerError(
            "world.ports are games on this machine, which the minerl client reaches only as localhost, and workers=ray "
            "may run on others. Use workers=local, or leave world.ports out so that each node starts its own game."
        )
    if isinstance(settings, ForgeSettings | RunSettings) and (preset := settings.online.learner):
        values = read_preset("learner", preset).values
        if composed.presets["learner"] == preset:  # it is in force already, under any keys that change it
            settings.online.learner = None
        elif isinstance(settings, ForgeSettings):
            over = values_where(settings.online, lambda key: key.over_learner)
            for name in [name for name in values if over.get(name) is None] if "learner" not in given else ():
                if f"learner.{name}" not in given:
                    set_value(settings.learner, name, values[name])
            settings.online.learner = None
    return composed


def _begun_by_an_earlier_release(settings: Any) -> dict[str, Any]:
    """The stored keys of the run in its folder, if that began with older defaults."""
    if not hasattr(settings, "defaults_version"):
        return {}
    if isinstance(settings, RunSettings):
        file = settings.folder / "config.yaml"
        config = read_document(file) if file.is_file() else None
    else:
        config = stored_config(Path(settings.run_dir), settings.stage)
    stored = flattened(type(settings), config)
    return stored if stored.get("defaults_version", 1) in range(1, DEFAULTS_VERSION) else {}


def _keep_earlier_defaults(settings: Any, stored: Mapping[str, Any], given: set[str]) -> None:
    """Such a run goes on as it began."""
    settings.defaults_version = stored.get("defaults_version", 1)
    for name, setting in keys_of(type(settings)).items():
        if setting.key.changed_in > settings.defaults_version and name not in given:
            set_value(settings, name, stored.get(name, setting.if_absent))
