"""Progress bars on standard error, for work that turns out to be long."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from noneof.errors import log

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
        nonlocal done, bar
        done += amount
        if bar is not None:
            bar.update(amount)
        elif time.monotonic() > due and done != total and log.isEnabledFor(logging.WARNING):
            from tqdm import tqdm

            shown = tqdm(
                desc=description,
                total=total,
                initial=done,
                unit=f" {unit}",
                mininterval=0.2 if live else _LOG_SECONDS,
                maxinterval=60,
                leave=not live,
            )
            bar = stack.enter_context(shown)

    with ExitStack() as stack:
        yield advance
