"""Make one agent with the skills of several."""

from pathlib import Path

from forger.agent.combining import combine_agents
from forger.agent.loading import goals_in_reach, open_weights
from forger.agent.storage import is_weights, read_weights, save_weights
from forger.commands.settings.schemas import CombineSettings
from forger.errors import ForgerError
from forger.hub.locate import locate_weights
from forger.io import console
from forger.io.files import owning
from forger.io.outputs import require_replaceable


def combine(settings: CombineSettings) -> Path:
    if len(settings.weights) < 2:
        raise ForgerError("Give two agents or more, as weights=[FOLDER,FOLDER].")
    agents = [open_weights(locate_weights(name)) for name in settings.weights]
    combined, folder = combine_agents(settings.weights, agents), Path(settings.run_dir) / "weights"
    if folder.exists() and read_weights(folder).fingerprint() != combined.fingerprint():
        raise ForgerError(f"{folder} exists already. Give another run_dir=.")
    with owning(folder.parent):
        require_replaceable(folder, "run_dir", is_ours=is_weights)
        save_weights(combined, folder)
    sources = {item: name for name, agent in zip(settings.weights, agents, strict=True) for item in agent.items}
    console.table(["Skill", "From"], sources.items())
    console.say(f"Goals in its reach: {', '.join(goals_in_reach(combined)) or 'none'}.")
    console.say(f"Wrote {folder}. With no goal= it plays for {combined.chain[-1]}.")
    return folder
