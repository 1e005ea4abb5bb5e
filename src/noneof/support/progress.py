"""Progress bars on standard error, for work that turns out to be long."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING

from noneof.errors import log

if TYPE_CHECKING:
    from rich.console import Console

# In a log file every update stays, so there they are rare.
_QUIET_SECONDS = 2
_LOG_SECONDS = 15


@contextmanager
def progress(
    description: str, total: int | None, unit: str = "inputs"
) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with each amount done. Short work never pays for a bar."""
    done, bar = 0, None
    live = sys.stderr is not None and sys.stderr.isatty()
    due = time.monotonic() + (_QUIET_SECONDS if live else _LOG_SECONDS)

    def advance(amount: int) -> None:
        nonlocal done, bar, due
        done += amount
        if (
            bar is None
            and time.monotonic() > due
            and done != total
            and log.isEnabledFor(logging.WARNING)
        ):
            if live:
                bar = stack.enter_context(_bar(description, total, unit))
            else:
                print(
                    f"{description}: {done:,}{f' of {total:,}' if total else ''} {unit}",
                    file=sys.stderr,
                )
                due = time.monotonic() + _LOG_SECONDS
        if bar is not None:
            bar(done)

    with ExitStack() as stack:
        yield advance


@contextmanager
def _bar(description: str, total: int | None, unit: str) -> Iterator[Callable[[int], None]]:
    """Notices are printed above it. What goes to standard output is left alone."""
    from rich import progress as parts

    columns = "{task.description}", parts.BarColumn(), parts.MofNCompleteColumn(), unit
    with parts.Progress(
        *columns,
        parts.TimeRemainingColumn(),
        console=_console(),
        transient=True,
        redirect_stdout=False,
    ) as shown:
        task = shown.add_task(description, total=total)
        yield lambda done: shown.update(task, completed=done)


@cache
def _console() -> "Console":
    """Bars that are open at the same time must share it."""
    from rich.console import Console

    return Console(stderr=True)
