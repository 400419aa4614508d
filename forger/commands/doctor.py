"""Say what is installed, what is missing and how to get it, with no use of the network. Or try a game."""

import netrc
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from importlib import metadata
from typing import NamedTuple
from urllib.parse import urlsplit

from forger.commands.settings.schemas import DoctorSettings
from forger.config.presets import read_preset
from forger.config.sections import WorldSettings
from forger.errors import ForgerError
from forger.io import console
from forger.rollout.trial import try_game
from forger.worlds import OWN, world_kind
from forger.worlds.luanti.programs import INSTALL as INSTALL_LUANTI
from forger.worlds.luanti.programs import find_programs
from forger.worlds.minerl.world import INSTALL, VERSION, game_is_built, installed_version
from forger.worlds.protocol import WorldLostError

_QUICK_START_GIB = 3
_COUNT_GPUS = "import tensorflow as tf; print('gpus', len(tf.config.list_physical_devices('GPU')))"  # with its log on


class Finding(NamedTuple):
    """`fix` is empty where all is well."""

    part: str
    found: str
    fix: str = ""


def doctor(settings: DoctorSettings) -> list[Finding]:
    if settings.game:
        findings = list(_game(settings.game, settings))
    else:
        findings = [
            _python(),
            *_tensorflow_and_gpu(),
            _atari(),
            _luanti(),
            _minerl(),
            _java(),
            _display(),
            _wandb_login(),
            _disk(),
        ]
    for part, found, fix in findings:
        console.say(f"{part:12}{found}", "yellow" if fix else "green")
        if fix:
            console.say(f"{'':12}{fix}")
    return findings


def _game(name: str, settings: DoctorSettings) -> Iterator[Finding]:
    world = WorldSettings(**read_preset("world", name).values, program=settings.program, game=settings.game_dir)
    world.ports = [settings.port] if settings.port else []
    if name in OWN or not world_kind(name).trial:
        raise ForgerError(f"{name} has no game of its own to try. Give game=minerl or game=luanti.")
    try:
        for part, works, seen in try_game(world):
            yield Finding(part, seen, "" if works else "An agent can't play this game as it is. See its log.")
    except WorldLostError as error:
        yield Finding("start", f"the game was lost: {error}", "Run 'forger doctor' to see what it lacks.")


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
    hints = re.findall(r"^.*?\] (.*\b(?:cuda|cuinit|gpu libraries)\b.*)", output, re.MULTILINE | re.IGNORECASE)
    found = f"{gpus[1]} found" + (f". TensorFlow says: {hints[-1]:.300}" if hints and fix else "")
    return [Finding("TensorFlow", _version("tensorflow") or "installed"), Finding("GPU", found, fix)]


def _atari() -> Finding:
    if not (version := _version("ale-py")):
        return Finding("Atari", "lacks ale-py", "Only world=atari needs it. In forger's folder: pip install '.[atari]'")
    return Finding("Atari", f"ale-py {version}, with its games")


def _luanti() -> Finding:
    programs = find_programs()
    if programs.missing:
        return Finding(
            "Luanti", f"lacks {', '.join(programs.missing)}", f"Only world=luanti needs it. {INSTALL_LUANTI}"
        )
    return Finding("Luanti", f"{programs.luanti}, with its game and Xvfb")


def _minerl() -> Finding:
    if (version := installed_version()) != VERSION:
        return Finding("minerl", version or "not installed", f"Only playing MineRL needs it, as {VERSION}. {INSTALL}")
    if not game_is_built():
        return Finding("minerl", f"{VERSION}, client only", f"It can't start Minecraft itself. {INSTALL}")
    return Finding("minerl", f"{VERSION}, with the game")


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
