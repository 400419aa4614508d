"""A worker's side: it builds its world and agent once, and then takes job after job."""

import contextlib
import gc
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from forger.errors import ForgerError
from forger.io import files, process
from forger.rollout.workers.pool import Worker
from forger.worlds import watchdog

_SCRATCH = "forger-worker-"
# One core each, and the GPU is the learner's.
ENVIRONMENT = {
    "CUDA_VISIBLE_DEVICES": "-1",
    **dict.fromkeys(
        ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"), "1"
    ),
}


class Host:
    def __init__(self, build: Callable[[int], Worker], number: int) -> None:
        os.environ.update(ENVIRONMENT)
        process.take_over()
        watchdog.exit_if_stuck()
        self._build, self._number = build, number
        self._worker: Worker | None = None
        self._scratch: Path | None = None
        self._lock = contextlib.ExitStack()

    def run(self, job: Callable[[Any, Any], Any], value: Any) -> Any:
        try:
            if self._worker is None:  # built here, where an error reaches the caller with its message
                self._worker = self._build(self._number)
                gc.freeze()  # TensorFlow's objects would be walked in every collection
            return job(self._worker, value)
        finally:
            watchdog.rest()

    def receive(self, name: str, piece: bytes) -> None:
        """Append to this machine's copy of the user's file `name`."""
        self._scratch = self._scratch or self._take_scratch()
        copy = self._scratch / f"{len(files.copies)}-{Path(name).name}"
        with files.copies.setdefault(name, copy).open("ab") as file:
            file.write(piece)

    def close(self) -> None:
        if self._worker:
            self._worker.close()
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _take_scratch(self) -> Path:
        """A killed worker can't remove its copies, so the next one removes those that nobody has a lock on."""
        for old in {copy.parent for copy in Path(tempfile.gettempdir()).glob(f"{_SCRATCH}*/*")}:
            with contextlib.suppress(ForgerError, OSError), files.owning(old):
                shutil.rmtree(old)
        self._lock.enter_context(files.owning(folder := Path(tempfile.mkdtemp(prefix=_SCRATCH))))
        return folder
