"""Send training metrics to TensorBoard or wandb, if asked to. Nothing is sent by default."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from forger.config.sections import LoggerSettings


@dataclass
class Logger:
    """`link` is what the weights keep, so that publishing can attach them to their wandb run."""

    write: Callable[[dict[str, float], int], None] | None = None
    link: dict[str, Any] = field(default_factory=dict)

    def log(self, points: Mapping[str, Mapping[str, float]]) -> None:
        """A point for each item. They share their `update`."""
        if self.write and points:
            values = {f"{item}/{metric}": value for item, point in points.items() for metric, value in point.items()}
            self.write(values, int(next(iter(points.values()))["update"]))


@contextlib.contextmanager
def logging_to(settings: LoggerSettings, stage: str, folder: Path, config: Mapping[str, Any]) -> Iterator[Logger]:
    if settings.name == "wandb":
        from forger.hub.wandb_session import explained, finishing, start_run

        with explained("start a wandb run"):
            run = start_run(folder, entity=settings.entity, project=settings.project, job_type=stage, config=config)
        with finishing(run):
            link = {"wandb": {"entity": run.entity or "", "project": run.project, "id": run.id}}
            yield Logger(lambda values, _: run.log(values), link)
    elif settings.name == "tensorboard":
        with _event_file(folder / "tensorboard" / stage) as write:
            yield Logger(write)
    else:
        yield Logger()


@contextlib.contextmanager
def _event_file(folder: Path) -> Iterator[Callable[[dict[str, float], int], None]]:
    """`tf.summary.scalar` needs the tensorboard package, which only the viewer should."""
    from forger.networks.backend import tf

    scalar = tf.compat.v1.SummaryMetadata(plugin_data={"plugin_name": "scalars"})

    @contextlib.contextmanager
    def explained() -> Iterator[None]:
        try:
            yield
        except tf.errors.OpError as error:
            raise OSError(0, error.message, str(folder)) from error

    def write(values: dict[str, float], update: int) -> None:
        with explained(), writer.as_default():
            for tag, value in values.items():
                tf.summary.write(tag, float(value), update, scalar)
            writer.flush()

    with explained(), contextlib.closing(tf.summary.create_file_writer(str(folder))) as writer:
        yield write


def require_login(settings: LoggerSettings) -> None:
    """Fail now, and not after minutes of recording."""
    if settings.name == "wandb":
        from forger.hub.wandb_session import connect, explained, needs_server

        with explained("start a wandb run"):
            if needs_server():
                connect()
