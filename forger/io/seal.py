"""A checksum at the end of a file. It is checked before HDF5 reads anything, since a flipped bit can crash that.

HDF5 takes no notice of what follows its own end, and cuts it off when a program edits the file.
"""

import os
from functools import lru_cache
from pathlib import Path
from typing import IO

from isal import isal_zlib

_MARK, _CRC_BYTES = b"forger-crc32", 4
_BYTES_AT_ONCE, _LEAST_REMEMBERED = 2**22, 2**25


def seal(file: IO[bytes]) -> None:
    crc = _crc(file, file.seek(0, os.SEEK_END))
    file.write(_MARK + crc)


def is_intact(path: Path) -> bool:
    """A file with no seal passes. A large one is read once by a process, unless it changes."""
    facts = path.stat()
    check = _matches if facts.st_size > _LEAST_REMEMBERED else _matches.__wrapped__
    return check(path.resolve(), facts.st_size, facts.st_ctime_ns)


@lru_cache
def _matches(path: Path, size: int, _changed: int) -> bool:
    with path.open("rb") as file:
        end = file.seek(max(0, size - len(_MARK) - _CRC_BYTES))
        return file.read(len(_MARK)) != _MARK or file.read() == _crc(file, end)


def _crc(file: IO[bytes], end: int) -> bytes:
    crc = file.seek(0)
    for start in range(0, end, _BYTES_AT_ONCE):
        crc = isal_zlib.crc32(file.read(min(_BYTES_AT_ONCE, end - start)), crc)
    return crc.to_bytes(_CRC_BYTES)
