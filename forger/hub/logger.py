"""Send training metrics to wandb, if asked to. Nothing is sent by default."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from forger.settings import LoggerSettings


@dataclass
class Logger:
    run: Any = None

    @property
    def link(self) -> dict[str, Any]:
        """What the weights keep, so that publishing can attach them to this run."""
        if self.run is None:
            return {}
        return {"wandb": {"entity": self.run.entity or "", "project": self.run.project, "id": self.run.id}}

    def log(self, points: Mapping[str, Mapping[str, float]]) -> None:
        if self.run is not None:
            self.run.log(
                {f"{item}/{metric}": value for item, point in points.items() for metric, value in point.items()}
            )


@contextlib.contextmanager
def logging_to(settings: LoggerSettings, folder: Path, config: Mapping[str, Any]) -> Iterator[Logger]:
    if settings.name == "none":
        yield Logger()
        return
    from forger.hub.wandb_session import explained, start_run

    with explained("start a wandb run"):
        run = start_run(folder, entity=settings.entity, project=settings.project, job_type="pretrain", config=config)
    with run:
        yield Logger(run)


def require_login(settings: LoggerSettings) -> None:
    """Fail now, and not after minutes of recording."""
    if settings.name == "wandb":
        from forger.hub.wandb_session import connect, explained, is_offline

        with explained("start a wandb run"):
            if not is_offline():
                connect()
