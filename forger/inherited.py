"""What a command's input says about its settings, so that users need not repeat it.

Imports wait until they are needed, which keeps `--help` quick.
"""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from forger import settings
from forger.files import recover, user_path
from forger.plugins import require_trust


def inherited(schema: type, keys: Mapping[str, Any]) -> dict[str, Any]:
    """Sections of settings, by name."""

    def given(name: str) -> Path | None:
        value = keys.get(name, getattr(schema, name, None))
        return user_path(str(value)) if value else None

    if "world" not in schema.__annotations__ or schema in (settings.RecordSettings, settings.ImportSettings):
        return {}
    if folder := given("weights"):
        recover(folder)
    if folder and folder.is_dir():
        sections = _from_weights(folder, keys.get("trust") is True)
        return {name: section for name, section in sections.items() if name in schema.__annotations__}
    if listing := given("chain" if schema is settings.CheckSettings else "sequences"):
        from forger.chains.forms import world_named_in

        return {"world": {"name": world_named_in(listing, default="crafter")}}
    store = given("demos") or (Path("demos.h5") if schema is settings.ExtractSettings else None)
    if store and store.is_file():
        from forger.demos.store import Demos

        with Demos(store) as demos:
            return {"world": {"name": demos.world, **demos.world_settings}}
    return {}


def _from_weights(folder: Path, trusted: bool) -> dict[str, Any]:
    from forger.agents.original import CONTROL, is_original
    from forger.agents.weights import MANIFEST, read_weights

    if not (folder / MANIFEST).exists():
        return {"world": {"name": "minerl"}, "control": asdict(CONTROL)} if is_original(folder) else {}
    weights = read_weights(folder)
    if not trusted:  # the network is built from the weights, whatever the command's own settings say
        require_trust({"network.trunk": weights.network.trunk})
    sections = {name: asdict(getattr(weights, name)) for name in ("world", "control", "network")}
    del sections["world"]["timeout"]  # weights don't hold one
    return sections | {"learner": weights.training.get("settings", {}).get("learner", {})}
