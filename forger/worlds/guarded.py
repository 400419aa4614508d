"""Other people's worlds can crash and hang. Behind this, either is a lost episode."""

import contextlib
import traceback
from collections.abc import Callable, Iterator
from typing import Any

from forger.errors import ForgerError
from forger.step import Step
from forger.worlds.protocol import WorldLostError
from forger.worlds.watchdog import Overdue, time_limit


class GuardedWorld:
    """`inner` is thrown away when it fails, and the next reset starts another."""

    def __init__(self, start: Callable[[], Any], timeout: float) -> None:
        self._start, self._timeout = start, timeout
        self.inner: Any = None

    def started(self) -> Any:
        self.inner = self.inner or self.call(self._start)
        return self.inner

    @property
    def is_success(self) -> bool | None:
        return getattr(self.inner, "is_success", None)

    @property
    def lives(self) -> int:
        return getattr(self.inner, "lives", 0)

    def reset(self, seed: int) -> Step:
        return self.call(self.started().reset, seed)

    def step(self, action: Any) -> Step:
        return self.call(self.inner.step, action)

    def save(self) -> Any:
        return self.call(self.inner.save)

    def restore(self, saved: Any) -> None:
        self.call(self.inner.restore, saved)

    def replay(self, tape: Any) -> Iterator[Step]:
        steps = self.started().replay(tape)
        while step := self.call(next, steps, None):
            yield step

    def close(self) -> None:
        inner, self.inner = self.inner, None
        if inner:
            with contextlib.suppress(Exception, Overdue), time_limit(self._timeout):
                inner.close()

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            with time_limit(self._timeout):
                return function(*arguments)
        except (ForgerError, WorldLostError):
            raise
        except Overdue:
            cause = f"no answer within world.timeout={self._timeout:g} seconds"
        except (Exception, SystemExit) as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            cause = f"{error!r:.300} in {place.filename}, line {place.lineno}"
        self.close()
        raise WorldLostError(cause)
