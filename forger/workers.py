"""Run jobs on local processes. Each worker builds its world and agent once, and then takes job after job."""

import contextlib
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from functools import partial
from multiprocessing.util import Finalize
from typing import Any, Generic, Protocol, Self, TypeVar

import loky

from forger.errors import ForgerError
from forger.settings import WorkerSettings, WorldSettings
from forger.worlds import world_kind

W = TypeVar("W", bound="Worker")
R = TypeVar("R")

# One core each, and the GPU is the learner's.
_WORKER_ENVIRONMENT = {
    "CUDA_VISIBLE_DEVICES": "-1",
    **dict.fromkeys(
        ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"), "1"
    ),
}
_JOBS_AHEAD = 4
_MOST_BY_DEFAULT = 8  # a worker that holds TensorFlow takes most of a gigabyte


class Worker(Protocol):
    def close(self) -> None: ...


class Workers(Generic[W]):
    """`count` workers, each made by `build(its number)`. A lone one works in this process, unless kept `apart`."""

    def __init__(self, build: Callable[[int], W], count: int, apart: bool = False) -> None:
        self._count = count
        self._local = build(0) if count == 1 and not apart else None
        if self._local is None:
            numbers = loky.backend.get_context().SimpleQueue()
            for number in range(count):
                numbers.put(number)
            self._pool = loky.ProcessPoolExecutor(
                count, initializer=_start, initargs=(build, numbers, os.getpid()), env=_WORKER_ENVIRONMENT
            )

    def map(self, job: Callable[[W, Any], R], inputs: Iterable[Any]) -> Iterator[R]:
        """Results in order. Only a few are ever waiting, so memory doesn't grow with the number of jobs."""
        if self._local is not None:
            yield from (job(self._local, value) for value in inputs)
            return
        waiting: deque[Future[R]] = deque()
        for value in inputs:
            waiting.append(self._pool.submit(_run, job, value))
            if waiting[0].done() or len(waiting) >= _JOBS_AHEAD * self._count:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()

    def start(self, job: Callable[[W, Any], R], inputs: Iterable[Any]) -> Iterator[R]:
        """Like `map`, but every job is handed out now, to run while the caller goes on. Workers must be `apart`."""
        return (future.result() for future in [self._pool.submit(_run, job, value) for value in inputs])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._local is not None:
            self._local.close()
            return
        self._pool.shutdown(kill_workers=error is not None)
        if isinstance(error, loky.BrokenProcessPool):
            raise ForgerError("A worker process died, most often for lack of memory. Try workers=1.") from error


def count_workers(settings: WorkerSettings, world: WorldSettings, jobs: int, busy_cores: int = 0) -> int:
    """As many as asked for, or else one per core for a world that is cheap to start. Never more than the jobs."""
    if world.ports:
        return max(1, min(settings.count or len(world.ports), len(world.ports), jobs))
    by_default = 1 if world_kind(world).heavy else min(loky.cpu_count() - busy_cores, _MOST_BY_DEFAULT)
    return max(1, min(settings.count or by_default, jobs))


_build: Callable[[], Worker]
_worker: Worker | None = None


def _start(build: Callable[[int], Worker], numbers: Any, parent: int) -> None:
    global _build
    _build = partial(build, numbers.get())
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _run(job: Callable[..., R], *args: Any) -> R:
    global _worker
    if _worker is None:  # built here, where an error reaches the parent with its message
        _worker = _build()
        Finalize(None, _worker.close, exitpriority=1)
    return job(_worker, *args)


def _exit_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    with contextlib.suppress(Exception):
        if _worker:
            _worker.close()
    os._exit(1)
