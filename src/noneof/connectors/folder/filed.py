"""The filed folder. A label moves its item's file, and a file that a person moves is an answer.

A new file is first copied to a hidden folder and entered in the ledger. From then on it is moved like
any other, so wherever a run is killed, no file is lost, overwritten or filed twice.
"""

import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from filelock import FileLock

from noneof.connectors.contract import Arrival, Connector, Link, Recorder, Renaming, Store
from noneof.connectors.folder.claim import Claim
from noneof.connectors.folder.log import FIELDS, add_rows
from noneof.connectors.folder.template import TemplatePlaces
from noneof.connectors.folder.watcher import Watcher, is_staged
from noneof.connectors.places import NO_CLASSES, Move, Naming, Places
from noneof.errors import AwayError, log
from noneof.inputs.folders import LOG, RECORDS
from noneof.support.cache import file_digest
from noneof.support.output import numbered_names, sync
from noneof.verdict import Change, Row

_STAGED = f"{RECORDS}/staged"


class FiledFolder(Connector):
    """Each link is a file: an item's, or a whole that is kept beside its parts. Its data is its log row."""

    def __init__(
        self, folder: Path, store: Store, naming: Callable[[], Naming], workspace: Path | None
    ) -> None:
        super().__init__(str(folder), store)
        self.folder, self.naming, self._unlogged = folder, naming, store.part("unlogged")
        self.claim, self.watcher = Claim(folder, store, workspace), Watcher(folder, store)
        # Reading a batch takes long, and must not keep an answer's file from moving.
        self._moving, self._taking = (
            FileLock(folder / RECORDS / name) for name in ("moves", "lock")
        )
        #: Hears of each file that gets its first place.
        self.on_filed: Callable[[Row], None] = lambda row: None
        #: Is called before each turn, for what an earlier release has left in the folder.
        self.on_opened: Callable[[], None] = lambda: None

    def places(self) -> Places:
        naming = self.naming()
        return (TemplatePlaces if naming.template else Places)(naming, self.store)

    def path(self, link: Link) -> Path:
        return self.folder / str(link.place) / str(link.name)

    def check(self) -> None:
        """Raises `AwayError` unless it is there, and is this ledger's to work on."""
        self.guard()
        self.claim.check()

    def make(self) -> None:
        """Unless it has been made before. Then it must be there."""
        with self.turn():
            self.claim.renew()

    def is_in_use(self) -> bool:
        return self.claim.is_made()

    def paths(self, ids: Sequence[str]) -> dict[str, Path]:
        links = self.store.find("item", *ids) if ids else []
        return {str(link.item): self.path(link) for link in links if link.present}

    def names(self, ids: Sequence[str]) -> dict[str, str]:
        return {
            str(link.item): str(link.name)
            for link in (self.store.find("item", *ids) if ids else ())
        }

    def item_at(self, arrival: Arrival) -> str | None:
        """The item whose file is being sorted again, as one from _review is."""
        alike = self.store.find("digest", arrival.digest) if arrival.stays_if else []
        return next(
            (each.item for each in alike if str(self.path(each).resolve()) == arrival.name), None
        )

    def has_copy_of(self, id: str, arrival: Arrival) -> bool:
        """Whether the item has a file here, which stays when the arrival is removed."""
        links = (link for link in self.store.find("item", id) if self.path(link).is_file())
        return self.item_at(arrival) != id and any(
            self.holds(e) or not arrival.is_moved for e in links
        )

    def holds(self, link: Link) -> bool:
        """Whether the very bytes that were filed are here."""
        path = self.path(link)
        return (
            link.present
            and path.is_file()
            and file_digest(path) == link.data.get("redacted", link.digest)
        )

    def has_taken(self, arrival: Arrival) -> bool:
        """A file that is to be removed counts as filed only while its copy is there."""
        copies = [
            each for each in self.store.find("digest", arrival.digest) if _is_of(each, arrival)
        ]
        return any(not arrival.is_moved or self.holds(each) for each in copies)

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self._holding(self._moving):
            yield

    @contextmanager
    def taking(self) -> Iterator[None]:
        """Files are staged inside this. Those that no link names by its end are removed."""
        with self._holding(self._taking):
            self.claim.renew()
            try:
                yield
            finally:
                with self._moving:
                    needed = {link.place for link in self.store.find("wanted")}
                    for own in list(self.folder.glob(f"{_STAGED}/*")):
                        if f"{_STAGED}/{own.name}" not in needed:
                            shutil.rmtree(own, ignore_errors=True)

    def stage(self, name: str, content: Path | bytes) -> Link:
        """A link to a copy that is safe on the disk. It has no key yet."""
        place = f"{_STAGED}/{time.time_ns()}-{os.urandom(2).hex()}"
        for own in (_STAGED, place):  # No parent is made, since the share may just have gone.
            (self.folder / own).mkdir(exist_ok=True)
        copy = self.folder / place / name
        if isinstance(content, bytes):
            copy.write_bytes(content)
        else:
            shutil.copyfile(content, copy)
            with suppress(OSError):  # Some shares refuse to set a time.
                os.utime(copy, ns=(content.stat().st_atime_ns, content.stat().st_mtime_ns))
        for path in (copy, copy.parent, copy.parent.parent):
            sync(path)
        return Link("", None, place, name, digest=file_digest(copy), size=copy.stat().st_size)

    def report(self, record: Recorder) -> None:
        found, gone = self.watcher.look()
        self.claim.check()
        places, is_in_step = self.places(), self.claim.is_in_step()
        if found or gone or places.successors:
            # A run that was killed may have moved a file, and not yet noted that.
            theirs = [
                (link, file) for link, file in found if places.top(str(file.parent)) != link.wanted
            ]
            moves = [
                Move([link.item], old, str(file.parent), self.watcher.is_gone(places.top(old)))
                for link, file in theirs
                if link.item
                and is_in_step
                and (old := link.wanted if is_staged(link) else link.place)
            ]
            with self.store.writing():
                self.store.put(replace(link, present=False) for link in gone)
                self._note((self._found_at(link, file, places), link) for link, file in found)
                places.follow(moves, lambda name: not self.watcher.is_gone(name), record)
        self.watcher.noted()

    def apply(self, changes: Sequence[Change]) -> None:
        places = self.places()
        latest = {change.id: change for change in changes}
        links = self.store.find("item", *latest) if latest else []
        self.store.put(places.wanted(link, latest[str(link.item)]) for link in links)
        due = sorted(
            (e for e in self.store.find("wanted") if e.present),
            key=lambda e: e.data.get("order", 0),
        )
        moved = [(new, link) for link in due if (new := self._moved(link, places))]
        if moved or not self.claim.is_in_step():
            with self.store.writing():
                self._note(moved)
                self.claim.count_a_round()
        # The folder of a class that is gone, as a mistyped one is after its undo, must not be offered.
        offered, before = sorted(places.offered()), self.store.note("offered") or []
        for name in {*before, *(link.place for _, link in moved)} - {*places.classes, *NO_CLASSES}:
            with suppress(OSError):  # Only an empty one goes.
                (self.folder / str(name)).rmdir()
        if offered != before:
            self.store.set_note("offered", offered)
        for name in offered:
            (self.folder / name).mkdir(parents=True, exist_ok=True)
        self.claim.renew()
        rows = sorted(self._unlogged.find("key"), key=lambda link: link.key)
        if rows and add_rows(self.folder / LOG, (each.data for each in rows)):
            self._unlogged.drop(each.key for each in rows)

    def renamed(self) -> list[Renaming]:
        return self.places().renamed()

    @contextmanager
    def _holding(self, lock: FileLock) -> Iterator[None]:
        try:
            self.check()  # Taking the lock would make the folder anew.
            with lock:
                self.on_opened()
                yield
        except OSError as error:
            raise AwayError(
                f"Sorting into {self.folder} stopped: {error}. No file is lost. Mend that, and run "
                "the same command again."
            ) from error

    def _found_at(self, link: Link, file: PurePosixPath, places: Places) -> Link:
        """One that has only come back, or changed its name, still has to go where its label says."""
        has_stayed = not is_staged(link) and places.top(str(link.place)) == places.top(
            str(file.parent)
        )
        wanted = link.wanted if has_stayed else None
        return replace(link, place=str(file.parent), name=file.name, wanted=wanted, present=True)

    def _moved(self, link: Link, places: Places) -> Link | None:
        """None if it cannot be moved now. It keeps any folder inside its class's."""
        source, top = self.path(link), "" if is_staged(link) else places.top(str(link.place))
        name = link.data.get("wanted_name") or source.name
        if top == link.wanted and name in (source.name, link.data.get("named_for")):
            return replace(link, wanted=None)
        place = f"{link.wanted}{str(link.place).removeprefix(top) if top else ''}"
        try:
            source.stat()
            (self.folder / place).mkdir(parents=True, exist_ok=True)
            names = numbered_names(self.folder / place / name)
            target = next(each for each in names if self._is_put(link, each))
            sync(target.parent)
            if source.exists() and not (
                source.parent.samefile(target.parent)
                and source.name.casefold() == target.name.casefold()
            ):
                source.unlink()
        except OSError as error:
            if source.exists():  # If not, someone has moved it, which the next look will show.
                log.warning(f"{source} cannot be moved yet ({error.strerror}).")
            return None
        named = {"named": target.name, "named_for": name} if link.data.get("wanted_name") else {}
        return replace(link, place=place, name=target.name, wanted=None, data=link.data | named)

    def _is_put(self, link: Link, target: Path) -> bool:
        """Gives the file this name too, unless that is taken. A killed run may have got so far."""
        source = self.path(link)
        try:
            os.link(source, target)
        except FileExistsError:
            # A file that was here before the ledger, and has the same bytes, serves as the copy.
            file = PurePosixPath(target.relative_to(self.folder).as_posix())
            if file in self.watcher.strays and file_digest(target) == file_digest(source):
                self.watcher.strays.remove(file)
                return True
            return target.exists() and target.samefile(source)
        except OSError:  # Not every file system has links.
            if os.path.lexists(target):
                return False
            os.rename(source, target)
        return True

    def _note(self, moved: Iterable[tuple[Link, Link]]) -> None:
        for new, old in moved:
            if is_staged(old):
                row = {name: new.data.get(name) for name in FIELDS}
                row["filed_as"] = f"{new.place}/{new.name}"
                self._unlogged.put([Link(f"{old.data.get('order')} {old.place}", data=row)])
                self.on_filed(row)
            self.store.put([new])


def _is_of(copy: Link, arrival: Arrival) -> bool:
    """noneof 2.0 noted a file's whole path, which ends in its name in the inbox."""
    name = copy.data.get("arrived_as", "")
    return name == arrival.name or (
        os.path.isabs(name) and Path(name).as_posix().endswith(f"/{arrival.name}")
    )
