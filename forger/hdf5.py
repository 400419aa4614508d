"""Write HDF5 files that appear whole or not at all, and read other people's with care."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from shutil import copyfile

import h5py

from forger.files import replacing

MAX_ARRAY_BYTES = 2**29


@contextlib.contextmanager
def writing(path: Path, extend: bool = False) -> Iterator[h5py.File]:
    """A new file, or to `extend` one, its copy: an HDF5 file killed in mid-write may never open again."""
    with replacing(path) as draft:
        if extend:
            copyfile(path, draft)
        # Through a Python file, a full disk is an OSError, where HDF5's own driver can crash on closing.
        with draft.open("r+b" if extend else "w+b") as raw, h5py.File(raw, "r+" if extend else "w") as file:
            yield file


def modest(dataset: h5py.Dataset, limit: float = MAX_ARRAY_BYTES) -> h5py.Dataset:
    """`dataset`, if it is safe to read. A tiny file can declare terabytes, or point at any other file."""
    if not isinstance(dataset, h5py.Dataset) or dataset.shape is None:
        raise ValueError(f"{dataset.name} is no array")
    if dataset.external or dataset.is_virtual:
        raise ValueError(f"{dataset.name} is kept in another file")
    if dataset.nbytes > limit:
        raise ValueError(f"{dataset.name} unpacks to over {limit / 2**20:,.0f} MiB")
    return dataset
