"""Each connector's system, as the shared tests of the contract drive it."""

from contextlib import contextmanager
from functools import partial

import httpx
from imapclient import IMAPClient

from noneof.connectors.trackers.issues import Gitea, GitHub
from noneof.connectors.trackers.paperless import Paperless
from tests.connectors.dovecot import Person
from tests.connectors.systems import KINDS, new_system


class FolderWorld:
    def __init__(self, folder, request):
        self.inbox, self.into = folder / "in", folder / "share" / "filed"
        self.settings = {"inbox": self.inbox, "into": self.into, "move": True}

    def receive(self, text):
        (self.inbox / f"{abs(hash(text))}.txt").write_text(text)

    def sees(self):
        """Where each text is: in the folders of classes, waiting for a person, or untouched."""
        places = {}
        for file in (*self.inbox.glob("*"), *self.into.glob("[!.]*/*")):
            place = {"in": "new", "_review": "waits"}.get(file.parent.name, file.parent.name)
            places.setdefault(file.read_text(), []).append(place)
        return places

    def relabel(self, text, label):
        (file,) = (each for each in self.into.glob("[!.]*/*") if each.read_text() == text)
        file.rename(self.into / label / file.name)

    @contextmanager
    def away(self, monkeypatch):
        """Its mount point stays behind, empty."""
        share = self.into.parent.rename(self.into.parent.with_name("away"))
        self.into.parent.mkdir()
        yield
        self.into.parent.rmdir()
        share.rename(self.into.parent)

    def calls(self):
        """What talks to the system, besides the steps that all connectors have."""
        return []


class MailWorld:
    def __init__(self, folder, request):
        self._person = Person(request.getfixturevalue("server"), [])
        self.settings = {"inbox": self._person.address}

    def receive(self, text):
        self._person.receive([text])

    def sees(self):
        names = {"INBOX": "new", "_review": "waits"}
        return {k: [names.get(name, name) for name in v] for k, v in self._person.sees().items()}

    def relabel(self, text, label):
        self._person.move(text, label)

    @contextmanager
    def away(self, monkeypatch):
        def refuse(*_, **__):
            raise ConnectionRefusedError("the server is down")

        with monkeypatch.context() as patch:
            patch.setattr(IMAPClient, "list_folders", refuse)
            yield

    def calls(self):
        return [(IMAPClient, name) for name in ("move", "add_flags", "remove_flags")]


class TrackerWorld:
    def __init__(self, kind, folder, request):
        self._system, self._line, self._keys = (
            new_system(kind, request),
            request.getfixturevalue("line"),
            {},
        )
        self._system.id_of("area/refund")
        self.settings = self._system.settings
        self.detector = request.getfixturevalue("with_fields")(self._system.fields[0])

    def receive(self, text):
        self._keys[text] = self._system.add(text)

    def sees(self):
        labels = {text: self._system.labels(key) or ["new"] for text, key in self._keys.items()}
        return {
            k: [e.removeprefix("area/").replace("needs review", "waits") for e in v]
            for k, v in labels.items()
        }

    def relabel(self, text, label):
        self._system.edit(self._keys[text], put=[f"area/{label}"])

    @contextmanager
    def away(self, monkeypatch):
        with monkeypatch.context() as patch:
            patch.setattr(self._line, "interfere", lambda *_: httpx.Response(502))
            yield

    def calls(self):
        return [(system, "write") for system in (Paperless, GitHub, Gitea)]


WORLDS = {"folder": FolderWorld, "imap": MailWorld} | {
    kind: partial(TrackerWorld, kind) for kind in KINDS
}
