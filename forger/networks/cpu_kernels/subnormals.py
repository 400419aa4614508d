"""Numbers too small for a float32's exponent slow an x86 processor down many times. As zeros they are free."""

import contextlib
import platform
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from forger.io.compiling import compiler

_AS_ZERO = 0x8040  # MXCSR's bits for results and for inputs


@contextlib.contextmanager
def flushed() -> Iterator[None]:
    """In this thread, as XLA does in its own."""
    if platform.machine() != "x86_64":
        yield
        return
    before = _set_bits(_AS_ZERO)
    try:
        yield
    finally:
        _set_bits(before)


@intrinsic
def _exchange(_: Any, bits: Any) -> Any:
    def emit(_context: Any, code: Any, _signature: Any, arguments: Any) -> Any:
        word = ir.IntType(32)
        slot, kind = cgutils.alloca_once(code, word), ir.FunctionType(ir.VoidType(), [word.as_pointer()])
        code.call(cgutils.get_or_insert_function(code.module, kind, "llvm.x86.sse.stmxcsr"), [slot])
        before = code.load(slot)
        code.store(code.or_(code.and_(before, word(~_AS_ZERO)), arguments[0]), slot)
        code.call(cgutils.get_or_insert_function(code.module, kind, "llvm.x86.sse.ldmxcsr"), [slot])
        return code.and_(before, word(_AS_ZERO))

    return types.int32(types.int32), emit


@compiler([Path(__file__)])
def _set_bits(bits: int) -> int:
    return _exchange(bits)
