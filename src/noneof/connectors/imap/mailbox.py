"""A mailbox as a connector. A mail follows its items' label, and a mail that a person moves is an answer."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from hashlib import sha256
from itertools import count
from pathlib import Path

from filelock import FileLock

from noneof.connectors.contract import Arrival, Connector, Link, Recorder, Renaming, Store
from noneof.connectors.imap.layout import Layout
from noneof.connectors.imap.server import NAMELESS, Connection, key_of
from noneof.connectors.places import ORIGINALS, UNREADABLE, Move, Naming, Places
from noneof.errors import AwayError, log
from noneof.inputs.example import Example
from noneof.inputs.folders import REVIEW
from noneof.inputs.mail.imap import Address, Folders, explaining, fetch, search
from noneof.support.cache import digest
from noneof.verdict import Change, Item

_BATCH = 32
# Even if all seems quiet, all folders are listed once an hour.
_LOOKS_PER_VISIT = 120


def store_name(address: Address) -> str:
    return f"mailbox-{digest(str(address))[:8]}"


class Mailbox(Connector):
    """Each link is a mail, with its folder as `place`, that folder's class as `name`, and in `data`:

    - `uid`: its number there, once that is known.
    - `moving`: the folder that a move has begun to.
    - `copies`: other folders that it has been in, which may still show it, as Gmail's labels do.
    - `follows`: after a person has moved it, the only items whose label may move it again.
    - `is_guess`: whether it carries noneof's keyword.

    The store `parts` has a link for each of its items, with the mail's key as `digest`.
    """

    rest_seconds = 30.0
    fault_seconds = 60.0

    def __init__(
        self, address: Address, store: Store, naming: Callable[[], Naming], lock: Path
    ) -> None:
        super().__init__(str(address), store)
        self._server, self._naming, self._lock = Connection(address), naming, FileLock(lock)
        self._parts = store.part("parts")
        #: The inbox's mails that are being taken, each with its number and its mark.
        self._taking: dict[str, tuple[int, str]] = {}
        self._returned: dict[str, dict[str, int]] = {}
        self._told: set[str] = set()
        self._looks = count(1)

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self._lock:
            try:
                with explaining(self._server.address):
                    yield
            except BaseException:
                self._server.hang_up()
                raise
            self._server.hang_up_if_in_doubt()

    def is_quiet(self) -> bool:
        """It looks at the inbox, and in turn at _review or at one other folder."""
        if not self._server.is_connected() or self._returned or self.store.find("wanted"):
            return False
        layout, turn = self._layout, next(self._looks)
        folders, review = layout.ordinary(), layout.folder(REVIEW)
        if turn % _LOOKS_PER_VISIT == 0 or not review:
            return False
        noted, other = self._statuses(), review if turn % 2 else folders[turn // 2 % len(folders)]
        with suppress(AwayError), explaining(self._server.address):
            inbox = self._server.status(layout.folders.inbox) == noted.get(layout.folders.inbox)
            return inbox and self._server.status(other) == noted.get(other)
        return False

    def arrivals(self, watching: bool) -> Iterator[list[Arrival]]:
        server, inbox = self._server, self._layout.folders.inbox
        status, noted = server.status(inbox), self._statuses().get(inbox, [None])
        if status == noted or not server.select(inbox, status[0]):
            return
        if status[0] != noted[0]:
            self._forget_numbers(inbox)
            self._note_status(inbox, [status[0], 0, 0])
        known = {link.data.get("uid") for link in self.store.find("place", inbox)}
        uids, is_whole = [u for u in search(server.client, 1, status[1]) if u not in known], True
        for start in range(0, len(uids), _BATCH):
            if not server.select(inbox, status[0]):
                return
            self._taking, marks = {}, server.marks(own := uids[start : start + _BATCH])
            found = [self._arrival(uid, marks.get(uid)) for uid in own]
            yield [each for each in found if isinstance(each, Arrival)]
            is_whole = is_whole and None not in found and not self._taking
        self._note_status(inbox, status if is_whole and not self._returned else [status[0], 0, 0])
        server.leave(inbox)

    def release(self, arrival: Arrival, items: Sequence[Item]) -> None:
        uid, mark = self._taking.pop(key := arrival.digest[:16])
        with self.store.writing():
            self.store.put(
                [Link(key, None, self._layout.folders.inbox, REVIEW, None, mark, data={"uid": uid})]
            )
            self._parts.put(Link(item.id, item.id, digest=key) for item in items)
            self._follow_labels(items)

    def report(self, record: Recorder) -> None:
        self._layout = layout = self._laid_out()
        if self.store.note("earlier folders") is None:
            self.store.set_note("earlier folders", layout.ordinary())
        seen, self._returned = defaultdict[str, dict[str, int]](dict, self._returned), {}
        statuses = {name: own for name in layout.ordinary() if (own := self._look(name, seen))}
        links = self.store.find("key", *seen) if seen else []
        found = [self._after_seeing(link, seen[link.key]) for link in links]
        if statuses or links:
            self._server.leave(layout.folders.inbox)
        moved = [(link, move) for link, move in found if move]
        with self.store.writing():
            self.store.put(link for link, _ in found)
            labelled = self._places().follow(
                [m for _, m in moved], lambda p: bool(layout.folder(p)), record
            )
            for (link, move), ids in zip(moved, labelled, strict=True):
                follows = None if move.new == REVIEW or len(move.items) == 1 else ids
                self.store.put([replace(link, data=link.data | {"follows": follows})])
            for name, status in statuses.items():
                self._note_status(name, status)

    def apply(self, changes: Sequence[Change]) -> None:
        with self.store.writing():
            self._follow_labels(changes)
        due = [link for link in self.store.find("wanted") if link.present]
        self._layout = Layout(self._layout.folders, self._places())
        wanted = self._places().offered() | {str(link.wanted) for link in due}
        if missing := sorted(place for place in wanted if not self._layout.folder(place)):
            for name in map(self._layout.new_folder, missing):
                with self._server.sparing(f"make the folder {name!r}"):
                    self._server.client.create_folder(name)
                    self._server.client.subscribe_folder(name)
            self._layout = self._laid_out()
        for link in due:
            with self._server.sparing(f"move a mail from {link.place!r} to {link.wanted!r}"):
                self._settle(link)
        if due:
            self._server.leave(self._layout.folders.inbox)

    def renamed(self) -> list[Renaming]:
        return self._places().renamed()

    def _places(self) -> Places:
        return Places(self._naming(), self.store)

    def _laid_out(self) -> Layout:
        """A server hangs up on a client that is idle, or whose token has run out."""
        server, was_connected = self._server, self._server.is_connected()
        try:
            with explaining(server.address):
                return Layout(Folders.at(server.client, server.address), self._places())
        except AwayError:
            server.hang_up()
            if was_connected:
                return self._laid_out()
            raise

    def _arrival(self, uid: int, mark: str | None) -> Arrival | bool | None:
        """True for a mail that was taken before, and None for one that the server does not give now."""
        with self._server.sparing(f"give mail {uid} of the inbox"):
            if mark and (content := fetch(self._server.client, uid)):
                if self.store.find("key", key := key_of(content)):
                    self._returned[key] = {self._layout.folders.inbox: uid}
                    return True
                if self._taking.setdefault(key, (uid, mark))[0] == uid:
                    name = f"mail-{key}.eml"
                    example = Example("", path=Path(name), content=content)
                    return Arrival(
                        example, name, sha256(content).hexdigest(), f"{self.title}/{name}"
                    )
        return None

    def _look(self, folder: str, seen: dict[str, dict[str, int]]) -> list[int] | None:
        """Adds our mails that are new in the folder to `seen`. Gives its status, if that has changed."""
        server, noted = self._server, self._statuses().get(folder, [0, 1])
        with server.sparing(f"open the folder {folder!r}"):
            if (status := server.status(folder))[:2] == noted[:2]:
                return None if status == noted else status
            if not self.store.places() or not server.select(folder, status[0]):
                return None if self.store.places() else status
            if is_renumbered := status[0] != noted[0]:
                self._forget_numbers(folder)
            uids = search(server.client, 1 if is_renumbered else noted[1], status[1])
            marks, unread = server.marks(uids), []
            for uid in uids:
                alike = self.store.find("digest", marks[uid]) if uid in marks else []
                if len(alike) > 1 or (alike and marks[uid].startswith(NAMELESS)):
                    content = fetch(server.client, uid)
                    unread += [uid] * (not content)
                    alike = [link for link in alike if link.key == key_of(content or b"")]
                if alike and not (is_renumbered and folder in alike[0].data.get("copies", ())):
                    seen[alike[0].key][folder] = uid
            # What the server did not give is asked for again.
            return [status[0], min([status[1], *unread, *(set(uids) - marks.keys())]), status[2]]
        return None

    def _after_seeing(self, link: Link, uids: dict[str, int]) -> tuple[Link, Move | None]:
        """A mail that turns up in another folder was put there by us, or else by a person."""
        layout, data, inbox = self._layout, dict(link.data), self._layout.folders.inbox
        if (target := data.pop("moving", None)) in uids:
            if self._select(link, readonly=False):  # A move by copying may have stopped half way.
                self._server.remove(data["uid"])
            link = replace(link, place=target, name=layout.place(target))
        if link.place in uids and not (link.place == inbox and self._is_still_there(link)):
            data["uid"] = uids.pop(link.place)
        link = replace(link, present=True, data=data)
        if not uids:
            return link, None
        folder, uid = uids.popitem()
        if folder == inbox and self._is_still_there(link):  # It was delivered twice.
            self._join(link, uid)
            return link, None
        place = REVIEW if folder == inbox else layout.place(folder)
        copies = sorted({*data.get("copies", ()), str(link.place)} - {folder})
        moved = replace(link, place=folder, name=place, data=data | {"uid": uid, "copies": copies})
        if folder in self.store.note("earlier folders") and not layout.is_a_class(folder):
            if folder not in self._told:
                self._told.add(folder)
                log.warning(
                    f"{folder!r} was there before noneof and is no class, so mail that is moved there "
                    "teaches nothing. To make it one, give its name as an answer on the page."
                )
            return replace(moved, wanted=None, present=False), None
        items = [str(part.item) for part in self._parts.find("digest", link.key)]
        is_gone = link.place not in (*layout.folders.others, inbox)
        move = None if place == link.wanted else Move(items, str(link.name), place, is_gone)
        return replace(moved, wanted=place), move

    def _follow_labels(self, labelled: Sequence[Change | Item]) -> None:
        places, latest = self._places(), {each.id: each for each in labelled}
        changed = self._parts.find("item", *latest) if latest else []
        for part in changed:
            own = latest[part.key]
            self._parts.put([replace(part, place=places.of(own), data={"answered": own.answered})])
        keys = {part.digest for part in changed}
        self.store.put(map(self._with_its_place, self.store.find("key", *keys) if keys else []))

    def _with_its_place(self, mail: Link) -> Link:
        """A mail whose items have several labels needs a person."""
        follows, parts = mail.data.get("follows"), self._parts.find("digest", mail.key)
        parts = [part for part in parts if follows is None or part.item in follows]
        found = {part.place for part in parts} - {ORIGINALS}
        found = found - {UNREADABLE} or found
        wanted = REVIEW if len(found) > 1 else next(iter(found), None)
        is_guess = not all(part.data.get("answered") for part in parts)
        return replace(mail, wanted=wanted, data=mail.data | {"is_guess": is_guess})

    def _settle(self, link: Link) -> None:
        """The move is noted first, so that the next report can tell what came of it."""
        target, data = self._layout.folder(str(link.wanted)), link.data
        if not target:
            return
        if not self._is_still_there(link, readonly=False):  # It has been deleted, or moved.
            self.store.put([replace(link, present=False)])
            return
        self._server.mark_as_guess(data["uid"], data.get("is_guess", False))
        is_there = (
            link.place != self._layout.folders.inbox
            and self._places().top(str(link.name)) == link.wanted
        )
        if not is_there:
            self.store.put([replace(link, data=data | {"moving": target})])
            self._server.move(data["uid"], target)
            link = replace(
                link, place=target, name=link.wanted, data=data | {"uid": None, "moving": None}
            )
        self.store.put([replace(link, wanted=None)])

    def _join(self, link: Link, uid: int) -> None:
        """A second copy in the inbox goes where the first is."""
        inbox = self._layout.folders.inbox
        if link.place != inbox and self._server.select(
            inbox, self._statuses()[inbox][0], readonly=False
        ):
            self._server.mark_as_guess(uid, True)
            self._server.move(uid, str(link.place))

    def _is_still_there(self, link: Link, readonly: bool = True) -> bool:
        return self._select(link, readonly) and self._server.has(link.data["uid"])

    def _select(self, link: Link, readonly: bool) -> bool:
        """Whether the mail's number in its folder is known, and still holds."""
        folders, status = self._layout.folders, self._statuses().get(str(link.place))
        is_known = link.data.get("uid") and link.place in (*folders.others, folders.inbox)
        return bool(
            is_known and status and self._server.select(str(link.place), status[0], readonly)
        )

    def _forget_numbers(self, folder: str) -> None:
        self.store.put(
            replace(e, data=e.data | {"uid": None}) for e in self.store.find("place", folder)
        )

    def _statuses(self) -> dict[str, list[int]]:
        return self.store.note("folders") or {}

    def _note_status(self, folder: str, status: list[int]) -> None:
        self.store.set_note("folders", self._statuses() | {folder: status})
