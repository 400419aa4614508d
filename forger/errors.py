"""The error that users see, and wording shared by its messages."""

import contextlib
import difflib
from collections.abc import Iterable, Iterator


class ForgerError(Exception):
    """Bad input. The message names the cause and the fix, and the command line shows it with no traceback."""


class DivergedError(ForgerError):
    """The sub-agents are back at the last parameters that gave a finite loss."""


def unknown(kind: str, name: object, known: Iterable[str], where: str = "") -> ForgerError:
    """An error for a name that isn't among `known`, with the nearest one that is."""
    names = sorted(map(str, known))
    nearest = difflib.get_close_matches(str(name), names, n=1)
    advice = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(names) or 'nothing'}."
    return ForgerError(f"{where + ': ' if where else ''}unknown {kind} {name!r}. {advice}")


@contextlib.contextmanager
def missing_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ForgerError(f"{error}. In forger's folder, run: pip install '.[{extra}]'") from error
