"""A time limit on code that may hang."""

import contextlib
import faulthandler
import signal
import threading
import time
from collections.abc import Iterator

_REARM_AFTER = 1.0  # arming starts a thread, which costs more than a small world's step
_may_exit = False
_armed_at: float | None = None


class Overdue(BaseException):
    """No `Exception`, which the code that hangs might catch and retry on."""


@contextlib.contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise `Overdue` inside the block once it has taken `seconds`. Only the main thread can be interrupted."""
    global _armed_at
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    if _may_exit and (_armed_at is None or time.monotonic() - _armed_at > _REARM_AFTER):
        faulthandler.dump_traceback_later(2 * seconds + _REARM_AFTER, exit=True)
        _armed_at = time.monotonic()
    handler = signal.signal(signal.SIGALRM, _interrupt)
    timer = signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)


def exit_if_stuck() -> None:
    """For a worker, which is replaced if it dies: from now on, native code that ignores `Overdue` ends the process."""
    global _may_exit
    _may_exit = True


def rest() -> None:
    """What follows may take its time."""
    global _armed_at
    if _armed_at is not None:
        faulthandler.cancel_dump_traceback_later()
        _armed_at = None


def _interrupt(*_: object) -> None:
    raise Overdue
