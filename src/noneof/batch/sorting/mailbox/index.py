"""Where on the server each fetched mail lies. It is known by its headers, since a move changes its number."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection
from hashlib import sha256
from pathlib import Path
from typing import Any

from noneof.errors import NoneofError
from noneof.inputs.mail.imap import Client, fetch

_SCHEMA = """
CREATE TABLE IF NOT EXISTS folders (name TEXT PRIMARY KEY, validity, next_uid, count);
-- `place` is the folder in which the server and the sorted folder last agreed that it lies.
CREATE TABLE IF NOT EXISTS mails (key TEXT PRIMARY KEY, mark TEXT NOT NULL, place TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS mails_by_mark ON mails (mark);
CREATE TABLE IF NOT EXISTS copies (folder TEXT, uid, key TEXT, deleted, PRIMARY KEY (folder, uid));
CREATE INDEX IF NOT EXISTS copies_by_key ON copies (key);
-- A move that has begun, with the numbers of copies that the two folders held before it.
CREATE TABLE IF NOT EXISTS moves (key TEXT PRIMARY KEY, source TEXT, target TEXT, in_source, in_target);
"""
_PLACES_OF_COPIED = """
SELECT DISTINCT place FROM mails JOIN copies USING (key) WHERE folder != place AND NOT deleted
"""
# Starts the mark of a mail without a Message-ID, whose other headers may be anyone's.
_NAMELESS = "?"
_HEADERS = "BODY.PEEK[HEADER.FIELDS (MESSAGE-ID DATE FROM TO SUBJECT)]"
_STATUS = b"UIDVALIDITY", b"UIDNEXT", b"MESSAGES"
_AT_ONCE = 500
KEY_LETTERS = 16


def key_of(content: bytes) -> str:
    return sha256(content).hexdigest()[:KEY_LETTERS]


class Index:
    def __init__(self, path: Path, client: Client) -> None:
        self.database, self._client = sqlite3.connect(path), client
        self.database.executescript(_SCHEMA)

    def run(self, statement: str, *values: object) -> list[Any]:
        return self.database.execute(statement, values).fetchall()

    def look(self, inbox: str, others: Collection[str]) -> bool:
        """Brings it up to date, and says whether anything had changed."""
        known = {name: tuple(status) for name, *status in self.run("SELECT * FROM folders")}
        now = {name: self._status(name) for name in (inbox, *others)}
        unsure = {name for move in self.run("SELECT source, target FROM moves") for name in move}
        changed = {name for name in now if now[name] != known.get(name) or name in unsure}
        with self.database:
            for name in known.keys() - now.keys():
                self.run("DELETE FROM folders WHERE name = ?", name)
                self.run("DELETE FROM copies WHERE folder = ?", name)
            for name in changed:
                self._list(name, now[name], known.get(name), is_inbox=name == inbox)
            # A program that cannot move a mail copies it and flags the original, which no status shows.
            for (name,) in self.run(_PLACES_OF_COPIED) if changed else ():
                if name in now.keys() - changed:
                    self._list(name, now[name], now[name], is_inbox=name == inbox)
        return bool(changed or known.keys() - now.keys())

    def select(self, folder: str, readonly: bool) -> bool:
        """Whether the numbers that are noted for it still hold."""
        validity = self._client.select_folder(folder, readonly)[b"UIDVALIDITY"]
        return [(validity,)] == self.run("SELECT validity FROM folders WHERE name = ?", folder)

    def copies(self) -> dict[str, list[tuple[str, int]]]:
        """Of each mail, the folder and the number of each copy that is not deleted, the latest last."""
        found = defaultdict(list)
        query = (
            "SELECT key, folder, uid FROM copies WHERE key NOTNULL AND NOT deleted ORDER BY rowid"
        )
        for key, folder, uid in self.run(query):
            found[key].append((folder, uid))
        return found

    def count(self, key: str, folder: str) -> int:
        return len(self.run("SELECT 1 FROM copies WHERE key = ? AND folder = ?", key, folder))

    def enter(self, inbox: str, uid: int, key: str) -> None:
        """A mail of the inbox, which is selected."""
        with self.database:
            for mark in self._marks([uid]).values():
                self.run("INSERT OR IGNORE INTO mails VALUES (?, ?, ?)", key, mark, inbox)
                self.run("UPDATE copies SET key = ? WHERE folder = ? AND uid = ?", key, inbox, uid)

    def _status(self, folder: str) -> tuple[int, ...]:
        status = self._client.folder_status(folder, [name.decode() for name in _STATUS])
        return tuple(status[name] for name in _STATUS)

    def _list(
        self, folder: str, status: tuple[int, ...], before: tuple[int, ...] | None, is_inbox: bool
    ) -> None:
        """All the inbox's mails are noted, and elsewhere only those that were fetched from it."""
        self.run("REPLACE INTO folders VALUES (?, ?, ?, ?)", folder, *status)
        if not is_inbox and not self.run("SELECT 1 FROM mails LIMIT 1"):
            return
        if not self.select(folder, readonly=True):
            raise NoneofError(f"The server renumbered {folder!r} just now. Try again.")
        first_new = before[1] if before and before[0] == status[0] else 0
        present, deleted = (set(self._client.search(which)) for which in ("ALL", "DELETED"))
        noted = dict(self.run("SELECT uid, deleted FROM copies WHERE folder = ?", folder))
        for uid in noted:
            if uid not in present or not first_new:
                self.run("DELETE FROM copies WHERE folder = ? AND uid = ?", folder, uid)
            elif noted[uid] != (uid in deleted):
                change = "UPDATE copies SET deleted = ? WHERE folder = ? AND uid = ?"
                self.run(change, uid in deleted, folder, uid)
        new = sorted(
            uid for uid in present if uid >= first_new and not (first_new and uid in noted)
        )
        keys = dict.fromkeys(new) if is_inbox else self._keys(new)
        for uid, key in keys.items():
            self.run("INSERT INTO copies VALUES (?, ?, ?, ?)", folder, uid, key, uid in deleted)

    def _keys(self, uids: list[int]) -> dict[int, str | None]:
        """Of those that were fetched. Where several have the same headers, the content tells."""
        found: dict[int, str | None] = {}
        for uid, mark in self._marks(uids).items():
            alike = [key for (key,) in self.run("SELECT key FROM mails WHERE mark = ?", mark)]
            if len(alike) > 1 or (alike and mark.startswith(_NAMELESS)):
                content = key_of(fetch(self._client, uid) or b"")
                alike = [key for key in alike if key == content]
            found |= {uid: alike[0]} if alike else {}
        return found

    def _marks(self, uids: list[int]) -> dict[int, str]:
        marks = {}
        for start in range(0, len(uids), _AT_ONCE):
            for uid, parts in self._client.fetch(
                uids[start : start + _AT_ONCE], [_HEADERS]
            ).items():
                headers = b"".join(v or b"" for k, v in parts.items() if k.startswith(b"BODY["))
                has_id = b"message-id:" in headers.lower()
                marks[uid] = ("" if has_id else _NAMELESS) + key_of(b" ".join(headers.split()))
        return marks
