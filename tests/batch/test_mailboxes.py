"""A mailbox on a real server is sorted as a folder is. Nothing is marked read, lost or doubled."""

import email
import itertools
import uuid
from collections import Counter
from pathlib import Path

import pytest
from imapclient import IMAPClient

from noneof import Detector, NoneofError, Workspace
from tests.batch import dovecot
from tests.inputs.test_inbox import mail
from tests.tiny import LABELS, TEXTS
from tests.workspace.streams import holds, on_texts

pytestmark = pytest.mark.skipif(not dovecot.PROGRAM.exists(), reason="Dovecot is not installed")
CAPABILITIES = {
    "as it is": "",
    "no MOVE": "imap_capability = IMAP4rev1 NAMESPACE UIDPLUS",
    "no UIDPLUS either": "imap_capability = IMAP4rev1",
}
ODD = "7 " * 60
SORTED = {TEXTS[0]: [LABELS[0]], TEXTS[-1]: [LABELS[-1]], ODD.strip(): ["_review"]}


@pytest.fixture(scope="module")
def server(request):
    with dovecot.dovecot(CAPABILITIES[getattr(request, "param", "as it is")]) as running:
        yield running


@pytest.fixture(autouse=True)
def _secrets(server, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(server.root / "cert.pem"))
    monkeypatch.setenv("NONEOF_IMAP_PASSWORD", dovecot.PASSWORD)


class Person:
    """Has an account of their own, and a mail program."""

    def __init__(self, server, texts=(TEXTS[0], TEXTS[-1], ODD)):
        self.server, self.name = server, uuid.uuid4().hex
        self.address = server.address(self.name)
        self.receive(texts)

    def receive(self, texts, folder="INBOX"):
        with self.server.client(self.name) as client:
            if not client.folder_exists(folder):
                client.create_folder(folder)
            for text in texts:
                (message := mail(text))["Message-ID"] = f"<{uuid.uuid4()}@example.com>"
                client.append(folder, message.as_bytes())

    def _mails(self, client):
        for *_, folder in client.list_folders():
            client.select_folder(folder, readonly=True)
            for uid, parts in client.fetch(client.search(), ["BODY.PEEK[]", "FLAGS"]).items():
                assert not {rb"\Seen", rb"\Deleted"} & set(parts[b"FLAGS"])
                body = email.message_from_bytes(parts[b"BODY[]"]).get_payload(decode=True)
                yield body.decode().strip(), folder, uid

    def sees(self):
        places = {}
        with self.server.client(self.name) as client:
            for text, folder, _ in self._mails(client):
                places.setdefault(text, []).append(folder)
        return places

    def move(self, text, target):
        with self.server.client(self.name) as client:
            _, folder, uid = next(each for each in self._mails(client) if each[0] == text.strip())
            if not client.folder_exists(target):
                client.create_folder(target)
            client.select_folder(folder)
            client.move([uid], target)


@pytest.mark.parametrize("server", CAPABILITIES, indirect=True)
def test_a_connection_may_drop_after_any_change(detector, server, tmp_path, monkeypatch):
    changes = "create_folder", "move", "copy", "delete_messages", "uid_expunge", "expunge", "fetch"
    for last in itertools.count():
        person, into, steps = Person(server), tmp_path / str(last), itertools.count()

        def dropping(usual, steps=steps, last=last):
            def act(client, *arguments, **options):
                answer = usual(client, *arguments, **options)
                if next(steps) == last:
                    raise ConnectionResetError("the line dropped")
                return answer

            return act

        with monkeypatch.context() as patch:
            for name in changes:
                patch.setattr(IMAPClient, name, dropping(getattr(IMAPClient, name)))
            try:
                detector.sort(person.address, into)
                break
            except NoneofError as error:
                assert "No mail is lost" in str(error)  # noqa: PT017
        detector.sort(person.address, into)
        assert person.sees() == SORTED
        assert len(list(into.glob("[!.]*/*.eml"))) == len(SORTED)
    assert person.sees() == SORTED
    assert last > 10


def test_a_move_teaches_even_after_the_server_renumbered(detector, server, tmp_path):
    person = Person(server)
    detector.sort(person.address, tmp_path)
    person.move(ODD, "Zahlen für uns")
    person.move(TEXTS[0], "Trash")
    server.renumber(person.name)
    person.receive([TEXTS[1]])
    assert len(detector.sort(person.address, tmp_path)) == 1
    assert person.sees() == SORTED | {
        ODD.strip(): ["Zahlen für uns"],
        TEXTS[0]: ["Trash"],
        TEXTS[1]: [LABELS[1]],
    }
    assert set(detector.update(tmp_path).classes) == {*detector.classes, "Zahlen für uns"}
    assert holds(tmp_path, dovecot.PASSWORD) == []


def test_in_a_workspace_the_page_and_the_mail_program_both_answer(detector, server, tmp_path):
    person = Person(server)
    workspace = on_texts(tmp_path, detector, inbox=person.address)
    workspace.run(once=True)
    assert person.sees() == SORTED
    (odd,) = (item for item in workspace.pending() if item.outcome == "review")
    workspace.answer({odd.id: "numbers"})
    person.move(TEXTS[0], LABELS[-1])
    (reopened := Workspace(tmp_path)).run(once=True)
    assert person.sees() == SORTED | {ODD.strip(): ["numbers"], TEXTS[0]: [LABELS[-1]]}
    answers = Counter(item.label for item in reopened.items(3) if item.answered)
    assert answers == {"numbers": 1, LABELS[-1]: 1}
    assert holds(tmp_path, dovecot.PASSWORD) == []


def test_folders_are_labelled_data_on_the_server_and_in_its_maildir(model, server):
    person = Person(server, [ODD])
    for label in (*set(LABELS), "Trash"):
        texts = [text for text, own in zip(TEXTS, LABELS, strict=True) if own == label]
        person.receive(texts[:6] or [ODD], label)
    maildir = server.root / "home" / person.name / "Maildir"
    for place in (Path(person.address), maildir):
        detector = Detector(model=model()).fit(place)
        assert detector.classes == sorted(set(LABELS))
        assert [each.read_text for each in detector.explain(place)] == [ODD.strip()]
    assert len(person.sees()) == 31


def test_who_may_log_in(noneof, saved, server, tmp_path, monkeypatch):
    person = Person(server, TEXTS[:1])

    def says(address=person.address):
        run = noneof("predict", saved, address)
        return run.out + run.err

    assert LABELS[0] in says(f"imap://{person.name}@127.0.0.1:{server.ports[1]}")
    assert "has no such folder" in says(f"{person.address}2")
    assert dovecot.PASSWORD not in (refusal := says(person.address.replace("@", ":sesame@")))
    assert "must not hold the password" in refusal
    monkeypatch.setenv("NONEOF_IMAP_PASSWORD", "wrong")
    assert "refused the login" in says()
    monkeypatch.delenv("NONEOF_IMAP_PASSWORD")
    assert "needs a password" in says()
    monkeypatch.setenv("NONEOF_IMAP_TOKEN_COMMAND", f"echo {dovecot.PASSWORD}")
    assert LABELS[0] in noneof("sort", saved, person.address, "--into", tmp_path).out
    assert "not trusted" in says(person.address.replace("127.0.0.1", "localhost"))
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "not trusted" in says()
