"""What a command's input says about its settings, so that users need not repeat it."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from forger.agent.original import CONTROL, is_original
from forger.agent.weights import MANIFEST, read_weights
from forger.chains.forms import world_named_in
from forger.commands.settings import schemas
from forger.config.keys import OWN_WEIGHTS, PREPROCESSING, WEIGHTS, sections_of, stored_in
from forger.demos.store import Demos
from forger.io.files import recover, user_path
from forger.io.plugins import require_trust


def inherited(schema: type, keys: Mapping[str, Any]) -> dict[str, Any]:
    """Sections of settings, by name."""

    def given(name: str) -> Path | None:
        value = keys.get(name, getattr(schema, name, None))
        return user_path(str(value)) if value else None

    if "world" not in sections_of(schema) or schema in (schemas.RecordSettings, schemas.ImportSettings):
        return {}
    if folder := given("weights"):
        recover(folder)
    if folder and folder.is_dir():
        return _from_weights(folder, keys.get("trust") is True)
    if listing := given("chain" if schema is schemas.CheckSettings else "sequences"):
        return {"world": {"name": world_named_in(listing, default=str(sections_of(schema)["world"].preset))}}
    store = given("demos") or (Path("demos.h5") if schema is schemas.ExtractSettings else None)
    if store and store.is_file():
        with Demos(store) as demos:
            return {"world": {"name": demos.world, **demos.world_settings}}
    return {}


def _from_weights(folder: Path, trusted: bool) -> dict[str, Any]:
    if not (folder / MANIFEST).exists():
        return {"world": {"name": "minerl"}, "control": asdict(CONTROL)} if is_original(folder) else {}
    weights = read_weights(folder)
    if not trusted:  # the network is built from the weights, whatever the command's own settings say
        require_trust({"network.trunk": weights.network.trunk})
    sections = {
        name: stored_in(getattr(weights, name), WEIGHTS, OWN_WEIGHTS, PREPROCESSING)
        for name in ("world", "control", "network")
    }
    return sections | {"learner": weights.training.get("settings", {}).get("learner", {})}
