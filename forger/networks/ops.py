"""The operations that a network is written in, so that one definition runs on TensorFlow and on the CPU's kernels.

`tensor_ops.py` has them for tensors, and `cpu_kernels/ops.py` for NumPy arrays. Arrays also take +, -, * and slices.
"""

import contextlib
import importlib
from collections.abc import Iterator
from contextvars import ContextVar
from functools import cache
from typing import Any

TENSORFLOW, CPU = "forger.networks.tensor_ops", "forger.networks.cpu_kernels.ops"
EPSILON = 1e-3  # of the norms
_backend, _module = ContextVar("backend", default=TENSORFLOW), cache(importlib.import_module)


class _Ops:
    def __getattr__(self, name: str) -> Any:
        return getattr(_module(_backend.get()), name)


ops: Any = _Ops()


@contextlib.contextmanager
def running_on(backend: str) -> Iterator[None]:
    token = _backend.set(backend)
    try:
        yield
    finally:
        _backend.reset(token)
