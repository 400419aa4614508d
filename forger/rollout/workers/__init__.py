"""Run jobs on workers: in this process, on local processes or on a Ray cluster."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from forger.config.sections import WorkerSettings, WorldSettings
from forger.io.process import usable_cores
from forger.rollout.workers.local import LocalProcess
from forger.rollout.workers.pool import InProcess, Pool, W, Workers
from forger.worlds import OWN, world_kind

__all__ = ["Workers", "start_workers"]
_MOST_BY_DEFAULT = 8  # a worker that holds TensorFlow takes most of a gigabyte
_GAMES_A_CORE = 2  # a game that draws by its own clock waits half the time


@contextlib.contextmanager
def start_workers(
    settings: WorkerSettings,
    build: Callable[[int], W],
    jobs: int,
    world: WorldSettings | None = None,
    files: Sequence[str] = (),
    beside_learner: bool = False,
) -> Iterator[Workers[W]]:
    """Workers that are each made by `build(its number)`, play `world` and read `files`. Never more than the `jobs`."""
    ports = world.ports if world else []
    most = max(1, min(jobs, len(ports) or jobs))
    kind = world and world_kind(world)
    heavy = len(ports) or (min(kind.games_a_machine, _GAMES_A_CORE * usable_cores()) if kind and kind.heavy else 0)
    with contextlib.ExitStack() as stack:
        if settings.name == "ray":
            from forger.rollout.workers.ray import RayActor, connected

            cores = stack.enter_context(connected(settings.address))
            count = settings.count or heavy or max(1, cores)
            workers: Workers[W] = Pool(partial(RayActor, files=files), build, min(count, most))
        else:
            count = min(settings.count or heavy or min(usable_cores(), _MOST_BY_DEFAULT), most)
            # A user's world may take its process down with it.
            apart = beside_learner or (world and world.name in OWN and settings.count != 1)
            workers = Pool(LocalProcess, build, max(1, count)) if count > 1 or apart else InProcess(build(0))
        with contextlib.closing(workers):
            yield workers
