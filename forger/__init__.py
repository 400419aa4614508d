"""Learn long skill chains from demonstrations, with ForgER. The names below are the whole public interface."""

from forger.api import (
    check,
    doctor,
    download,
    evaluate,
    extract,
    forge,
    import_demos,
    load,
    pretrain,
    publish,
    read_demos,
    record,
    run,
)
from forger.errors import ForgerError

__all__ = [
    "ForgerError",
    "check",
    "doctor",
    "download",
    "evaluate",
    "extract",
    "forge",
    "import_demos",
    "load",
    "pretrain",
    "publish",
    "read_demos",
    "record",
    "run",
]
