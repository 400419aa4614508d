"""Write an agent as ONNX, with all else that it needs to play."""

import shlex
from pathlib import Path

from forger.agent.loading import open_weights
from forger.agent.player import requirements, write_player
from forger.agent.storage import REQUIREMENTS, is_weights, save_weights
from forger.commands.settings.schemas import ExportSettings
from forger.hub.locate import locate_weights
from forger.io import console
from forger.io.files import checksums, replacing
from forger.io.outputs import keep_earlier, require_replaceable
from forger.io.plugins import require_trust

_ONLY_TO_TRAIN = ("tensorflow", "keras", "wandb")
_TO_PLAY_IN = {"gymnasium": ("gymnasium",), "atari": ("gymnasium", "ale-py")}


def export(settings: ExportSettings) -> Path:
    source, folder = locate_weights(settings.weights), Path(settings.into).resolve()
    snapshot = open_weights(source, settings.chain)
    if not settings.trust:
        require_trust({"network.trunk": snapshot.code["network.trunk"]})
    require_replaceable(folder, "into", [source, settings.chain], _is_export)
    if snapshot.control.noise:
        console.warn("An export has no layer noise, so it plays as with control.noise=false.")
    from forger.agent.exporting import to_onnx  # imports TensorFlow

    with replacing(folder) as draft:
        save_weights(to_onnx(snapshot), draft)
        (draft / REQUIREMENTS).write_text("".join(f"{line}\n" for line in _requirements(snapshot.world.name)))
        player = write_player(snapshot, draft)
        if folder.exists() and checksums(folder) not in ({}, checksums(draft)):
            keep_earlier(folder)
    console.say(f"Wrote {settings.into}. 'forger evaluate weights={settings.into}' plays it with no TensorFlow.")
    console.say(f"To act with it elsewhere: pip install {shlex.quote(str(Path(settings.into) / player.name))}")
    return Path(settings.into)


def _is_export(folder: Path) -> bool:
    return is_weights(folder) and not any(folder.rglob("*.h5"))


def _requirements(world: str) -> list[str]:
    """What `evaluate` and `watch` need in order to play it."""
    needed = [line for name, line in requirements().items() if name not in _ONLY_TO_TRAIN]
    return [*needed, "onnxruntime", *_TO_PLAY_IN.get(world, ())]
