"""One visit to the server. A mail follows its files, unless a person has moved it: then they follow it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from noneof.batch.sorting.mailbox import moves
from noneof.batch.sorting.mailbox.copies import Copies, name_for
from noneof.batch.sorting.mailbox.index import Index, key_of
from noneof.batch.sorting.names import folder_name
from noneof.errors import first_line, log
from noneof.inputs.mail.imap import Address, Client, Folders, fetch
from noneof.inputs.sorted_folder import MOVES, NO_CLASSES, RECORDS, REVIEW
from noneof.support.output import replacing


class Visit:
    def __init__(
        self, client: Client, index: Index, address: Address, copies: Copies, fetched: Path
    ) -> None:
        self._client, self._index, self._copies, self._fetched = client, index, copies, fetched
        self._address, self._folders = address, Folders.at(client, address)
        self._refused: set[str] = set()
        self._tried: set[tuple[str, int]] = set()

    def keep_in_step(self) -> None:
        has_changed = self._copies.look()
        if not self._look() and not has_changed:
            return
        self._fetch()
        moves.finish(self._client, self._index)
        with FileLock(self._copies.folder / RECORDS / MOVES):
            self._copies.look()
            self._follow_people()
            self._copies.look()
        self._make_folders()
        while self._follow_files():
            self._look()
            moves.finish(self._client, self._index)
        # A server may give a stale status of the folder that is selected. This expunges nothing.
        self._client.select_folder(self._folders.inbox, readonly=True)
        self._client.close_folder()

    def _look(self) -> bool:
        """A mail that is put into Trash or Archive has been dealt with, which says nothing of its class."""
        folders, shelves = self._folders, set(map(self._plain, self._copies.folders))
        watched = [
            name
            for name, path in folders.others.items()
            if name not in folders.special or self._plain(path) in shelves
        ]
        return self._index.look(folders.inbox, watched)

    def _fetch(self) -> None:
        """A mail is on the disk before it is noted, so a kill can only fetch it twice."""
        inbox = self._folders.inbox
        waiting = self._index.run(
            "SELECT uid, key FROM copies WHERE folder = ? AND NOT deleted", inbox
        )
        wanted = [uid for uid, key in waiting if not key or not self._has(key)]
        if wanted and self._index.select(inbox, readonly=True):
            for uid in sorted(wanted):
                if (content := fetch(self._client, uid)) is not None:
                    if not self._has(key := key_of(content)):
                        with replacing(self._fetched / name_for(key)) as partial:
                            partial.write_bytes(content)
                    self._index.enter(inbox, uid, key)

    def _has(self, key: str) -> bool:
        return bool(self._copies.shelf_of(key)) or (self._fetched / name_for(key)).exists()

    def _follow_people(self) -> None:
        """A mail that is put back into the inbox is asked about."""
        index, folders = self._index, self._folders
        places = dict(index.run("SELECT key, place FROM mails"))
        went_to: dict[str | None, Counter[str]] = defaultdict(Counter)
        moved = {
            key: copies[-1][0]
            for key, copies in index.copies().items()
            if places[key] not in dict(copies) and self._copies.shelf_of(key)
        }
        for key, folder in moved.items():
            shelf = REVIEW if folder == folders.inbox else self._shelf_for(folder)
            if places[key] not in (*folders.others, folders.inbox):
                went_to[self._copies.shelf_of(key)][shelf] += 1
            self._copies.put(key, shelf)
        for old, shelves in went_to.items():
            if old and old not in shelves:
                self._copies.give_up(old, shelves.most_common(1)[0][0])
        with index.database:
            for key, folder in moved.items():
                index.run("UPDATE mails SET place = ? WHERE key = ?", folder, key)

    def _make_folders(self) -> None:
        """Every class gets its folder at once, so that people can move mail there."""
        missing = {n for n in self._copies.folders if n != "." and not self._folder_for(n)}
        for shelf in sorted(missing):
            name = self._folders.parent + self._folders.delimiter.join(self._parts(shelf))
            with self._sparing(f"make the folder {name!r}"):
                self._client.create_folder(name)
                self._client.subscribe_folder(name)
        if missing:
            self._folders = Folders.at(self._client, self._address)
            self._look()

    def _follow_files(self) -> bool:
        """Whether any mail was moved. A second copy that comes to the inbox joins the first."""
        index, inbox, by_source = self._index, self._folders.inbox, defaultdict(list)
        places = dict(index.run("SELECT key, place FROM mails"))
        targets = {shelf: self._folder_for(shelf) for shelf in self._copies.folders}
        for key, copies in index.copies().items():
            target = targets.get(self._copies.shelf_of(key) or "")
            due = [
                (folder, uid)
                for folder, uid in copies
                if folder in {inbox, places[key]} - {target} and (folder, uid) not in self._tried
            ]
            if target and due:
                self._tried.add(due[0])
                by_source[due[0][0]].append((key, due[0][1], target))
        for source, own in by_source.items():
            for key, uid, target in own if index.select(source, readonly=False) else ():
                with self._sparing(f"move a mail from {source!r} to {target!r}"):
                    moves.move(self._client, index, key, source, uid, target)
        return bool(by_source)

    def _folder_for(self, shelf: str) -> str | None:
        wanted = self._plain(shelf)
        return next(
            (n for n, path in self._folders.others.items() if self._plain(path) == wanted), None
        )

    def _shelf_for(self, folder: str) -> str:
        path = self._folders.others[folder]
        same = (shelf for shelf in self._copies.folders if self._plain(shelf) == self._plain(path))
        return next(same, folder_name(path, nested=True))

    def _parts(self, shelf: str) -> list[str]:
        """A class's name may hold what the server puts between folders, or be the inbox's own."""
        parts = [part.replace(self._folders.delimiter, "_") for part in shelf.split("/")]
        is_taken = (self._folders.parent + parts[0]).casefold() in (
            "inbox",
            self._folders.inbox.casefold(),
        )
        return [f"{parts[0]}_", *parts[1:]] if is_taken else parts

    def _plain(self, path: str) -> str:
        """The same for a folder on the server as for the one on the disk that stands for it."""
        names = (name if name in NO_CLASSES else folder_name(name) for name in path.split("/"))
        return "/".join(self._parts("/".join(names))).casefold()

    @contextmanager
    def _sparing(self, what: str) -> Iterator[None]:
        """A refusal holds up no other mail. A lost connection ends the visit."""
        from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

        try:
            yield
        except IMAPClientAbortError:
            raise
        except IMAPClientError as error:
            if what not in self._refused:
                self._refused.add(what)
                log.warning(f"{self._address} refused to {what} ({first_line(error)}).")
