"""A worker as an actor of a Ray cluster. It shares no disk with us, so the files that it needs are sent."""

import contextlib
import logging
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from forger.errors import ForgerError, missing_extra
from forger.io.files import user_path
from forger.rollout.workers.host import Host
from forger.rollout.workers.pool import Worker, WorkerLostError

# Without this, any call after a disconnection would start a cluster.
os.environ.setdefault("RAY_ENABLE_AUTO_CONNECT", "0")

with missing_extra("ray"):
    import ray
    from ray.exceptions import RayError, RayTaskError, UnserializableException

_PIECE_BYTES = 16 * 2**20
_SECONDS_TO_CLOSE = 30


@contextlib.contextmanager
def connected(address: str) -> Iterator[int]:
    """Join a running cluster, unless the caller has, and yield its number of cores. None is ever started."""
    with contextlib.ExitStack() as stack:
        if not ray.is_initialized():
            if "local" in (address, os.environ.get("RAY_ADDRESS") if address == "auto" else None):
                raise ForgerError(
                    "The address 'local' would start a cluster. Use 'ray start --head', or workers=local."
                )
            on_sigterm = signal.getsignal(signal.SIGTERM)
            try:
                ray.init(address, logging_level=logging.ERROR)
            except (ConnectionError, RayError, RuntimeError, ValueError) as error:
                raise ForgerError(
                    f"Can't join a Ray cluster at {address} ({str(error).strip():.500}). "
                    "This machine must be one of its nodes, by 'ray start --head' or 'ray start --address=HOST:PORT', "
                    "and have its token. See docs/scaling.md."
                ) from error
            stack.callback(ray.shutdown)
            if threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, on_sigterm)  # Ray has put in its own
        yield int(ray.cluster_resources().get("CPU", 0))


class RayActor:
    def __init__(self, build: Callable[[int], Worker], number: int, files: Sequence[str]) -> None:
        self._actor: Any = ray.remote(num_cpus=1, scheduling_strategy="SPREAD")(Host).remote(build, number)
        self._files = files

    def wait_until_up(self) -> None:
        ray.get(self._actor.__ray_ready__.remote())
        for name in self._files:
            with user_path(name).open("rb") as file:
                while piece := file.read(_PIECE_BYTES):
                    ray.get(self._actor.receive.remote(name, piece))

    def call(self, job: Callable[[Any, Any], Any], value: Any) -> Any:
        try:
            return ray.get(self._actor.run.remote(job, value))
        except RayTaskError as error:
            raise error.cause from error
        except UnserializableException:
            raise
        except RayError as error:
            raise WorkerLostError(type(error).__name__) from error

    def close(self, kill: bool) -> None:
        if not kill:
            ray.wait([self._actor.close.remote()], timeout=_SECONDS_TO_CLOSE)
        ray.kill(self._actor)
