"""numba's compiler, with a cache that follows every file that the code is built from."""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numba


def compiler(sources: Iterable[Path], *signature: str, **options: Any) -> Callable[[Any], Any]:
    """A decorator. numba looks only at a function's own file, and would go on running the old code of the others."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources))).hexdigest()[:12]

    def compile_function(function: Any) -> Any:
        function.__qualname__ += f"_{digest}"  # the cache's files are named after it
        try:
            return numba.njit(*signature, cache=True, **options)(function)
        except RuntimeError:  # no folder can be written to
            return numba.njit(*signature, **options)(function)

    return compile_function
