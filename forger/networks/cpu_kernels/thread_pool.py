"""A thread for each core, of which the caller's is one. One more would wait behind a busy one whenever it woke."""

import itertools
import math
import os
import sys
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

from forger.io.process import usable_cores

_MOST_PINNED = 4  # with more cores, some are always free, and several runs would crowd the same ones


@dataclass
class Task:
    pool: "ThreadPool"
    number: int
    future: Future[Any]

    def result(self) -> Any:
        """Meanwhile the caller does what is still to do, up to this task. So ask for the last of several first."""
        while self.pool.run_next(self.number):
            pass
        return self.future.result()


class ThreadPool:
    """Tasks begin in the order that they were given."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[int, Future[Any], Callable[[], Any]]] = deque()
        self._numbers, self._lock = itertools.count(), threading.Lock()
        self.size = count = int(os.environ.get("TF_NUM_INTRAOP_THREADS", 0)) or usable_cores()
        cores = sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else []
        # Left to itself, Linux often wakes a helper on the caller's core, and a task is over before it moves it.
        pin = (lambda: os.sched_setaffinity(0, [cores.pop()])) if count == len(cores) <= _MOST_PINNED else None
        self._helpers = ThreadPoolExecutor(count - 1, initializer=pin) if count > 1 else None

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Task:
        task = Task(self, next(self._numbers), Future())
        self._waiting.append((task.number, task.future, partial(function, *arguments)))
        if self._helpers:
            self._helpers.submit(self.run_next)
        return task

    def run_next(self, last: float = math.inf) -> bool:
        """Whether there was a task to run, of those up to number `last`."""
        with self._lock:
            if not self._waiting or self._waiting[0][0] > last:
                return False
            _, future, work = self._waiting.popleft()
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)  # or else a task that needs this one would wait for ever
            raise
        return True
