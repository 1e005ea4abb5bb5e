"""Sorting that goes on as files arrive, whatever happens to them or to their folders."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from noneof.batch.sorting.inbox import Version, version_of
from noneof.batch.sorting.sort import Sorter
from noneof.errors import NoneofError, first_line, log
from noneof.storage.folder import MANIFEST
from noneof.storage.hub import locate

POLL_SECONDS = 1.0
# A look that finds nothing is followed by a rest so many times as long, however large the folders are.
_IDLE_REST = 100
_LONGEST_REST = 300


def repeat(
    step: Callable[[], bool],
    stopping: threading.Event,
    retry_seconds: float = 0,
    on_fault: Callable[[str | None], None] = lambda _: None,
) -> None:
    """A step says whether it found work. One that fails is tried again, and reported once."""
    rest, fault, was_idle = 0.0, None, False
    while not stopping.wait(rest):
        began, before = time.thread_time(), fault
        try:
            is_idle, fault = not step(), None
        except Exception as error:
            is_idle, fault = (
                False,
                str(error) if isinstance(error, NoneofError) else first_line(error),
            )
        if fault != before:
            log.error(f"{fault} It will be tried again.") if fault else log.info("It works again.")
            on_fault(fault)
        cost = (time.thread_time() - began) * (is_idle and was_idle)
        idle_rest = retry_seconds if fault else min(_IDLE_REST * cost, _LONGEST_REST)
        rest, was_idle = max(POLL_SECONDS, idle_rest), is_idle


def watch(sorter: Sorter, folder: Path | None, sorter_for: Callable[[Path], Sorter]) -> None:
    """It takes up any new detector that is saved in `folder`."""
    sorter.prepare()
    edition = _edition(folder)

    def step() -> bool:
        nonlocal sorter, edition
        if folder and (latest := _edition(folder)) and latest != edition:
            edition = latest
            try:
                (fresh := sorter_for(folder)).prepare()
                sorter = fresh
                log.info(f"The new detector in {folder} is at work.")
            except NoneofError as error:
                log.error(f"The new detector was not taken, so the old one stays. {error}")
        sorter.into.check()
        has_filed = False
        for row in sorter.settled():
            log.info(f"{row['source']} -> {row['filed_as']}")
            has_filed = True
        return has_filed or sorter.awaits

    with _outliving_hangups():
        repeat(step, threading.Event())


def _edition(folder: Path | None) -> tuple[Path, Version | None] | None:
    try:
        return (place := locate(folder), version_of(place / MANIFEST)) if folder else None
    except (OSError, NoneofError):
        return None


@contextmanager
def _outliving_hangups() -> Iterator[None]:
    """SIGHUP asks a service to read its files again, which this one does by itself."""
    if not hasattr(signal, "SIGHUP") or threading.current_thread() is not threading.main_thread():
        yield
        return
    usual = signal.signal(signal.SIGHUP, lambda *_: None)
    try:
        yield
    finally:
        signal.signal(signal.SIGHUP, usual)
