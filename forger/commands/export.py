"""Write an agent as ONNX, with all else that it needs to play."""

import re
from importlib import metadata
from pathlib import Path

from forger.agent.loading import open_weights
from forger.agent.storage import MANIFEST, save_weights
from forger.commands.settings.schemas import ExportSettings
from forger.errors import ForgerError
from forger.hub.locate import locate_weights
from forger.io import console
from forger.io.files import replacing
from forger.io.plugins import require_trust

_ONLY_TO_TRAIN = ("tensorflow", "keras", "wandb")


def export(settings: ExportSettings) -> Path:
    weights, folder = open_weights(locate_weights(settings.weights), settings.chain), Path(settings.into).resolve()
    if not settings.trust:
        require_trust({"network.trunk": weights.code["network.trunk"]})
    if folder.exists() and not (folder.is_dir() and _may_be_replaced(folder)):
        raise ForgerError(f"{settings.into} holds something other than an export. Give another into=.")
    if weights.control.noise:
        console.warn("An export has no layer noise, so it plays as with control.noise=false.")
    from forger.agent.exporting import to_onnx  # imports TensorFlow

    with replacing(folder) as draft:
        save_weights(to_onnx(weights), draft)
        (draft / "requirements.txt").write_text("".join(f"{line}\n" for line in _requirements(weights.world.name)))
    console.say(f"Wrote {settings.into}. 'forger evaluate weights={settings.into}' plays it with no TensorFlow.")
    return Path(settings.into)


def _may_be_replaced(folder: Path) -> bool:
    names = {path.name for path in folder.iterdir() if path.suffix != ".onnx" and not path.name.isdecimal()}
    return names == {MANIFEST, "requirements.txt"} or not any(folder.iterdir())


def _requirements(world: str) -> list[str]:
    """What forger needs in order to play it."""
    always = [line for line in metadata.requires("forger-rl") or () if ";" not in line]
    needed = [line for line in always if re.split(r"[^\w-]", line)[0] not in _ONLY_TO_TRAIN]
    return [*needed, "onnxruntime", *["gymnasium"] * (world == "gymnasium")]
