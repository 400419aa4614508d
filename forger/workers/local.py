"""A worker in a process of this machine."""

import os
import signal
import threading
import time
from collections.abc import Callable
from multiprocessing.util import Finalize
from typing import Any

import loky

from forger.workers.host import ENVIRONMENT, Host
from forger.workers.pool import Worker, WorkerLostError

_SECONDS_TO_CLOSE = 5
_host: Host


class LocalProcess:
    """Each has an executor of its own, since one death breaks a whole executor."""

    def __init__(self, build: Callable[[int], Worker], number: int) -> None:
        self._executor = loky.ProcessPoolExecutor(
            1, initializer=_start, initargs=(build, number, os.getpid()), env=ENVIRONMENT
        )
        self._started = self._executor.submit(os.getpid)

    def wait_until_up(self) -> None:
        self._started.result()

    def call(self, job: Callable[[Any, Any], Any], value: Any) -> Any:
        try:
            return self._executor.submit(_run, job, value).result()
        except loky.BrokenProcessPool as error:
            raise WorkerLostError("its process died") from error

    def close(self, kill: bool) -> None:
        self._executor.shutdown(kill_workers=kill)


def _start(build: Callable[[int], Worker], number: int, parent: int) -> None:
    global _host
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    _host = Host(build, number)
    Finalize(None, _host.close, exitpriority=1)
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _run(job: Callable[[Any, Any], Any], value: Any) -> Any:
    return _host.run(job, value)


def _exit_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    closing = threading.Thread(target=_host.close, daemon=True)  # a hung world may not let itself be closed
    closing.start()
    closing.join(_SECONDS_TO_CLOSE)
    os._exit(1)
