"""A worker's side: it builds its world and agent once, and then takes job after job."""

import gc
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from forger import files, watchdog
from forger.workers.pool import Worker

_SCRATCH = "forger-worker"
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
        watchdog.exit_if_stuck()
        self._build, self._number = build, number
        self._worker: Worker | None = None
        self._scratch: Path | None = None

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
        if not files.copies:
            files.remove_abandoned_drafts(Path(tempfile.gettempdir(), _SCRATCH))  # of workers that were killed
            self._scratch = Path(tempfile.mkdtemp(f".{os.getpid()}.partial", f".{_SCRATCH}."))
        copy = Path(str(self._scratch), f"{len(files.copies)}-{Path(name).name}")
        with files.copies.setdefault(name, copy).open("ab") as file:
            file.write(piece)

    def close(self) -> None:
        if self._worker:
            self._worker.close()
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)
