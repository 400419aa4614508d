"""An export's player: this very package as a wheel that asks only for what `forger.load` and `act` import."""

import base64
import hashlib
import re
import zipfile
from collections.abc import Collection
from importlib import metadata
from pathlib import Path

from forger.agent.snapshot import Snapshot
from forger.io.files import packaged
from forger.worlds import world_kind

_TO_ACT = ("numpy", "pyyaml")
_DATA_PACKAGES = ("chain_files", "conf", "recipes")
_SUFFIXES = (".py", ".json", ".yaml")


def requirements() -> dict[str, str]:
    """forger's own, by their package's name."""
    always = (line for line in metadata.requires("forger-rl") or () if ";" not in line)
    return {re.split(r"[^\w-]", line)[0]: line for line in always}


def write_player(snapshot: Snapshot, folder: Path) -> Path:
    """It has forger's own name, so that pip never leaves the two over each other."""
    about, packages = metadata.metadata("forger-rl"), {*_TO_ACT, *_read_by_encoders(snapshot)}
    version = f"{about['Version'].partition('+')[0]}+player"
    fields = ["Metadata-Version: 2.1", "Name: forger-rl", f"Version: {version}", "License: MIT"]
    fields += [f"Requires-Python: {about['Requires-Python']}", "Requires-Dist: onnxruntime"]
    fields += [f"Requires-Dist: {line}" for name, line in requirements().items() if name in packages]
    info, files = f"forger_rl-{version}.dist-info", _sources()
    files[f"{info}/METADATA"] = "".join(f"{field}\n" for field in fields).encode()
    files[f"{info}/WHEEL"] = b"Wheel-Version: 1.0\nGenerator: forger\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    record = [f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    with zipfile.ZipFile(path := folder / f"forger_rl-{version}-py3-none-any.whl", "w") as wheel:
        for name, content in files.items():  # an entry made by hand has no date, so exporting again changes nothing
            wheel.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return path


def _read_by_encoders(snapshot: Snapshot) -> Collection[str]:
    encoders, agents = world_kind(snapshot.world).encoders, snapshot.members or [snapshot]
    versions = {one.encoding.version for one in agents if not one.world.encoder}
    return [package for version, encoder in encoders.items() if version in versions for package in encoder.packages]


def _sources() -> dict[str, bytes]:
    """With none of the ready-made agents."""
    roots = {"forger": Path(__file__).parents[1]} | {f"forger/{name}": packaged(name) for name in _DATA_PACKAGES}
    return {
        f"{name}/{path.relative_to(root).as_posix()}": path.read_bytes()
        for name, root in roots.items()
        for path in sorted(root.rglob("*"))
        if path.suffix in _SUFFIXES and not path.is_relative_to(packaged("recipes") / "weights")
    }


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
