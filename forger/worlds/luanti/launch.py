"""Run a program that dies with its parent: `python launch.py PARENT online|offline PROGRAM...`.

Offline it has a network of its own with only loopback, where the system allows that. Luanti's server binds loopback
anyway, but no setting keeps its client's socket from binding every address.
"""

import ctypes
import fcntl
import os
import signal
import socket
import struct
import sys

_NEW_USER, _NEW_NETWORK, _SET_PARENT_DEATH_SIGNAL, _SET_FLAGS, _UP = 0x10000000, 0x40000000, 1, 0x8914, 1


def _go_offline(libc: ctypes.CDLL) -> None:
    if 0 in (libc.unshare(flags) for flags in (_NEW_NETWORK, _NEW_NETWORK | _NEW_USER)):
        with socket.socket() as control:
            fcntl.ioctl(control, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))


def launch(parent: str, network: str, *command: str) -> None:
    libc = ctypes.CDLL(None)
    if network == "offline":
        # Some systems give a network and then refuse to bring it up. There is no way back, so a child tries first.
        if not (child := os.fork()):
            _go_offline(libc)
            os._exit(0)
        if not os.waitpid(child, 0)[1]:
            _go_offline(libc)
    libc.prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    if os.getppid() == int(parent):
        os.execv(command[0], command)


if __name__ == "__main__":
    launch(*sys.argv[1:])
