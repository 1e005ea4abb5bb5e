"""Files: answers move them, moves are answers, and a kill loses and repeats nothing."""

import errno
import itertools
import os
import shutil
from collections import Counter
from contextlib import suppress

import pytest

from noneof import NoneofError, Workspace
from tests.inputs.test_inbox import mail
from tests.samples import write_pdf
from tests.tiny import LABELS, TEXTS
from tests.workspace.streams import Killed, answers_in, at_every_step, on_texts

FILES = {
    "a.txt": TEXTS[1],
    "b.txt": TEXTS[2],
    "c.txt": TEXTS[-1],
    "odd.txt": "7 " * 60,
    "x.exe": "MZ",
}
FIRST, LAST = LABELS[1], LABELS[-1]


@pytest.fixture
def workspace(detector, tmp_path):
    made = on_texts(tmp_path / "w", detector, inbox=tmp_path / "w/in", move=True)
    for name, text in FILES.items():
        (tmp_path / "w/in" / name).write_text(text)
    return made


def filed(folder):
    return sorted(f.relative_to(folder).as_posix() for f in folder.glob("[!.]*/**/*.*"))


def by_name(workspace):
    return {item.path.name: item for item in workspace.items() if item.path}


def test_answers_move_files_and_moves_are_answers(workspace, tmp_path):
    workspace.run(once=True)
    into, items = tmp_path / "w/filed", by_name(workspace)
    assert filed(into) == sorted(
        [
            f"{FIRST}/a.txt",
            f"{FIRST}/b.txt",
            f"{LAST}/c.txt",
            "_review/odd.txt",
            "_unreadable/x.exe",
        ]
    )
    (into / LAST / "a.txt").write_text("someone's own file")
    workspace.answer({items["a.txt"].id: LAST, items["odd.txt"].id: None})
    assert workspace.item(items["a.txt"].id).path == into / LAST / "a (2).txt"
    assert (into / "(none of these)" / "odd.txt").exists()

    (into / "memo").mkdir()
    (into / LAST / "2026").mkdir()
    (into / FIRST / "b.txt").rename(into / "memo" / "renamed.txt")
    (into / LAST / "c.txt").rename(into / LAST / "2026" / "c.txt")
    (into / LAST / "a (2).txt").rename(into / "_review" / "a.txt")
    (again := Workspace(tmp_path / "w")).run(once=True)
    items = by_name(again)
    assert (items["renamed.txt"].label, "memo" in again.detector.classes) == ("memo", True)
    assert (items["c.txt"].answered, items["c.txt"].path.parent.name) == (False, "2026")
    assert again.pending() == [items["a.txt"]]
    assert again.status()["items"] == 35


def test_of_a_move_and_an_answer_the_later_one_counts(workspace, tmp_path):
    workspace.run(once=True)
    into, item = tmp_path / "w/filed", by_name(workspace)["odd.txt"]
    item.path.rename(into / FIRST / "odd.txt")
    workspace.answer({item.id: LAST})
    workspace.learn()
    assert workspace.item(item.id).path == into / LAST / "odd.txt"
    (into / LAST / "odd.txt").write_text("7 " * 60 + "stamped")
    (into / LAST / "odd.txt").rename(into / FIRST / "odd.txt")
    workspace.learn()
    assert workspace.item(item.id).label == FIRST


def test_a_copy_answers_once_its_original_is_gone(workspace, tmp_path):
    workspace.run(once=True)
    item = by_name(workspace)["odd.txt"]
    shutil.copy(item.path, tmp_path / "w/filed" / FIRST)
    workspace.learn()
    assert workspace.pending() == [workspace.item(item.id)]
    item.path.unlink()
    workspace.learn()
    assert workspace.item(item.id).label == FIRST


def test_a_renamed_folder_renames_its_class_and_a_renamed_class_its_folder(workspace, tmp_path):
    workspace.run(once=True)
    into, answers = tmp_path / "w/filed", workspace.status()["answered"]
    (into / FIRST).rename(into / "parcels")
    workspace.run(once=True)
    assert (by_name(workspace)["a.txt"].label, workspace.status()["answered"]) == (
        "parcels",
        answers,
    )
    workspace.update(rename={"parcels": "post"})
    (tmp_path / "w/in/d.txt").write_text(TEXTS[3])
    workspace.run(once=True)
    assert [name for name in filed(into) if "post" in name] == [f"post/{n}.txt" for n in "abd"]
    assert not {FIRST, "parcels"} & {*os.listdir(into), *workspace.detector.classes}


def test_a_folder_that_is_emptied_into_another_answers_nothing(workspace, tmp_path, caplog):
    workspace.run(once=True)
    into, answers = tmp_path / "w/filed", workspace.status()["answered"]
    shutil.copytree(into / FIRST, into / LAST, dirs_exist_ok=True)
    shutil.rmtree(into / FIRST)
    workspace.run(once=True)
    assert workspace.status()["answered"] == answers
    assert f'--rename "{FIRST}={LAST}"' in caplog.text


def test_tables_and_mailboxes_in_the_inbox_become_items(detector, tmp_path, caplog):
    caplog.set_level("INFO", "noneof")
    workspace = on_texts(tmp_path / "w", detector, inbox=(inbox := tmp_path / "in"))
    (inbox / "monday.csv").write_text(f'id;text\nT1;"{TEXTS[1]}"\n')
    (inbox / "tuesday.csv").write_text(f'id;text\nT1;"{TEXTS[1]}"\nT2;"{TEXTS[-1]}"\n')
    (inbox / "broken.parquet").write_text("not a table")
    (inbox / "old.mbox").write_bytes(b"From a@b Mon\n" + mail(TEXTS[2]).as_bytes() + b"\n")
    workspace.run(once=True)
    workspace.run(once=True)
    assert (workspace.item("T1").label, workspace.item("T2").label) == (FIRST, LAST)
    assert (workspace.status()["items"], workspace.status()["unreadable"]) == (34, 1)
    assert TEXTS[2] in by_name(workspace)["old - 1.eml"].text
    assert len(list(tmp_path.glob("w/filed/_originals/*"))) == 3
    assert f"{inbox / 'monday.csv'}: reading" in caplog.text
    assert by_name(workspace)["broken.parquet"].verdict.error.startswith(str(inbox))


def test_documents_are_split_filed_and_learned(reader, tmp_path):
    workspace = Workspace.create(tmp_path / "w", detector=reader, split=True)
    batch = write_pdf(tmp_path / "batch.pdf", [[TEXTS[1]], [TEXTS[-1]]])
    first, second, lost = workspace.add([batch, tmp_path / "lost.pdf"], ids=["B", "L"])
    assert [(each.id, each.outcome) for each in (second, lost)] == [
        ("B#2", "review"),
        ("L", "unreadable"),
    ]
    assert workspace.add([batch], ids=["B"]) == [first, second]
    workspace.answer({"B": "memo"})
    assert filed(tmp_path / "w/filed") == [
        "_originals/batch.pdf",
        "_review/batch p2-2.pdf",
        "memo/batch p1-1.pdf",
    ]
    workspace.learn()
    assert workspace.detector.predict([workspace.item("B").path])[0].label == "memo"


@pytest.mark.parametrize("fault", [Killed(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_kill_or_a_full_disk_at_any_step_loses_and_repeats_nothing(
    fault, workspace, tmp_path, monkeypatch, stride
):
    def work(folder):
        own = Workspace(folder)
        own.run(once=True)
        own.answer({item.id: LAST for item in own.pending()})
        return own

    for name in ("b.txt", "c.txt", "x.exe"):
        (tmp_path / "w/in" / name).unlink()
    workspace.use_version(1)
    workspace._site.ledger.close()
    for last in itertools.count(0, stride):
        folder, steps = shutil.copytree(tmp_path / "w", tmp_path / f"w{last}"), itertools.count()

        def die(*_, steps=steps, last=last):
            if next(steps) == last:
                raise fault

        with monkeypatch.context() as patch:
            at_every_step(patch, die)
            with suppress(Killed, OSError, NoneofError):
                work(folder)
        is_past_the_end = next(steps) <= last
        mended = work(folder)
        assert filed(folder / "filed") == sorted([f"{FIRST}/a.txt", f"{LAST}/odd.txt"])
        assert {name: item.label for name, item in by_name(mended).items()} == {
            "a.txt": FIRST,
            "odd.txt": LAST,
        }
        assert (mended.status()["items"], len(answers_in(folder))) == (32, 31)
        assert not os.listdir(folder / "in")
        if is_past_the_end:
            assert last > 15
            break


def test_a_kill_while_it_learns_leaves_the_old_version_at_work(workspace, tmp_path, monkeypatch):
    def die(*_):
        raise Killed

    with monkeypatch.context() as patch:
        patch.setattr("noneof.workspace.learning.versions.Versions.put_to_work", die)
        patch.setattr("noneof.workspace.learning.versions.Versions.prune", die)
        with pytest.raises(Killed):
            workspace.learn()
    again = Workspace(tmp_path / "w")
    assert (again.status()["version"], again.learn()) == (1, 2)
    assert Counter(name[0] for name in os.listdir(tmp_path / "w/versions")) == {
        "1": 1,
        "2": 1,
        "l": 1,
    }


def test_a_file_that_is_dropped_again_after_its_copy_was_renamed_leaves_the_inbox(
    workspace, tmp_path
):
    workspace.run(once=True)
    item = by_name(workspace)["b.txt"]
    item.path.rename(item.path.with_name("renamed.txt"))
    (tmp_path / "w/in/b.txt").write_text(FILES["b.txt"])
    workspace.run(once=True)
    assert not (tmp_path / "w/in/b.txt").exists()
    assert workspace.item(item.id).path.name == "renamed.txt"


def test_a_file_that_is_away_keeps_its_name_and_follows_an_answer_when_it_is_back(
    workspace, tmp_path
):
    workspace.run(once=True)
    item = by_name(workspace)["odd.txt"]
    item.path.rename(tmp_path / "odd.txt")
    workspace.run(once=True)
    assert [each.path for each in workspace.items(search="odd.txt")] == [None]
    assert workspace._site.pipeline.home.names([item.id]) == {item.id: "odd.txt"}
    workspace.answer({item.id: LAST})
    (tmp_path / "odd.txt").rename(item.path)
    workspace.run(once=True)
    assert workspace.item(item.id).path == tmp_path / "w/filed" / LAST / "odd.txt"
