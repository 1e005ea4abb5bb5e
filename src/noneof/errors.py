"""The errors that noneof raises on purpose, and the logger that carries its notices."""

import logging
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec

log = logging.getLogger("noneof")


class NoneofError(ValueError):
    """A wrong call or unusable data. The message names the input, the fault and the fix."""


class UnreadableError(NoneofError):
    """One input cannot be read. It gets an `unreadable` row, and the other inputs go on."""


class NothingNewError(NoneofError):
    """`update` was given nothing that would change the detector."""


class NoSuchItemError(NoneofError):
    """A workspace was asked for an item that it does not hold."""


class ConflictError(NoneofError):
    """Someone else has answered an item since the page showed it."""


class AwayError(NoneofError):
    """A folder or a server cannot be used for now. Nothing is lost, and the same call may work later."""

    def __init__(self, message: str, wait_seconds: float = 0) -> None:
        super().__init__(message)
        #: For how long the server has asked to be left alone.
        self.wait_seconds = wait_seconds


class LedgerError(NoneofError):
    """A workspace's ledger cannot be used for now. The same call may work later."""


def require(extra: str, *modules: str, what: str = "This") -> None:
    """Refuse early, with the install command, when an optional part is missing."""
    for module in modules:
        if find_spec(module) is None:
            raise NoneofError(
                f'{what} needs {module}, which is not installed. Run: pip install "noneof[{extra}]"'
            )


def require_torch(what: str) -> None:
    require("torch", "torch", "transformers", "accelerate", what=what)


def listed(names: Iterable[object], most: int = 12) -> str:
    """Quote names for a message, without flooding it."""
    quoted = [repr(str(name)[:60]) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def first_line(error: BaseException) -> str:
    """Another library's error, short enough to quote as a reason."""
    return str(error).strip().partition("\n")[0][:200] or type(error).__name__


@contextmanager
def recording_notices() -> Iterator[list[str]]:
    """The warnings that are logged meanwhile, for a report. They are shown as usual too."""
    notices: list[str] = []

    def record(entry: logging.LogRecord) -> bool:
        notices.extend([entry.getMessage()] if entry.levelno >= logging.WARNING else [])
        return entry.levelno >= shown

    level, shown = log.level, log.getEffectiveLevel()
    log.setLevel(min(shown, logging.WARNING))
    log.addFilter(record)
    try:
        yield notices
    finally:
        log.removeFilter(record)
        log.setLevel(level)


@contextmanager
def without_notices() -> Iterator[None]:
    """For a step whose advice does not apply to its caller. Other threads are still heard."""
    thread = threading.get_ident()

    def is_anothers(entry: logging.LogRecord) -> bool:
        return entry.thread != thread

    log.addFilter(is_anothers)
    try:
        yield
    finally:
        log.removeFilter(is_anothers)
