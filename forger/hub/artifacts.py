"""Fetch wandb artifacts into a local cache, where they go on working offline."""

import hashlib
import os
import re
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple, Self

from forger.errors import ForgerError
from forger.io import console
from forger.io.files import replacing, user_path, write_text

TYPE = "weights"
MAX_BYTES, MAX_FILES = 8 * 2**30, 10_000
NAME_PATTERN = re.compile(r"(\w[\w.-]*)/(\w[\w .-]*)/(\w[\w.-]*)(?::(\w[\w.-]*))?", re.ASCII)


class ArtifactName(NamedTuple):
    entity: str
    project: str
    name: str
    alias: str | None

    @classmethod
    def parse(cls, text: str | None) -> Self:
        if not (match := NAME_PATTERN.fullmatch(text or "")):
            raise ForgerError(f"Give artifact= as entity/project/name or entity/project/name:version, not {text!r}.")
        return cls(*match.groups())

    def __str__(self) -> str:
        return f"{self.entity}/{self.project}/{self.name}:{self.alias or 'latest'}"


def cache_folder() -> Path:
    default = user_path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "forger"
    return Path(os.environ.get("FORGER_CACHE") or default)


def require_contained(owner: object, sizes: dict[str, int]) -> None:
    """Refuse an archive or artifact that is too large, or has a file that would land outside its folder."""
    if len(sizes) > MAX_FILES or sum(sizes.values()) > MAX_BYTES:
        raise ForgerError(f"{owner} has over {MAX_FILES:,} files or {MAX_BYTES >> 30} GiB, so it is no set of weights.")
    for name in sizes:
        path = PureWindowsPath(name)  # splits at both kinds of slash
        if path.anchor or ".." in path.parts:
            raise ForgerError(f"{owner} has a file, {name!r}, that points outside its folder. Don't use it.")


def fetch(name: ArtifactName) -> Path:
    """The artifact's folder in the cache. A numbered version that is there already needs no server."""
    from forger.hub.wandb_session import connect, explained, server_url

    with explained(f"fetch {name}"):
        server = hashlib.sha256(server_url().encode()).hexdigest()[:8]
    home = cache_folder() / "artifacts" / server / name.entity / name.project / name.name
    pointer = home / f"{name.alias or 'latest'}.txt"
    cached = home / pointer.read_text() if pointer.exists() else None
    if cached and cached.is_dir() and re.fullmatch(r"v\d+", name.alias or ""):
        return cached

    try:
        with explained(f"fetch {name}"):
            artifact = connect().artifact(str(name))
    except ForgerError as error:
        if not (cached and cached.is_dir()):
            raise
        console.warn(f"Using the copy of {name} that was downloaded before. {error}")
        return cached
    folder = home / hashlib.sha256(artifact.digest.encode()).hexdigest()[:16]
    if not folder.is_dir():
        with explained(f"download {name}"):
            _download(artifact, name, folder)
    for alias_file in {pointer, home / f"v{int(artifact.version[1:])}.txt"}:
        write_text(alias_file, folder.name)
    return folder


def _download(artifact: Any, name: ArtifactName, folder: Path) -> None:
    if artifact.type != TYPE:
        raise ForgerError(f"{name} is an artifact of type {artifact.type!r}, not {TYPE!r}. Check the name.")
    entries = artifact.manifest.entries
    require_contained(name, {path: entry.size or 0 for path, entry in entries.items()})
    if any(entry.ref for entry in entries.values()):
        raise ForgerError(f"{name} links to files kept elsewhere, which forger doesn't follow. Publish the files.")
    with replacing(folder) as draft:
        artifact.download(str(draft), skip_cache=True)
        artifact.verify(str(draft))
