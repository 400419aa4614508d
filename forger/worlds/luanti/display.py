"""An Xvfb that only the holder of its cookie can reach, and that leaves a desktop's sockets alone."""

import contextlib
import mmap
import os
import secrets
import struct
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from forger.worlds.protocol import WorldLostError

_NUMBERS = range(10_000, 59_000)  # far from any desktop's
_ANY_HOST, _SCHEME = b"\xff\xff", b"MIT-MAGIC-COOKIE-1"


class Display(NamedTuple):
    """A client needs `environment`, and the network of `process`. `pixels` has rows of BGRA, as they are now."""

    environment: dict[str, str]
    process: subprocess.Popen[bytes]
    pixels: np.ndarray


@contextlib.contextmanager
def running(log: Path, network: object, *command: object, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """`network` is as launch.py takes it."""
    words = [sys.executable, "-I", "-S", Path(__file__).with_name("launch.py"), os.getpid(), network, *command]
    with log.open("wb") as file:
        options |= {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
        process = subprocess.Popen([*map(str, words)], start_new_session=True, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def last_words(log: Path, mark: str) -> str:
    """The last line with `mark`, since a program goes on to say that it stops."""
    lines = [line for line in log.read_text(errors="replace").splitlines() if line.strip() != mark] or [""]
    return f"{([line for line in lines if mark in line] or lines)[-1]:.200}"


@contextlib.contextmanager
def private_display(program: str, folder: Path, width: int, height: int, network: str = "offline") -> Iterator[Display]:
    """Its one socket is abstract, and so is no file, and belongs to its `network`. `folder` must be private."""
    cookie, log, name = folder / "cookie", folder / "xvfb.log", f":{secrets.choice(_NUMBERS)}"
    fields = b"", b"", _SCHEME, secrets.token_bytes(16)
    cookie.write_bytes(_ANY_HOST + b"".join(struct.pack(">H", len(field)) + field for field in fields))
    told, telling = os.pipe()
    screen = "-screen", 0, f"{width}x{height}x24", "-dpi", 96, "-fbdir", folder, "-nocursor"
    access = "-auth", cookie, "-nolisten", "tcp", "-nolisten", "unix", "-noreset"
    with running(log, network, program, name, "-displayfd", telling, *screen, *access, pass_fds=[telling]) as xvfb:
        os.close(telling)
        with open(told) as reader:  # noqa: PTH123
            if not reader.readline():
                raise WorldLostError(f"Xvfb ended with status {xvfb.wait()}: {last_words(log, '(EE)')}")
        with (folder / "Xvfb_screen0").open("rb") as file:
            dump = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        header = struct.unpack_from(">25I", dump)  # X's window dump: a header, its colours, and the pixels
        pixels = np.frombuffer(dump, np.uint8, height * width * 4, header[0] + 12 * header[19])
        yield Display({"DISPLAY": name, "XAUTHORITY": str(cookie)}, xvfb, pixels.reshape(height, width, 4))
