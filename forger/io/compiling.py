"""numba's compiler, with a cache that follows every file that the code is built from, and that is never needed."""

import contextlib
import hashlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache


class _OptionalCache(FunctionCache):
    """An entry that can't be read is compiled again, and one that can't be written is done without."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # damage to a pickle shows as almost any error
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, data: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(signature, data)


def compiler(sources: Iterable[Path], signature: str | None = None, **options: Any) -> Callable[[Any], Any]:
    """A decorator. numba looks only at a function's own file, and would go on running the old code of the others."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources))).hexdigest()[:12]

    def compile_function(function: Any) -> Any:
        function.__qualname__ += f"_{digest}"  # the cache's files are named after it
        compiled = numba.njit(**options)(function)
        with contextlib.suppress(OSError, RuntimeError):  # no folder can be written to
            compiled._cache = _OptionalCache(function)
        if signature:
            compiled.compile(signature)
            compiled.disable_compile()
        return compiled

    return compile_function


@contextlib.contextmanager
def uncached_imports() -> Iterator[None]:
    """For a package that asks numba for a cache of its own, and fails on import where there can be none."""
    njit = numba.njit
    numba.njit = lambda *arguments, **options: njit(*arguments, **options | {"cache": False})
    try:
        yield
    finally:
        numba.njit = njit
