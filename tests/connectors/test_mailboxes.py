"""A mailbox on a real server is sorted as a folder is. Nothing is marked read, lost or doubled."""

import imaplib
import itertools
from collections import Counter
from pathlib import Path

import pytest
from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientError

from noneof import Detector, NoneofError, Workspace
from noneof.inputs.mail import imap_reader
from noneof.inputs.mail.imap import Address
from noneof.inputs.sources import labelled
from noneof.inputs.tables.columns import Columns
from tests.connectors import dovecot
from tests.connectors.dovecot import CAPABILITIES, ODD, Person
from tests.inputs.test_inbox import mail
from tests.samples import write_pdf
from tests.tiny import LABELS, TEXTS
from tests.workspace.streams import holds, on_texts

SORTED = {TEXTS[0]: [LABELS[0]], TEXTS[-1]: [LABELS[-1]], ODD.strip(): ["_review"]}


@pytest.mark.parametrize("server", CAPABILITIES, indirect=True)
def test_a_connection_may_drop_after_any_change(detector, server, tmp_path, monkeypatch, stride):
    changes = "create_folder", "move", "copy", "delete_messages", "uid_expunge", "expunge", "fetch"
    for last in itertools.count(0, stride):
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


@pytest.mark.parametrize(
    "folder", ["Gelöschte Elemente", "Corbeille", "Arkiv", "Kalender", "Mülleimer"]
)
def test_a_mail_that_is_deleted_or_put_away_teaches_nothing(folder, detector, server, tmp_path):
    """No list has the last name, so it must be enough that the folder was there before."""
    person = Person(server)
    person.receive([], folder)
    workspace = on_texts(tmp_path, detector, inbox=person.address)
    workspace.run(once=True)
    person.move(ODD, folder)
    workspace.run(once=True)
    assert (person.sees()[ODD.strip()], workspace.status()["answered"]) == ([folder], 30)
    assert folder not in workspace.detector.classes


def test_a_class_that_is_called_trash_stays_out_of_the_servers_own(detector, server, tmp_path):
    person = Person(server, TEXTS[:1])
    detector.update(rename={LABELS[0]: "trash"}).sort(person.address, tmp_path)
    assert person.sees() == {TEXTS[0]: ["trash_"]}


def test_what_noneof_filed_is_no_labelled_data_until_a_person_moves_it(detector, server, tmp_path):
    person = Person(server, [TEXTS[0], TEXTS[1]])
    person.receive(TEXTS[2:4], LABELS[2])
    detector.sort(person.address, tmp_path)
    person.move(TEXTS[1], LABELS[-1])
    detector.sort(person.address, tmp_path)
    for place in (Path(person.address), server.root / "home" / person.name / "Maildir"):
        labels = Counter(each.label for each in labelled(place, Columns(labels="expected")))
        assert labels == {LABELS[2]: 2, LABELS[-1]: 1}


def test_moving_a_mail_labels_the_attachment_that_it_is_about(reader, server, tmp_path):
    person, files = Person(server, []), []
    for name, text in {"a.pdf": TEXTS[0], "terms.pdf": TEXTS[-4]}.items():
        files.append((name, write_pdf(tmp_path / name, [[text]]).read_bytes()))
    with server.client(person.name) as client:
        client.append("INBOX", mail("Attached.", files=files).as_bytes())
    workspace = Workspace.create(tmp_path / "w", detector=reader, inbox=person.address)
    workspace.run(once=True)
    with server.client(person.name) as client:
        client.select_folder("_review")
        client.move(client.search(), LABELS[0])
    workspace.run(once=True)
    labels = {item.path.name.partition(" - ")[2]: item.label for item in workspace.items()}
    assert labels == {"a.pdf": LABELS[0], "terms.pdf": None}
    with server.client(person.name) as client:
        assert client.folder_status(LABELS[0])[b"MESSAGES"] == 1


def counting_commands(monkeypatch):
    sent, usual = [], imaplib.IMAP4._command
    monkeypatch.setattr(
        imaplib.IMAP4, "_command", lambda imap, *words: sent.append(words) or usual(imap, *words)
    )
    return sent


def test_an_idle_look_takes_two_commands_and_still_finds_a_move(
    detector, server, tmp_path, monkeypatch
):
    person = Person(server)
    for folder in ("Projekt[alt", *(f"folder {n}" for n in range(10))):
        person.receive([], folder)
    (workspace := on_texts(tmp_path / "w", detector, inbox=person.address)).use_version(1)
    for _ in range(2):
        workspace.run(once=True)
    (mailbox,), sent = workspace._site.pipeline.others, counting_commands(monkeypatch)
    assert [mailbox.is_quiet() for _ in range(40)] == [True] * 40
    assert len(sent) == 80
    person.move(ODD, "repair")
    assert not (mailbox.is_quiet() and mailbox.is_quiet())


def test_a_server_that_throttles_is_left_alone_for_as_long_as_it_says(
    detector, server, tmp_path, monkeypatch
):
    def throttle(*_):
        raise IMAPClientError(
            "BAD Request is throttled. Suggested Backoff Time: 90000 milliseconds"
        )

    person = Person(server)
    with monkeypatch.context() as patch:
        patch.setattr(IMAPClient, "move", throttle)
        with pytest.raises(NoneofError, match="throttled"):
            detector.sort(person.address, tmp_path)
    sent = counting_commands(monkeypatch)
    with pytest.raises(NoneofError, match="throttled"):
        detector.sort(person.address, tmp_path)
    assert sent == []


def test_an_empty_reply_and_a_refused_folder_lose_no_correction(
    detector, server, tmp_path, monkeypatch
):
    person, usual = Person(server), IMAPClient.select_folder
    (workspace := on_texts(tmp_path / "w", detector, inbox=person.address)).use_version(1)
    workspace.run(once=True)
    (odd,) = workspace.pending()
    person.move(ODD, "repair")

    def refusing(client, folder, readonly=False):
        if folder == "repair":
            raise IMAPClientError("NO the folder is locked")
        return usual(client, folder, readonly)

    for name, fault in (("fetch", lambda *_: {}), ("select_folder", refusing)):
        with monkeypatch.context() as patch:
            patch.setattr(IMAPClient, name, fault)
            workspace.run(once=True)
        assert workspace.item(odd.id).label is None
    workspace.run(once=True)
    assert workspace.item(odd.id).label == "repair"


def test_a_second_label_is_an_answer_at_once_and_trashing_the_first_is_none(
    detector, server, tmp_path
):
    person = Person(server, TEXTS[:1])
    (workspace := on_texts(tmp_path / "w", detector, inbox=person.address)).use_version(1)
    workspace.run(once=True)
    with server.client(person.name) as client:
        client.select_folder(LABELS[0])
        client.copy(uids := client.search(), "repair")
        workspace.run(once=True)
        changes = workspace.changes()
        client.move(uids, "Trash")
    workspace.run(once=True)
    assert (workspace.items(1)[0].label, workspace.changes()) == ("repair", changes)


def test_reading_a_history_outlasts_dropped_lines_and_stays_within_its_budget(
    server, monkeypatch, caplog
):
    person, usual, calls = Person(server, []), IMAPClient.fetch, itertools.count(1)
    for label in ("delivery", "repair"):
        person.receive([f"{label} number {n}" for n in range(10)], label)

    def dropping(*given):
        if next(calls) % 4 == 0:
            raise ConnectionResetError("the line dropped")
        return usual(*given)

    monkeypatch.setattr(IMAPClient, "fetch", dropping)
    monkeypatch.setattr(imap_reader, "FIRST_WAIT_SECONDS", 0)
    mails = list(imap_reader.read_mailbox(Address.of(person.address), True, True))
    monkeypatch.setattr(imap_reader, "MOST_BYTES", sum(len(each.content) for each in mails) // 2)
    fewer = [each.id for each in imap_reader.read_mailbox(Address.of(person.address), True, True)]
    assert (len(mails), "delivery#10" in fewer, "repair#10" in fewer, "repair#4" in fewer) == (
        20,
        True,
        True,
        False,
    )
    assert "Only the latest" in caplog.text


@pytest.mark.parametrize(
    "written", ["imaps://CORP%5Cuser@host/Was%3F/50%25", "imaps://a%3Ab@c.example@host/INBOX"]
)
def test_an_address_survives_saving(written):
    assert Address.of(str(Address.of(written))) == Address.of(written)
