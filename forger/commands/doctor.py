"""Say what is installed, what is missing and how to get it, with no use of the network."""

import netrc
import os
import platform
import re
import shutil
import subprocess
import sys
from importlib import metadata
from typing import NamedTuple
from urllib.parse import urlsplit

from forger.commands.settings.schemas import DoctorSettings
from forger.io import console
from forger.worlds.minerl.world import game_is_built

_QUICK_START_GIB = 3
_COUNT_GPUS = "from forger.networks.backend import tf; print('gpus', len(tf.config.list_physical_devices('GPU')))"


class Finding(NamedTuple):
    """`fix` is empty where all is well."""

    part: str
    found: str
    fix: str = ""


def doctor(_: DoctorSettings) -> list[Finding]:
    findings = [_python(), *_tensorflow_and_gpu(), _minerl(), _java(), _display(), _wandb_login(), _disk()]
    for part, found, fix in findings:
        console.say(f"{part:12}{found}", "yellow" if fix else "green")
        if fix:
            console.say(f"{'':12}{fix}")
    return findings


def _python() -> Finding:
    supported = (3, 11) <= sys.version_info[:2] <= (3, 13)
    return Finding("Python", platform.python_version(), "" if supported else "Install Python 3.11, 3.12 or 3.13.")


def _tensorflow_and_gpu() -> list[Finding]:
    # In a process of its own, since a TensorFlow that doesn't suit the CPU takes its process down.
    output = _output_of(sys.executable, "-c", _COUNT_GPUS)
    if not (gpus := re.search(r"^gpus (\d+)", output, re.MULTILINE)):
        cause = output.strip().rpartition("\n")[2]
        fix = "Run: pip install --force-reinstall tensorflow"
        return [
            Finding("TensorFlow", f"doesn't start: {cause}", fix),
            Finding("GPU", "unknown", "Fix TensorFlow first."),
        ]
    fix = "" if int(gpus[1]) else "Optional. With an NVIDIA card and driver: pip install 'tensorflow[and-cuda]'"
    return [Finding("TensorFlow", _version("tensorflow") or "installed"), Finding("GPU", f"{gpus[1]} found", fix)]


def _minerl() -> Finding:
    version, install = _version("minerl"), "with JDK 8: pip install --no-cache-dir minerl==0.4.4 gym==0.17.3"
    if version != "0.4.4":
        return Finding(
            "minerl", version or "not installed", f"Only playing MineRL needs it, as 0.4.4. Install it {install}"
        )
    if not game_is_built():
        return Finding(
            "minerl", "0.4.4, client only", f"To start Minecraft itself, uninstall it and install it {install}"
        )
    return Finding("minerl", "0.4.4, with the game")


def _java() -> Finding:
    version = re.search(r'version "([^"]+)"', _output_of("java", "-version"))
    fix = "Only Minecraft needs it, as Java 8. Put a JDK 8 first on PATH: conda install -c conda-forge openjdk=8"
    return Finding(
        "Java", version[1] if version else "not found", "" if version and version[1].startswith("1.8") else fix
    )


def _display() -> Finding:
    if os.environ.get("DISPLAY") or sys.platform == "darwin":
        return Finding("Display", os.environ.get("DISPLAY") or "the desktop")
    install = "" if shutil.which("xvfb-run") else "install xvfb and "
    return Finding("Display", "none", f"Only Minecraft needs one. For it, {install}put 'xvfb-run -a' before forger.")


def _wandb_login() -> Finding:
    if os.environ.get("WANDB_API_KEY"):
        return Finding("wandb login", "a key in WANDB_API_KEY (not verified)")
    try:
        hosts = list(netrc.netrc(os.environ.get("NETRC")).hosts)
    except (OSError, netrc.NetrcParseError):
        hosts = []
    own_server = urlsplit(os.environ.get("WANDB_BASE_URL", "")).netloc
    if any(host == own_server if own_server else host.endswith(("wandb.ai", "coreweave.com")) for host in hosts):
        return Finding("wandb login", "a key in .netrc (not verified)")
    return Finding("wandb login", "no key", "Only publish, download and logger=wandb need one. Run: wandb login")


def _disk() -> Finding:
    free = shutil.disk_usage(".").free / 2**30
    fix = f"The quick start needs {_QUICK_START_GIB} GiB. Free some, or give a run_dir= on another disk."
    return Finding("Disk", f"{free:.1f} GiB free here", "" if free >= _QUICK_START_GIB else fix)


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _output_of(*command: str) -> str:
    try:
        return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=120).stdout
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
