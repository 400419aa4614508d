"""Learn long skill chains from demonstrations, with ForgER. The names below are the whole public interface."""

from forger.api import (
    add_demos,
    check,
    combine,
    compare,
    doctor,
    download,
    evaluate,
    export,
    extract,
    forge,
    import_demos,
    inspect,
    load,
    pretrain,
    publish,
    read_demos,
    record,
    run,
    watch,
)
from forger.errors import ForgerError
from forger.step import Step

__all__ = [
    "ForgerError",
    "Step",
    "add_demos",
    "check",
    "combine",
    "compare",
    "doctor",
    "download",
    "evaluate",
    "export",
    "extract",
    "forge",
    "import_demos",
    "inspect",
    "load",
    "pretrain",
    "publish",
    "read_demos",
    "record",
    "run",
    "watch",
]
