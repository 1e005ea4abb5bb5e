"""Verdicts kept on disk as they come, so that a killed job goes on with no row lost or repeated."""

import hashlib
import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

from filelock import FileLock, Timeout

from noneof.errors import NoneofError, log
from noneof.inputs.example import Example
from noneof.verdict import Row

_MARK_LENGTH = 16
# Gives the rows of each example in turn.
RowSource = Callable[[Iterable[Example]], Iterator[list[Row]]]


class Journal:
    """A line for each input: a mark of the input and the job, then its rows.

    A line counts only if it is whole and its mark is that of the input now in its place, so a
    changed input or detector is judged afresh from there on.
    """

    def __init__(self, out: Path, job: str) -> None:
        self._path, self._job = out.with_name(f".{out.name}.journal"), job

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The journal is removed once the block has ended well."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        lock = self._path.with_suffix(".lock")
        try:
            held = FileLock(lock).acquire(timeout=0)
        except Timeout:
            raise NoneofError(
                f"Another run is writing {self._path}. Wait, or change --out."
            ) from None
        with held:
            yield
            self._path.unlink()
        lock.unlink(missing_ok=True)

    def complete(self, examples: Iterable[Example], judge: RowSource) -> None:
        """Judge whatever has no line yet."""
        self._path.touch()
        with self._path.open("rb+") as file:
            remaining, unjudged, kept, size = iter(examples), [], 0, 0
            for line in file:
                unjudged = list(islice(remaining, 1))
                is_whole = line.endswith(b"\n")
                if not (unjudged and is_whole and line.startswith(self._mark(unjudged[0]))):
                    break
                unjudged, kept, size = [], kept + 1, size + len(line)
            if kept:
                log.info(f"Resuming after {kept:,} rows.")
            file.seek(size)
            file.truncate()
            marks: deque[bytes] = deque()

            def marked() -> Iterator[Example]:
                for example in chain(unjudged, remaining):
                    marks.append(self._mark(example))
                    yield example

            for rows in judge(marked()):
                file.write(marks.popleft() + json.dumps(rows).encode() + b"\n")

    def rows(self) -> Iterator[Row]:
        with self._path.open("rb") as file:
            for line in file:
                yield from json.loads(line[_MARK_LENGTH:])

    def _mark(self, example: Example) -> bytes:
        on_disk = example.content is None and not example.error
        stat = example.path.stat() if example.path and on_disk else None
        version = stat and (stat.st_size, stat.st_mtime_ns)
        mark = hashlib.sha256(ascii((self._job, example, version)).encode()).hexdigest()
        return mark[:_MARK_LENGTH].encode()
