"""A workspace or a sorted folder that a release made opens, whole, in every later one."""

import itertools
import json
import re
import shutil
from contextlib import suppress

import pytest

from noneof import Detector, Workspace
from noneof.connectors.imap.mailbox import store_name
from noneof.connectors.trackers.known import Known
from noneof.inputs.mail.imap import Address
from tests.connectors.dovecot import Person
from tests.release.make_detectors import SAVED
from tests.release.make_workspace import contents
from tests.tiny import TEXTS
from tests.workspace.streams import Killed, at_every_step


def assert_whole(workspace, name):
    """Since 4.0, `review` follows the cap, and the parts that a cut has replaced are no items."""
    before, now = json.loads((SAVED / f"{name}.json").read_text()), contents(workspace)
    replaced = [item for item in before["all"] if (item["path"] or "").startswith("_originals/")]
    assert {workspace.item(item["id"]).outcome for item in replaced} <= {"replaced"}
    for old, new in zip((i for i in before["all"] if i not in replaced), now["all"], strict=True):
        if "fields" not in old["verdict"]:
            old["verdict"] |= {"review": old["outcome"] not in ("filed", "audit"), "fields": {}}
        assert {key: new[key] for key in old} == old
    counts = (
        before.keys() & now.keys() - {"all", "classes"}
        if not replaced
        else {"pending", "version", "max_error"}
    )
    assert {key: now[key] for key in counts} == {key: before[key] for key in counts}
    assert (sorted(now["classes"]), now["items"]) == (sorted(before["classes"]), len(now["all"]))
    return before


def files(folder):
    return sorted(f.relative_to(folder).as_posix() for f in folder.glob("[!.]*/*"))


def with_its_mailbox(name, server, tmp_path):
    """A copy of the sample, and its mails on this server."""
    person, folder = Person(server, []), shutil.copytree(SAVED / name, tmp_path / name)
    with server.client(person.name) as client:
        for place, mails in json.loads((SAVED / f"{name}.mailbox").read_text()).items():
            person.receive([], place)
            for each in mails:
                client.append(place, each.encode())
    (index,) = folder.glob("filed/.noneof/mailbox-*")
    index.rename(index.with_name(store_name(Address.of(person.address))))
    with suppress(FileNotFoundError):
        settings = folder / "workspace.toml"
        settings.write_text(re.sub('imaps://[^"]*', person.address, settings.read_text()))
    return folder, person


def counts(person):
    with person.server.client(person.name) as client:
        found = {
            name: client.folder_status(name)[b"MESSAGES"] for *_, name in client.list_folders()
        }
    return {name: count for name, count in found.items() if count}


@pytest.mark.parametrize("name", [file.stem for file in sorted(SAVED.glob("workspace-?.json"))])
def test_an_old_workspace_is_whole_and_goes_on(name, tmp_path):
    folder = shutil.copytree(SAVED / name, tmp_path / name)
    before = assert_whole(workspace := Workspace(folder), name)

    (folder / "inbox").mkdir()
    (folder / "inbox/new.txt").write_text(TEXTS[2])
    (folder / "filed/_review/odd.txt").rename(folder / "filed/renamed/odd.txt")
    workspace.run(once=True)
    labels = {item.path.name: item.label for item in workspace.items() if item.path}
    assert (labels["odd.txt"], "new.txt" in labels) == ("renamed", True)
    assert workspace.status()["version"] == before["version"] + 1
    assert "a new class" in workspace.detector.classes


def test_a_workspace_with_cuts_and_a_mailbox_goes_on_after_a_kill_in_its_migration(
    server, tmp_path, monkeypatch, stride
):
    name = "workspace-1-documents"
    for last in itertools.count(0, stride):
        (folder, person), steps = (
            with_its_mailbox(name, server, tmp_path / str(last)),
            itertools.count(),
        )
        mails, filed = counts(person), files(folder / "filed")

        def die(*_, steps=steps, last=last):
            if next(steps) == last:
                raise Killed

        with monkeypatch.context() as patch, suppress(Killed):
            at_every_step(patch, die)
            Workspace(folder)._site.pipeline.catch_up()
        is_past_the_end = next(steps) <= last
        pipeline = (workspace := Workspace(folder))._site.pipeline
        for connector in (pipeline.home, *pipeline.others, pipeline.home):
            pipeline.exchange(connector)
        assert_whole(workspace, name)
        assert (counts(person), files(folder / "filed")) == (mails, filed)
        assert not (folder / "filed/.noneof/journal.jsonl").exists()
        if is_past_the_end:
            break
    assert last >= 6
    by_name = {item.path.name: item for item in workspace.items()}
    workspace.answer({by_name["mail-6ec922140087d717 - odd.pdf"].id: "payment"})
    cut = workspace.cut(by_name["batch p6-6.pdf"].id, [3])
    workspace.run(once=True)
    assert [item.path.name for item in cut] == ["batch p1-2.pdf", "batch p3-6.pdf"]
    assert (counts(person)["payment"], "Numbers" in counts(person)) == (1, False)
    assert ("INBOX" in counts(person), sum(counts(person).values())) == (False, sum(mails.values()))


def test_a_sorted_folder_with_a_mailbox_goes_on(server, tmp_path):
    folder, person = with_its_mailbox("mailroom-3", server, tmp_path)
    detector, into = Detector.load(SAVED / "format-2/text"), folder / "filed"
    mails, filed, taught = counts(person), files(into), detector.update(into)
    assert {"Renamed", "numbers"} < set(taught.classes)
    assert detector.sort(folder / "inbox", into) == detector.sort(person.address, into) == []
    assert (counts(person), files(into), detector.update(into).classes) == (
        mails,
        filed,
        taught.classes,
    )
    with server.client(person.name) as client:
        client.select_folder("delivery")
        client.move(client.search(), "payment")
    detector.sort(person.address, into)
    assert "payment/mail-efa17b0fa6b705f4.eml" in files(into)


def test_a_workspace_on_a_sorted_folder_files_nothing_again(detector, tmp_path):
    (inbox := tmp_path / "in").mkdir()
    (inbox / "a.txt").write_text(TEXTS[0])
    detector.sort(inbox, into := tmp_path / "filed")
    workspace = Workspace.create(tmp_path / "w", detector=detector, inbox=inbox, into=into)
    workspace.run(once=True)
    assert (workspace.items(), len(files(into))) == ([], 1)


def test_a_workspace_with_fields_keeps_its_keys_and_its_undelivered_messages(tmp_path):
    workspace = Workspace(shutil.copytree(SAVED / "workspace-2-fields", tmp_path / "w"))
    before = assert_whole(workspace, "workspace-2-fields")
    assert workspace._site.ledger.keys.holder_of(before["key"]).name == "Ada"
    assert workspace.status()["connectors"][0]["undelivered"] == before["undelivered"] > 0
    (held,) = workspace.items(search="lawyer")
    workspace.answer({held.id: {"queue": "legal", "tags": ["urgent"]}})
    assert workspace.learn() == before["version"] + 1


def test_what_a_tracker_knew_of_an_issue_is_still_read():
    stored = json.loads((SAVED / "tracker-link-2.json").read_text())
    assert stored.items() <= Known.of(stored).to_data().items()
