"""From a command's keys to the settings that it runs with."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from forger.commands.settings.inherited import adding_to, inherited
from forger.commands.settings.schemas import (
    AddDemosSettings,
    ForgeSettings,
    ImportSettings,
    PretrainSettings,
    RunSettings,
)
from forger.config.compose import Composed, compose
from forger.config.keys import flattened, keys_of, sections_of, set_value, value_of, values_where
from forger.config.presets import is_ready_made, read_preset
from forger.errors import ForgerError
from forger.hub.locate import locate_weights
from forger.io import migrate
from forger.io.checkpoint import stored_config
from forger.io.documents import read_document
from forger.io.plugins import names_code, require_trust
from forger.networks.table import architecture
from forger.worlds import full_id

# Keys by which a stored config shows the preset that a group had.
_TELLING = ("world.name", "network.name", "learner.margin_loss", "online.loss", "online.schedule")


def resolve(schema: type, keys: Mapping[str, Any]) -> Composed:
    if (
        "world" in sections_of(schema)
        and "weights" in keys_of(schema)
        and isinstance(keys.get("weights"), str | os.PathLike)
    ):
        keys = {**keys, "weights": locate_weights(keys["weights"])}
    composed = compose(schema, keys, inherited(schema, keys))
    if recorded_in := _world_of_source(composed.settings):
        composed = compose(schema, keys, {"world": recorded_in})
    settings, given = composed.settings, composed.given
    if isinstance(settings, AddDemosSettings):
        if not (given & {"world", "world.name"} or Path(settings.demos).exists()):
            raise ForgerError('A new store must know its world. Give it, as in world={"name": "gymnasium", "id": ID}.')
        if composed.inherited_code:
            raise ForgerError(f"{settings.demos} names code, which is run only if you name it too. Give its world=.")
    elif isinstance(settings, PretrainSettings):  # it can do without playing
        settings.may_play = settings.trust or not composed.inherited_code
        to_train = {
            name: code for name, code in composed.inherited_code.items() if name in ("network.trunk", "world.encoder")
        }
        require_trust({} if settings.trust else to_train)
    elif not getattr(settings, "trust", True):
        require_trust(composed.inherited_code)
    if "world.id" in given:
        settings.world.id = full_id(settings.world)
    if hasattr(settings, "network"):
        architecture(settings.network)  # refuses an unknown name
    for name in keys_of(schema).keys() & {"tune", "pretrain.tune", "forge.tune"} - composed.set_:
        # A network that is made for one world has that world's defaults to suit it.
        is_tuned = architecture(settings.network).encoder_of or adding_to(schema, keys)
        set_value(settings, name, [one for one in value_of(settings, name) if not (is_tuned or one in composed.set_)])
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
    if begun := _begun_by_an_earlier_release(settings):
        _keep_stored_settings(composed, begun)
    return composed


def _world_of_source(settings: Any) -> dict[str, Any]:
    if not isinstance(settings, ImportSettings | RunSettings) or not settings.source:
        return {}
    if isinstance(settings, RunSettings) and settings.demos:
        return {}
    from forger.worlds.importers import find_recordings, world_of  # imports a video decoder

    try:
        recordings = find_recordings(settings.source)
    except ForgerError:
        return {}  # importing says what is wrong, and a run that has imported needs no source
    return world_of(recordings, settings.world.id)


def _begun_by_an_earlier_release(settings: Any) -> dict[str, Any]:
    """The stored keys of the run in its folder, if that began with another release's defaults."""
    if not isinstance(settings, PretrainSettings | ForgeSettings | RunSettings):
        return {}
    if isinstance(settings, RunSettings):
        file = settings.folder / "config.yaml"
        config = read_document(file) if file.is_file() else None
    else:
        config = stored_config(Path(settings.run_dir), settings.stage)
    return {} if migrate.release(config) == migrate.release() else flattened(type(settings), config)


def _keep_stored_settings(composed: Composed, stored: Mapping[str, Any]) -> None:
    """Such a run goes on as it began, but for what the user sets. Where that differs, the run is refused."""
    settings, given = composed.settings, composed.given
    if "recipe" in given and stored.get("recipe") != settings.recipe and is_ready_made(settings.recipe):
        return
    if any(name.partition(".")[0] in given and stored.get(name) != value_of(settings, name) for name in _TELLING):
        return
    for name, setting in keys_of(type(settings)).items():
        shapes_result = setting.key.compared or name.startswith(("control.", "evaluate.", "pretrain."))
        value = stored.get(name, setting.default)
        is_trusted = settings.trust or not (setting.key.code and names_code(value))
        if shapes_result and is_trusted and name not in {*given, "items"}:
            set_value(settings, name, value)
