"""Each connector's system, as the shared tests of the contract drive it."""

from contextlib import contextmanager

from imapclient import IMAPClient

from tests.connectors.dovecot import Person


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


WORLDS = {"folder": FolderWorld, "imap": MailWorld}
