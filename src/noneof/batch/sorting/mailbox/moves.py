"""Moves a mail on the server. Wherever the connection drops, it is neither lost nor doubled."""

from noneof.batch.sorting.mailbox.index import Index
from noneof.inputs.mail.imap import Client


def move(client: Client, index: Index, key: str, source: str, uid: int, target: str) -> None:
    """The source is selected. The move is noted first, and `finish` sees what came of it."""
    with index.database:
        counts = index.count(key, source), index.count(key, target)
        index.run("REPLACE INTO moves VALUES (?, ?, ?, ?, ?)", key, source, target, *counts)
    if client.has_capability("MOVE"):
        client.move([uid], target)
    else:
        client.copy([uid], target)
        _remove(client, uid)


def finish(client: Client, index: Index) -> None:
    """The index is up to date. A mail that has not arrived is still where it was."""
    for key, source, target, in_source, in_target in index.run("SELECT * FROM moves"):
        has_arrived = index.count(key, target) > in_target
        query = "SELECT uid FROM copies WHERE key = ? AND folder = ? ORDER BY deleted DESC"
        left = [uid for (uid,) in index.run(query, key, source)]
        if has_arrived and len(left) >= in_source:
            if not index.select(source, readonly=False):
                continue
            _remove(client, left[0])
        with index.database:
            if has_arrived:
                index.run("UPDATE mails SET place = ? WHERE key = ?", target, key)
            if has_arrived and len(left) >= in_source:
                index.run(
                    "UPDATE copies SET deleted = true WHERE folder = ? AND uid = ?", source, left[0]
                )
            index.run("DELETE FROM moves WHERE key = ?", key)


def _remove(client: Client, uid: int) -> None:
    """A plain EXPUNGE would also take what a person has only marked as deleted."""
    client.delete_messages([uid], silent=True)
    if client.has_capability("UIDPLUS"):
        client.uid_expunge([uid])
    elif list(client.search("DELETED")) == [uid]:
        client.expunge()
