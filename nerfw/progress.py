"""Progress of long work: a bar on a terminal, and otherwise a log line now and then."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock
from time import monotonic

log = logging.getLogger("nerfw")

_SECONDS_BETWEEN_LINES = 10
_terminal = Lock()

Advance = Callable[[int], None]


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Advance]:
    """Yield a function to call with each amount of work done. Only the outermost has a bar."""
    if not (sys.stderr.isatty() and _terminal.acquire(blocking=False)):
        yield _logged(description, total)
        return
    try:
        with _bar(description, total) as advance:
            yield advance
    finally:
        _terminal.release()


def _logged(description: str, total: int | None) -> Advance:
    done, last_line = 0, monotonic()

    def advance(amount: int) -> None:
        nonlocal done, last_line
        done += amount
        if monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            log.info("%s: %s%s", description, f"{done:,}", f" of {total:,}" if total else "")
            last_line = monotonic()

    return advance


@contextmanager
def _bar(description: str, total: int | None) -> Iterator[Advance]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(description, total=total)
        yield lambda amount: bar.advance(task, amount)
