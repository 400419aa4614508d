"""What forger prints: lines, tables and progress. Users' text is never read as markup or terminal codes.

rich is imported where it is used, since an export's player has none.
"""

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import timedelta

_SECONDS_BETWEEN_LINES, _SECONDS_AS_ONE = 20, 0.1


def printable(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def say(text: str, style: str = "", stderr: bool = False) -> None:
    from rich.console import Console
    from rich.text import Text

    Console(stderr=stderr, soft_wrap=True).print(Text(printable(text), style))


def warn(text: str) -> None:
    say(f"Warning: {text}", "yellow")


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    grid = Table(*(Column(Text(printable(header))) for header in headers), box=box.SIMPLE_HEAD)
    for row in rows:
        grid.add_row(*(Text(printable(str(cell))) for cell in row))
    console = Console()
    console.width = console.width if console.is_terminal else 200
    console.print(grid)


@contextlib.contextmanager
def progress(title: str, total: int) -> Iterator[Callable[..., None]]:
    """Yield `advance(amount=1, note="")`. A terminal gets a bar; a log gets a plain line now and then."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    console = Console(stderr=True)
    if console.is_terminal:
        note_column = TextColumn("{task.fields[note]}", markup=False)
        columns = (TextColumn(title, markup=False), BarColumn(), MofNCompleteColumn())
        with Progress(*columns, TimeRemainingColumn(elapsed_when_finished=True), note_column, console=console) as bar:
            task = bar.add_task(title, total=total, note="")
            yield lambda amount=1, note="": bar.update(task, advance=amount, note=printable(note))
        return
    started = last_line = time.monotonic()
    done, first = 0, (0, started)

    def advance(amount: int = 1, note: str = "") -> None:
        nonlocal done, first, last_line
        done, now = done + amount, time.monotonic()
        if not first[0] or now - first[1] < _SECONDS_AS_ONE:  # the first results also took the start-up
            first = done, first[1] if first[0] else now
        if done >= total:
            say(f"{title}: {total}/{total} in {timedelta(seconds=round(now - started))}  {note}".rstrip(), stderr=True)
        elif done > first[0] and now - last_line >= _SECONDS_BETWEEN_LINES:
            left = timedelta(seconds=round((now - first[1]) * (total - done) / (done - first[0])))
            say(f"{title}: {done}/{total}, {left} left  {note}".rstrip(), stderr=True)
            last_line = now

    yield advance
