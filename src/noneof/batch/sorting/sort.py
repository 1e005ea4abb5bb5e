"""One run over an inbox, or one after another as files arrive."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from noneof.batch.sorting import inbox as waits
from noneof.batch.sorting.folder import Output, SortedFolder
from noneof.batch.sorting.inbox import Inbox, Version, is_being_written, version_of
from noneof.errors import NoneofError, log
from noneof.inputs.example import Example
from noneof.verdict import Row

_BATCH = 32


@dataclass
class Sorter:
    inbox: Inbox
    into: SortedFolder
    #: Judges files, and says what is to be filed for each.
    outputs_of: Callable[[Sequence[Example]], Iterable[list[Output]]]
    move: bool
    #: Hears of all the files that are due, before the first is judged.
    expect: Callable[[list[Path]], None] = lambda _: None
    #: Under `watch`: the version of each file that needs no more work, or that could not be read.
    _done: dict[Path, Version | None] = field(default_factory=dict)
    _unreadable: dict[Path, Version | None] = field(default_factory=dict)

    def run(self, watch: bool, dry_run: bool) -> list[Row]:
        self.inbox.check(self.into.folder)
        if watch and dry_run:
            raise NoneofError("--dry-run files nothing, so there is nothing to watch. Drop one.")
        if dry_run:
            return self._tell()
        self.into.prepare()
        while watch:
            for row in self.settled():
                log.info(f"{row['source']} -> {row['filed_as']}")
            time.sleep(waits.POLL_SECONDS)
        return list(self._sorted({path: version for path, version, _ in self.inbox.files()}, {}))

    def settled(self) -> Iterator[Row]:
        """Sorts the files that have not changed since earlier calls."""
        ready, young = {}, {}
        for path, version, age in self.inbox.files():
            is_young = age < waits.UNREADABLE_SECONDS
            failed = is_young and self._unreadable.get(path) == version
            if age >= waits.SETTLE_SECONDS and self._done.get(path) != version and not failed:
                ready[path], young[path] = version, is_young
        return self._sorted(ready, young)

    def _tell(self) -> list[Row]:
        self.into.read()
        files = [path for path, *_ in self.inbox.files() if self._is_new(path)]
        judged = zip(files, self._outputs_of(files), strict=True)
        return [row for file, outputs in judged for row in self.into.plan(file, outputs)]

    def _sorted(self, files: dict[Path, Version | None], young: dict[Path, bool]) -> Iterator[Row]:
        """A `young` file that cannot be read may be waiting for the rest of itself."""
        self.expect(paths := list(files))
        for start in range(0, len(paths), _BATCH):
            candidates = paths[start : start + _BATCH]
            with self.into.stopping_safely(), self.into.locked():
                batch = [path for path in candidates if self._is_ready(path, not young)]
                new = list(filter(self._is_new, batch))
                judged = dict(zip(new, self._outputs_of(new), strict=True))
                for path in batch:
                    is_young = young.get(path, False)
                    yield from self._file(path, files[path], judged.get(path), is_young)

    def _file(
        self, path: Path, version: Version | None, outputs: list[Output] | None, is_young: bool
    ) -> list[Row]:
        if version_of(path) != version:
            return []
        if outputs and is_young and outputs[0].verdict.get("status") == "unreadable":
            self._unreadable[path] = version
            return []
        rows = self.into.file(path, outputs) if outputs else []
        if self.move and self.into.holds_copy(path) and version_of(path) == version:
            path.unlink()
        else:
            self._done[path] = version
        return rows

    def _outputs_of(self, files: Sequence[Path]) -> Iterable[list[Output]]:
        return self.outputs_of([Example("", path=file) for file in files])

    def _is_ready(self, path: Path, tells: bool) -> bool:
        try:
            path.open("rb").close()
        except FileNotFoundError:
            return False
        except OSError as error:
            log.warning(f"{path} cannot be opened ({error.strerror}), and stays in the inbox.")
            self._done[path] = version_of(path)
            return False
        if (busy := is_being_written(path)) and tells:
            log.warning(f"{path} is still being written, and stays in the inbox.")
        return not busy

    def _is_new(self, path: Path) -> bool:
        """A file that is to be moved counts as filed only while its copy is there."""
        return not (self.into.holds_copy(path) if self.move else self.into.has_filed(path))
