"""What a command's input says about its settings, so that users need not repeat it."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from forger.agent.original import CONTROL, is_original
from forger.agent.storage import MANIFEST, read_weights
from forger.algorithms.settings import LearnerSettings
from forger.chains.chain import items_of
from forger.chains.forms import read_chain, world_named_in
from forger.chains.rules import NO_RULES
from forger.commands.settings import schemas
from forger.config.keys import OWN_WEIGHTS, PREPROCESSING, WEIGHTS, keys_of, sections_of, stored_in
from forger.config.presets import read_preset
from forger.config.sections import REWARDS
from forger.config.spellings import as_meant
from forger.demos.rewards import PREFIX, count_rewards
from forger.demos.store import Demos
from forger.errors import ForgerError
from forger.io.files import recover, user_path
from forger.io.plugins import require_trust


def inherited(schema: type, keys: Mapping[str, Any]) -> dict[str, Any]:
    """Sections of settings, by name."""

    def given(name: str) -> Path | None:
        value = keys.get(name, getattr(schema, name, None))
        return user_path(str(value)) if value else None

    if "world" not in sections_of(schema) or schema is schemas.ImportSettings:
        return {}
    if schema is schemas.RecordSettings and not keys.get("weights"):
        return {}
    if schema is schemas.AddDemosSettings and any(name.startswith("world") for name in keys):
        return {}  # the store then checks the world that was given against its own
    if folder := given("weights"):
        recover(folder)
    if folder and folder.is_dir():
        return _from_weights(folder, as_meant(keys.get("trust"), keys_of(schema)["trust"]) is True)
    if trained := adding_to(schema, keys):
        return _from_weights(trained, trusted=True)  # `resolve` knows whether the user named that code too
    if listing := given("chain" if schema is schemas.CheckSettings else "sequences"):
        return {"world": {"name": world_named_in(listing, default=str(sections_of(schema)["world"].preset))}}
    store = given("demos") or (Path("demos.h5") if schema is schemas.ExtractSettings else None)
    if store and store.is_file():
        with Demos(store) as demos:
            world = {"name": demos.world, **demos.world_settings}
            by_rewards = schema is not schemas.ExtractSettings and _is_of_its_rewards(given("chain"), demos)
            return {"world": world | ({"inventory": REWARDS} if by_rewards else {})}
    return {}


def _is_of_its_rewards(chain: Path | None, demos: Demos) -> bool:
    """Whether the chain was extracted from this store with `world.inventory=rewards`."""
    try:
        items = set(items_of(read_chain(chain, NO_RULES))) if chain else set()
    except ForgerError:
        return False  # it has commands, or reading it later says what is wrong
    if not items or not all(item.startswith(PREFIX) for item in items) or items & demos.items:
        return False
    return items <= {item for demo in demos for item in count_rewards(demo.rewards)}


def adding_to(schema: type, keys: Mapping[str, Any]) -> Path | None:
    """The weights that `pretrain items=` adds to, if there are any."""
    if schema is not schemas.PretrainSettings or not keys.get("items"):
        return None
    folder = user_path(str(keys.get("run_dir") or schemas.PretrainSettings.run_dir)) / "weights"
    return folder if (folder / MANIFEST).is_file() else None


def _from_weights(folder: Path, trusted: bool) -> dict[str, Any]:
    if not (folder / MANIFEST).exists():
        published = read_preset("learner", "paper").values
        paper = {"world": {"name": "minerl"}, "control": asdict(CONTROL), "learner": _learner(published)}
        return paper if is_original(folder) else {}
    snapshot = read_weights(folder)
    if not trusted:  # the network is built from the weights, whatever the command's own settings say
        require_trust({"network.trunk": snapshot.code["network.trunk"]})
    sections = {
        name: stored_in(getattr(snapshot, name), WEIGHTS, OWN_WEIGHTS, PREPROCESSING)
        for name in ("world", "control", "network")
    }
    sections["network"]["trunk"] = snapshot.code["network.trunk"]  # an export has it in its graph
    return sections | {"learner": _learner(snapshot.training.get("settings", {}).get("learner", {}))}


def _learner(stored: Mapping[str, Any]) -> dict[str, Any]:
    """What they don't say is as it is declared, and not as the world's default network would have it."""
    return {name: setting.default for name, setting in keys_of(LearnerSettings).items() if stored} | dict(stored)
