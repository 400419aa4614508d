"""From what a user calls weights to a folder on this machine."""

import zipfile
import zlib
from pathlib import Path

from forger.agent.original import is_original
from forger.agent.storage import MANIFEST
from forger.errors import ForgerError
from forger.hub.artifacts import NAME_PATTERN, ArtifactName, cache_folder, fetch, require_contained
from forger.io.files import PathLike, checksum, packaged, replacing, user_path


def locate_weights(name: PathLike) -> Path:
    """A folder, a zip, a ready-made agent or a wandb artifact, tried in that order."""
    path, text = user_path(name), str(name)
    if path.is_file():
        return _weights_inside(_unpack(path), path)
    if path.exists():
        return path
    if text in (shipped := {folder.name: folder for folder in (packaged("recipes") / "weights").glob("*")}):
        return shipped[text]
    # A mistyped runs/x/weights has the shape of an artifact's name, and must not be sent to a server.
    is_local = not isinstance(name, str) or text.startswith("runs/") or Path(text.partition("/")[0]).is_dir()
    if NAME_PATTERN.fullmatch(text) and (":" in text or not is_local):
        return _weights_inside(fetch(ArtifactName.parse(text)), text)
    return path


def _weights_inside(root: Path, source: object) -> Path:
    """People zip the weights folder, its contents, or the whole run."""
    folders = [root, *sorted(path for path in root.rglob("*") if path.is_dir())]
    found = [folder for folder in folders if (folder / MANIFEST).is_file() or is_original(folder)]
    # A forged run also keeps its pretrained and its last weights, further down.
    found = [folder for folder in found if len(folder.parts) == min(len(other.parts) for other in found)]
    if len(found) != 1:
        raise ForgerError(f"{source} holds {len(found)} sets of weights. Give one that holds a single weights folder.")
    return found[0]


def _unpack(path: Path) -> Path:
    try:
        with zipfile.ZipFile(path) as archive:
            require_contained(path, {member.filename: member.file_size for member in archive.infolist()})
            folder = cache_folder() / "zips" / checksum(path)[:16]
            if not folder.is_dir():
                with replacing(folder) as draft:
                    draft.mkdir()
                    archive.extractall(draft)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ForgerError(f"{path} is no readable zip ({error}). Give a weights folder, or a zip of one.") from error
    return folder
