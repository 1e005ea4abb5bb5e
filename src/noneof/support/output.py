"""What everything that writes results shares."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from noneof.errors import NoneofError

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Nothing in it can be taken for a terminal's code."""
    return _CONTROL.sub(" ", text)


def safe_cell(value: object) -> object:
    """An apostrophe keeps a spreadsheet from running a text as a formula."""
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return str(value).lower() if isinstance(value, bool) else value


def unescaped(text: str) -> str:
    """Undo `safe_cell`."""
    return text[1:] if text.startswith("'") and safe_cell(text[1:]) == text else text


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def interval(share: Mapping[str, float | None]) -> str:
    """An `estimate` with its `low` and its `high`."""
    if share["estimate"] is None:
        is_open = (share["low"], share["high"]) == (0, 1)
        return (
            "not known yet"
            if is_open
            else f"between {percent(share['low'])} and {percent(share['high'])}"
        )
    if share["low"] == share["high"]:
        return percent(share["estimate"])
    return f"{percent(share['estimate'])} ({percent(share['low'])} to {percent(share['high'])})"


def check_parent(out: Path) -> None:
    """Refuse, before any long work, a path that cannot be created or replaced."""
    existing = next(place for place in out.absolute().parents if os.path.exists(place))
    if not existing.is_dir():
        raise NoneofError(
            f"{out} cannot be written: {existing} is a file, not a folder. Choose another place."
        )
    if not os.access(existing, os.W_OK):
        raise NoneofError(f"{out} may not be written. Choose another place.")


def check_output(out: Path, inputs: Sequence[Path] = ()) -> None:
    """Refuse a file that cannot be written, or that is one of the inputs."""
    if out.is_dir():
        raise NoneofError(f"{out} is a folder. Name a file to write.")
    if out.exists() and any(out.resolve().is_relative_to(path.resolve()) for path in inputs):
        raise NoneofError(f"Writing {out} would overwrite one of the inputs. Choose another name.")
    if not is_stream(out):
        check_parent(out)


def is_stream(out: Path) -> bool:
    """Whether this is a pipe or a device."""
    return out.exists() and not out.is_file()


def numbered_names(path: Path) -> Iterator[Path]:
    """The path, then "name (2).pdf", and so on."""
    yield path
    yield from (path.with_name(f"{path.stem} ({number}){path.suffix}") for number in count(2))


def sync(path: Path) -> None:
    """Wait until a file, or a folder's list of names, is on the disk. Windows cannot for a folder."""
    if path.is_dir() and os.name == "nt":
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def append(path: Path, content: bytes) -> None:
    with path.open("ab") as file:
        file.write(content)
    sync(path)


@contextmanager
def replacing(out: Path) -> Iterator[Path]:
    """A file takes its name only when it is complete, so a failed run destroys nothing."""
    if is_stream(out):
        yield out
        return
    out.parent.mkdir(parents=True, exist_ok=True)
    partial = out.with_name(f".{out.name}.partial")
    try:
        yield partial
        sync(partial)
        os.replace(partial, out)
    finally:
        partial.unlink(missing_ok=True)
