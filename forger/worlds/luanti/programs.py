"""Where Luanti, its game and Xvfb are installed."""

import os
import shutil
from pathlib import Path
from typing import NamedTuple

INSTALL = "On Debian 12, run: make install-luanti"
_SHARED = "/usr/share/games/minetest", "/usr/share/minetest", "/usr/share/luanti"


class Programs(NamedTuple):
    """`default_mod` is Minetest Game's, which has the blocks and the tools."""

    luanti: str | None
    default_mod: str | None
    xvfb: str | None

    @property
    def missing(self) -> list[str]:
        return [name for name, path in zip(("Luanti", "Minetest Game", "Xvfb"), self, strict=True) if not path]


def find_programs() -> Programs:
    path = f"{os.environ.get('PATH', '')}:/usr/games"
    mods = (Path(folder, "games/minetest_game/mods/default") for folder in _SHARED)
    return Programs(
        shutil.which("minetest", path=path) or shutil.which("luanti", path=path),
        next((str(mod) for mod in mods if mod.is_dir()), None),
        shutil.which("Xvfb"),
    )
