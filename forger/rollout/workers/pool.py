"""Hand jobs to workers, and a lost worker's job to another."""

import itertools
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from queue import PriorityQueue
from typing import Any, Generic, Protocol, TypeVar

from forger.errors import ForgerError
from forger.io import console

R = TypeVar("R")
TRIES = 3
_JOBS_AHEAD = 4


class Worker(Protocol):
    def close(self) -> None: ...


W = TypeVar("W", bound=Worker, covariant=True)


class Workers(Protocol[W]):
    def map(
        self,
        job: Callable[[W, Any], R],
        inputs: Iterable[Any],
        all_at_once: bool = False,
        if_lost: Callable[[Any], R] | None = None,
    ) -> Iterator[R]:
        """`job(a worker, value)` for each of `inputs`, in order.

        Only a few results are ever waiting, so that memory doesn't grow with the jobs. `all_at_once` hands every job
        out now, to run while the caller goes on. `if_lost` stands in for a job that has cost several workers.
        """

    def close(self) -> None: ...


class WorkerLostError(Exception):
    """The worker's process or machine is gone."""


class Remote(Protocol):
    """The process of one worker."""

    def call(self, job: Callable[[Any, Any], R], value: Any) -> R: ...

    def wait_until_up(self) -> None: ...

    def close(self, kill: bool) -> None: ...


@dataclass
class InProcess(Generic[W]):
    worker: W

    def map(self, job: Callable[..., R], inputs: Iterable[Any], all_at_once: bool = False, if_lost: Any = None) -> Any:
        return (job(self.worker, value) for value in inputs)

    def close(self) -> None:
        self.worker.close()


@dataclass(order=True)
class _Task:
    """The oldest comes first, so a job that is played again doesn't wait behind the rest. No `job` means stop."""

    number: int
    job: Any = field(default=None, compare=False)
    value: Any = field(default=None, compare=False)
    result: Future[Any] = field(default_factory=Future, compare=False)
    tries: int = 0


class Pool(Generic[W]):
    """A thread for each worker takes jobs while that worker is up, so none waits for a machine that isn't coming."""

    def __init__(self, start: Callable[[Callable[[int], W], int], Remote], build: Callable[[int], W], count: int):
        self._start, self._build = start, build
        self._tasks: PriorityQueue[_Task] = PriorityQueue()
        self._numbers, self._lock, self._closed = itertools.count(), threading.Lock(), False
        self._remotes = [start(build, number) for number in range(count)]
        self._idle: set[int] = set()
        self._threads = [threading.Thread(target=self._serve, args=(n,), daemon=True) for n in range(count)]
        for thread in self._threads:
            thread.start()

    def map(
        self,
        job: Callable[[W, Any], R],
        inputs: Iterable[Any],
        all_at_once: bool = False,
        if_lost: Callable[[Any], R] | None = None,
    ) -> Iterator[R]:
        tasks = (self._submit(job, value) for value in inputs)
        waiting = deque(itertools.islice(tasks, None if all_at_once else _JOBS_AHEAD * len(self._remotes)))

        def results() -> Iterator[R]:
            while waiting:
                task = waiting.popleft()
                try:
                    result = task.result.result()
                except WorkerLostError as error:
                    if if_lost is None:
                        raise ForgerError(
                            f"{TRIES} workers died on the same job, most often for lack of memory. Try fewer workers."
                        ) from error
                    result = if_lost(task.value)
                waiting.extend(itertools.islice(tasks, 1))
                yield result

        return results()

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for number, remote in enumerate(self._remotes):
            self._tasks.put(_Task(-1))
            remote.close(kill=number not in self._idle)
        for thread in self._threads:
            thread.join()

    def _submit(self, job: Any, value: Any) -> _Task:
        self._tasks.put(task := _Task(next(self._numbers), job, value))
        return task

    def _serve(self, number: int) -> None:
        failed_starts = 0
        while failed_starts < TRIES:
            try:
                failed_starts += 1
                self._remotes[number].wait_until_up()
                failed_starts = 0
                while (task := self._next_task(number)).job:
                    self._run(task, number)
                return
            except Exception as error:
                cause = " ".join(str(error).split())
            with self._lock:
                if self._closed:
                    return
                console.warn(f"Worker {number} was lost ({cause:.160}). Its job goes to the next that is free.")
                self._remotes[number].close(kill=True)
                self._remotes[number] = self._start(self._build, number)
        while (task := self._tasks.get()).job:
            task.result.set_exception(ForgerError(f"A worker can't start: {cause[-400:]} Is forger installed there?"))

    def _next_task(self, number: int) -> _Task:
        self._idle.add(number)
        return self._tasks.get()

    def _run(self, task: _Task, number: int) -> None:
        self._idle.discard(number)
        try:
            result = self._remotes[number].call(task.job, task.value)
        except WorkerLostError as error:
            task.tries += 1
            if task.tries < TRIES:
                self._tasks.put(task)
            else:
                task.result.set_exception(error)
            raise
        except BaseException as error:
            task.result.set_exception(error)
        else:
            self._idle.add(number)  # before the caller has its last result, and closes the pool
            task.result.set_result(result)
