"""Download published weights."""

import shutil
from pathlib import Path

from forger.commands.settings.schemas import DownloadSettings
from forger.errors import ForgerError
from forger.hub.artifacts import ArtifactName, fetch
from forger.io import console
from forger.io.files import checksums, replacing, require_writable


def download(settings: DownloadSettings) -> Path:
    name = ArtifactName.parse(settings.artifact)
    target = Path(settings.weights or Path("weights") / name.name).resolve()
    require_writable(target.parent, "weights")
    cached = fetch(name)
    if target.is_file() or (target.is_dir() and any(target.iterdir())):
        if checksums(target) != checksums(cached):
            raise ForgerError(f"{target} holds other files already. Give another weights= folder.")
    else:
        with replacing(target) as draft:
            shutil.copytree(cached, draft)
    console.say(f"{name} is in {target}")
    return target
