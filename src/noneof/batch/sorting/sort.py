"""Takes the files of an inbox to the sorted folder. One that cannot be taken now holds up no other."""

import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from noneof.batch.sorting.folder import ChangedError, Output, SortedFolder
from noneof.batch.sorting.inbox import Inbox, Version, version_of
from noneof.batch.sorting.leases import is_being_written
from noneof.errors import log
from noneof.inputs.example import Example
from noneof.support.cache import fresh_digest
from noneof.verdict import Row

_BATCH = 32
# While watching: how long a file that cannot be read, or removed, waits for its next try.
PATIENCE_SECONDS = 60.0


@dataclass
class Sorter:
    inbox: Inbox
    into: SortedFolder
    #: Judges files, and says what is to be filed for each.
    outputs_of: Callable[[Sequence[Example]], Iterable[list[Output]]]
    move: bool
    #: Hears of all the files that are due, before the first is judged.
    expect: Callable[[list[Path]], None] = lambda _: None
    #: The version of each file that needs no more work, and from when it does again, if ever.
    _done: dict[Path, tuple[Version, float | None]] = field(default_factory=dict)
    _told: set[str] = field(default_factory=set)
    #: Whether the last look saw a file that has yet to settle.
    awaits: bool = False

    def __post_init__(self) -> None:
        self.move |= self.inbox.always_moves
        self.into.inbox = self.inbox

    def prepare(self) -> None:
        self.inbox.check()
        with self.into.stopping_safely():
            self.into.prepare()

    def once(self) -> list[Row]:
        self.prepare()
        self._told.clear()
        with self.inbox.visited():
            return list(self._sorted(self.inbox.settled(trusts_clock=not self.move), set()))

    def settled(self) -> Iterator[Row]:
        """Sorts the files that have not changed since earlier calls."""
        with self.inbox.visited(is_polling=True):
            seen, now = self.inbox.with_ages(), time.monotonic()
            self._done = {
                path: (version, until)
                for path, (version, until) in self._done.items()
                if path in seen and seen[path][0] == version and (until is None or now < until)
            }
            due = {path: seen[path] for path in seen if path not in self._done}
            ready = {path: v for path, (v, age) in due.items() if age >= self.inbox.settle}
            young = {p for p in ready if due[p][1] < PATIENCE_SECONDS and self.inbox.settle}
            self.awaits = len(ready) < len(due)
            self.into.log.catch_up()
            yield from self._sorted(ready, young)

    def tell(self) -> list[Row]:
        """What `once` would do."""
        self.inbox.check()
        self.into.read()
        files = [path for path in self.inbox.files() if self._is_new(path)]
        judged = zip(files, self._outputs_of(files), strict=True)
        moving = ((file, outputs) for file, outputs in judged if not self._stays(outputs))
        return [row for file, outputs in moving for row in self.into.plan(file, outputs)]

    def _sorted(self, files: dict[Path, Version], young: set[Path]) -> Iterator[Row]:
        """A `young` file that cannot be read may be waiting for the rest of itself."""
        self.expect(paths := list(files))
        for start in range(0, len(paths), _BATCH):
            with self.into.stopping_safely(), self.into.locked():
                is_new = {}
                for path in paths[start : start + _BATCH]:
                    with self._sparing(path, files[path]):
                        if is_being_written(path):
                            raise ChangedError
                        path.open("rb").close()
                        is_new[path] = self._is_new(path)
                judged = self._judged([path for path in is_new if is_new[path]])
                for path in is_new:
                    with self._sparing(path, files[path]):
                        yield from self._file(path, files[path], judged.get(path), path in young)

    def _judged(self, files: list[Path]) -> dict[Path, list[Output]]:
        """Without those that vanish meanwhile."""
        try:
            return dict(zip(files, self._outputs_of(files), strict=True))
        except FileNotFoundError:
            if len(left := list(filter(Path.exists, files))) == len(files):
                raise
            return self._judged(left)

    def _file(
        self, path: Path, version: Version, outputs: list[Output] | None, is_young: bool
    ) -> Iterator[Row]:
        if version_of(path) != version:
            return
        if outputs and is_young and outputs[0].verdict.get("status") == "unreadable":
            self._done[path] = version, time.monotonic() + PATIENCE_SECONDS
            return
        if outputs and not self._stays(outputs):
            yield from self.into.file(path, outputs)
        if self._moves(path) and self.into.holds_copy(path):
            self._remove(path, version)
            return
        self._done[path] = version, None
        if self.move and not self.inbox.holds(path):
            self._tell(
                f"{path.parent} is a link to a folder elsewhere, so its files are only copied."
            )

    def _remove(self, path: Path, version: Version) -> None:
        """A share may report an old size and time, so the bytes are read once more."""
        is_copied = self.into.holds_copy(path, fresh_digest(path))
        if is_copied and version_of(path) == version and not is_being_written(path):
            if os.name == "nt":  # There a read-only file cannot be removed.
                with suppress(OSError):
                    path.chmod(stat.S_IWRITE)
            path.unlink()

    @contextmanager
    def _sparing(self, path: Path, version: Version) -> Iterator[None]:
        """Any fault but this file's own stops the run, and it is then tried again."""
        try:
            yield
        except ChangedError:
            self._tell(f"{path} is still being written, and stays in the inbox.")
        except OSError as error:
            if not error.filename or Path(error.filename).resolve() != path.resolve():
                raise
            self._done[path] = version, time.monotonic() + PATIENCE_SECONDS
            if path.exists():
                self._tell(
                    f"{path} is locked or read-only ({error.strerror}), and stays in the inbox."
                )

    def _is_new(self, path: Path) -> bool:
        """A file that is to be moved counts as filed only while its copy is there."""
        return not (self.into.holds_copy(path) if self._moves(path) else self.into.has_filed(path))

    def _moves(self, path: Path) -> bool:
        return self.move and self.inbox.holds(path)

    def _stays(self, outputs: list[Output]) -> bool:
        """What is judged again, and would only come back."""
        places = {self.into.folder_for(output.verdict) for output in outputs if output.verdict}
        return self.inbox.is_leftovers and places == {self.inbox.folder.resolve().name}

    def _outputs_of(self, files: Sequence[Path]) -> Iterable[list[Output]]:
        return self.outputs_of([Example("", path=file) for file in files])

    def _tell(self, notice: str) -> None:
        if notice not in self._told:
            self._told.add(notice)
            log.warning(notice)
