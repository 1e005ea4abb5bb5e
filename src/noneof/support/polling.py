"""Repeats a step for as long as a process runs, whatever happens to it."""

import threading
import time
from collections.abc import Callable

from noneof.errors import NoneofError, first_line, log

POLL_SECONDS = 1.0
# A look that finds nothing is followed by a rest so many times as long, however large the folders are.
_IDLE_REST = 100
_LONGEST_REST = 300


def repeat(step: Callable[[], bool], stopping: threading.Event, retry_seconds: float = 0) -> None:
    """A step says whether it found work. One that fails is tried again, and reported once."""
    rest, fault, was_idle = 0.0, None, False
    while not stopping.wait(rest):
        began, before = time.thread_time(), fault
        try:
            is_idle, fault = not step(), None
        except Exception as error:
            is_idle = False
            fault = str(error) if isinstance(error, NoneofError) else first_line(error)
        if fault != before:
            log.error(f"{fault} It will be tried again.") if fault else log.info("It works again.")
        cost = (time.thread_time() - began) * (is_idle and was_idle)
        idle_rest = retry_seconds if fault else min(_IDLE_REST * cost, _LONGEST_REST)
        rest, was_idle = max(POLL_SECONDS, idle_rest), is_idle
