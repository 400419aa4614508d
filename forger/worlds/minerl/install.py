"""Install minerl with its game: `python -m forger.worlds.minerl.install [pip's options]`.

Its source package asks Gradle for a build of MixinGradle that is no longer served (minerllabs/minerl#744). The patch
asks for the same version, 0.6, from its makers' repository, which the file already uses for Mixin itself.
"""

import hashlib
import os
import re
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path

from forger.errors import ForgerError
from forger.worlds.minerl.world import VERSION

GRADLE_FILE = "minerl/Malmo/Minecraft/build.gradle"
_SHA256 = "08b601206689814b9bbd24c804053af85b37c201cff572ba53c5e2a412c47913"  # of that file
_GONE, _SERVED = "com.github.SpongePowered:MixinGradle:dcfaf61", "org.spongepowered:mixingradle:0.6-SNAPSHOT"


def download(folder: Path) -> Path:
    """The unpacked source package. READTHEDOCS keeps its setup.py from building anything yet."""
    _pip("download", "--no-deps", "--no-binary", "minerl", "--dest", folder, f"minerl=={VERSION}", READTHEDOCS="1")
    with tarfile.open(folder / f"minerl-{VERSION}.tar.gz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # Debian 12's Python has no filters
        archive.extractall(folder)
    return folder / f"minerl-{VERSION}"


def patch(source: Path) -> None:
    file = source / GRADLE_FILE
    if hashlib.sha256(file.read_bytes()).hexdigest() != _SHA256:
        raise ForgerError(f"{file} is not the one of minerl {VERSION} that the patch is for, so nothing is installed.")
    text = file.read_text(encoding="utf-8").replace(_GONE, _SERVED)
    (address,) = re.findall(r'"SpongePowered Repo"\s+url = (".*")', text)
    file.write_text(text.replace("repositories {", f"repositories {{\n        maven {{ url {address} }}", 1), "utf-8")


def install(options: Sequence[str] = ()) -> None:
    with tempfile.TemporaryDirectory() as folder:
        patch(source := download(Path(folder)))
        _pip("uninstall", "--yes", "minerl")  # or a client without the game would pass for it
        _pip("install", "--no-cache-dir", *options, source, "gym==0.17.3")


def _pip(*arguments: object, **environment: str) -> None:
    if subprocess.run([sys.executable, "-m", "pip", *map(str, arguments)], env=os.environ | environment).returncode:
        raise ForgerError(f"pip {arguments[0]} failed, as it says above. The game needs JDK 8 and the internet.")


if __name__ == "__main__":
    try:
        install(sys.argv[1:])
    except ForgerError as error:
        sys.exit(f"Error: {error}")
