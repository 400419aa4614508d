"""Where Luanti, its game and Xvfb are installed."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from forger.config.sections import WorldSettings
from forger.errors import ForgerError

INSTALL = "On Debian 12 or 13, run: make install-luanti. Or name them with world.program= and world.game="
CRACKS = "textures/crack_anylength.png"  # in the default mod
# The system's packages, and then where the content browser installs.
_SHARED = [
    f"/usr/{above}/{name}" for above in ("share/games", "share", "local/share") for name in ("minetest", "luanti")
]
_PERSONAL = "~/.minetest", "~/.luanti", "~/.local/share/luanti"


class Programs(NamedTuple):
    """`default_mod` is Minetest Game's, which has the blocks and the tools."""

    luanti: str | None
    default_mod: str | None
    xvfb: str | None

    @property
    def missing(self) -> list[str]:
        return [name for name, path in zip(("Luanti", "Minetest Game", "Xvfb"), self, strict=True) if not path]


def find_programs(program: str | None = None, game: str | None = None) -> Programs:
    path = f"{os.environ.get('PATH', '')}:/usr/games"
    found = (shutil.which(name, path=path) for name in ([program] if program else ["luanti", "minetest"]))
    usual = (
        Path(folder, "games", name).expanduser()
        for folder in (*_SHARED, *_PERSONAL)
        for name in ("minetest_game", "minetest")
    )
    mods = (folder.absolute() / "mods/default" for folder in ([Path(game)] if game else usual))
    whole = (str(mod) for mod in mods if (mod / CRACKS).is_file())
    return Programs(next(filter(None, found), None), next(whole, None), shutil.which("Xvfb"))


def required_programs(settings: WorldSettings) -> Programs:
    if (programs := find_programs(settings.program, settings.game)).missing:
        raise ForgerError(f"world=luanti needs {' and '.join(programs.missing)}. {INSTALL}")
    return programs


def version_of(settings: WorldSettings) -> str:
    """Such as "Luanti 5.10.0"."""
    said = subprocess.run([str(required_programs(settings).luanti), "--version"], capture_output=True, text=True).stdout
    return " ".join(said.split()[:2])
