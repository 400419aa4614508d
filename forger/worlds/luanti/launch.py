"""Run a program that dies with its parent: `python launch.py PARENT online|offline|PID PROGRAM...`.

Offline it has a network of its own with only loopback, where the system allows that. With a PID it joins one.
Luanti's server binds loopback anyway, but no setting keeps its client's socket from binding every address.
"""

import ctypes
import fcntl
import os
import signal
import socket
import struct
import sys
from pathlib import Path

_NEW_USER, _NEW_NETWORK, _SET_PARENT_DEATH_SIGNAL, _SET_FLAGS, _UP = 0x10000000, 0x40000000, 1, 0x8914, 1


def _go_offline(libc: ctypes.CDLL) -> None:
    user, group = os.getuid(), os.getgid()
    if libc.unshare(_NEW_NETWORK):
        if libc.unshare(_NEW_NETWORK | _NEW_USER):
            return
        # Xvfb sets its user again to compile its keymap, which fails for one that isn't mapped.
        for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
            Path("/proc/self", name).write_text(text)
    with socket.socket() as control:
        fcntl.ioctl(control, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))


def _join(libc: ctypes.CDLL, process: str) -> None:
    for kind in ("user", "net"):
        if not (theirs := Path("/proc", process, "ns", kind)).samefile(f"/proc/self/ns/{kind}"):
            with theirs.open() as namespace:
                if libc.setns(namespace.fileno(), 0):
                    raise SystemExit(f"ERROR: can't join the {kind} namespace of its display")


def launch(parent: str, network: str, *command: str) -> None:
    libc = ctypes.CDLL(None)
    if network.isdecimal():
        _join(libc, network)
    elif network == "offline":
        # Some systems give a network and then refuse to bring it up. There is no way back, so a child tries first.
        if not (child := os.fork()):
            try:
                _go_offline(libc)
            except OSError:
                os._exit(1)
            os._exit(0)
        if not os.waitpid(child, 0)[1]:
            _go_offline(libc)
    libc.prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    if os.getppid() == int(parent):
        os.execvp(command[0], command)


if __name__ == "__main__":
    launch(*sys.argv[1:])
