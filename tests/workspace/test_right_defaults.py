"""No lost file, no leak and no wrong result under default settings, through the public interface."""

import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import openpyxl
import pikepdf
import pytest

from noneof import Detector, NoneofError, Workspace
from tests.samples import write_pdf
from tests.tiny import LABELS, TEXTS
from tests.workspace.streams import (
    NAMES,
    Killed,
    day,
    draw,
    holds,
    on_texts,
    on_vectors,
    vector_detector,
)

ODD, SECRET = "7 " * 60, "Quentin Zed lives at 77 77"


def files(folder):
    return sorted(f.relative_to(folder).as_posix() for f in folder.glob("[!.]*/*"))


@pytest.fixture
def site(detector, tmp_path):
    """A workspace with its folders beside it, and one file that waits."""
    folder = tmp_path / "site"
    workspace = on_texts(folder / "w", detector, inbox=folder / "in", into=folder / "filed")
    (folder / "in/odd.txt").write_text(ODD)
    workspace.run(once=True)
    workspace._site.ledger.close()
    return folder


def test_a_copy_of_a_workspace_leaves_the_originals_folders_alone(site, tmp_path):
    copy = Workspace(shutil.copytree(site / "w", tmp_path / "backups/monday/w"))
    copy.answer({copy.pending()[0].id: "refund"})
    (site / "in/new.txt").write_text(TEXTS[2])
    with pytest.raises(NoneofError, match="This is a copy of the workspace"):
        copy.run(once=True)
    assert files(site / "filed") == ["_review/odd.txt"]
    (live := Workspace(site / "w")).run(once=True)
    assert len(live.pending()) == 1


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_site_that_is_moved_or_copied_whole_works_on_its_own_folders(carry, site, tmp_path):
    workspace = Workspace(Path(carry(site, tmp_path / "new")) / "w")
    (tmp_path / "new/in/new.txt").write_text(TEXTS[2])
    workspace.answer({workspace.pending()[0].id: "refund"})
    workspace.run(once=True)
    assert files(tmp_path / "new/filed") == [f"{LABELS[2]}/new.txt", "refund/odd.txt"]
    assert files(site / "filed") == ["_review/odd.txt"] * site.exists()


def test_a_restore_gives_no_id_twice_and_takes_no_later_move_for_an_answer(site, tmp_path):
    backup, workspace = shutil.copytree(site / "w", tmp_path / "backup"), Workspace(site / "w")
    (lost,) = workspace.add(["Sent after the backup"])
    workspace.answer({workspace.items(2)[1].id: "refund"})
    workspace._site.ledger.close()
    shutil.rmtree(site / "w")
    (restored := Workspace(shutil.move(backup, site / "w"))).run(once=True)
    assert restored.add(["Sent after the restore"])[0].id != lost.id
    assert restored.status()["answered"] == 30


def test_a_table_without_ids_that_grows_gives_each_row_once(detector, tmp_path):
    workspace = on_texts(tmp_path / "w", detector, inbox=tmp_path / "in")
    for count in (20, 21, 22):
        rows = [*TEXTS[: count - 1], TEXTS[0]]
        (tmp_path / "in/export.csv").write_text("\n".join(["text", *(f'"{row}"' for row in rows)]))
        workspace.run(once=True)
    assert workspace.status()["items"] == 30 + 22


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_forgetting_reaches_every_copy_and_no_namesake(suffix, detector, tmp_path, caplog):
    def export(name, rows):
        if suffix == ".csv":
            (path := tmp_path / f"in/{name}.csv").write_text(
                "\n".join(["id;text", *map(";".join, rows)])
            )
        else:
            list(map((book := openpyxl.Workbook()).active.append, [("id", "text"), *rows]))
            book.save(path := tmp_path / f"in/{name}.xlsx")
        workspace.run(once=True)
        return path

    workspace = on_texts(tmp_path / "w", detector, inbox=tmp_path / "in")
    monday = export("monday", [("17", SECRET), ("18", "Xavier stays 8 8")])
    workspace.add([SECRET.upper()], ids=["again"])
    workspace.answer({"17": "account"})
    workspace.learn()
    rows = workspace.detector.summary()["rows"]
    workspace.update(forget=["17"])
    assert (workspace.item("again").text, workspace.detector.summary()["rows"]) == (None, rows - 1)
    assert (str(monday) in caplog.text, "row:17" in caplog.text) == (True, True)
    export("tuesday", [("17", f"{SECRET} and more"), ("99", SECRET), ("19", "Yara is new 9 9")])
    workspace.run(once=True)
    assert holds(tmp_path / "w", "Quentin") == holds(tmp_path / "w", "QUENTIN") == []
    assert sorted(holds(tmp_path / "w/filed", "text")) == ["monday.csv", "tuesday.csv"]
    assert (holds(tmp_path / "w/filed", "Xavier"), workspace.item("19").pending) == (
        ["monday.csv"],
        True,
    )
    workspace.update(forget=["row:17"])
    assert workspace.detector.summary()["rows"] == rows - 2


def test_an_export_loses_a_forgotten_row_as_soon_as_it_is_filed(detector, tmp_path):
    workspace = on_texts(tmp_path / "w", detector, inbox=tmp_path / "in", move=True)
    workspace.add([SECRET], ids=["T"])
    workspace.update(forget=["T"])
    (tmp_path / "in/export.csv").write_text(f"id;text\nT;{SECRET}\nU;Xavier stays 8 8")
    with patch("noneof.workspace.forgetting.finish"):
        workspace.run(once=True)
    assert (holds(tmp_path, "Quentin"), holds(tmp_path / "w/filed", "Xavier")) == (
        [],
        ["export.csv"],
    )


def test_a_mistyped_class_leaves_no_folder(detector, tmp_path):
    workspace = on_texts(tmp_path / "w", detector, inbox=tmp_path / "in")
    workspace.run(once=True)
    workspace.add([SECRET], ids=["T"])
    workspace.answer({"T": "acount"})
    assert (tmp_path / "w/filed/acount").is_dir()
    workspace.undo(["T"])
    assert not (tmp_path / "w/filed/acount").exists()


@pytest.mark.parametrize("mishap", ["a kill", "a reader"])
def test_forgetting_is_finished_after_a_mishap(mishap, detector, tmp_path, monkeypatch):
    monkeypatch.setattr("noneof.workspace.ledger.database._READER_SECONDS", 0)
    workspace = on_texts(tmp_path / "w", detector)
    workspace.add([SECRET], ids=["T"])
    if mishap == "a kill":
        with patch("noneof.workspace.forgetting.finish", side_effect=Killed), pytest.raises(Killed):
            workspace.update(forget=["T"])
    else:
        with closing(sqlite3.connect(tmp_path / "w/ledger.sqlite")) as other:
            other.execute("BEGIN").execute("SELECT * FROM items").fetchone()
            workspace.update(forget=["T"])
            assert "Forgotten texts stay" in workspace.status()["warnings"][-1]
    assert holds(tmp_path, "Quentin")
    Workspace(tmp_path / "w")
    assert holds(tmp_path, "Quentin") == []


def test_a_batch_can_be_cut_back_and_its_replaced_parts_count_no_more(reader, tmp_path):
    workspace = Workspace.create(tmp_path / "w", detector=reader, split=True)
    first, _ = workspace.add([write_pdf(tmp_path / "batch.pdf", [[TEXTS[1]], [TEXTS[-1]]])])
    (whole,) = workspace.cut(first.id, [1])
    again, _ = workspace.cut(whole.id, [2])
    workspace.answer({again.id: "refund"})
    assert workspace.item(again.id).path == tmp_path / "w/filed/refund/batch p1-1.pdf"
    assert (
        [workspace.status()[key] for key in ("items", "pending")]
        == [len(workspace.items()), 1]
        == [2, 1]
    )
    with pytest.raises(NoneofError, match="cut anew"):
        workspace.answer({first.id: "refund"})


def test_a_locked_file_is_read_once_its_password_is_given(reader, tmp_path):
    workspace = Workspace.create(tmp_path / "w", detector=reader)
    with pikepdf.open(write_pdf(tmp_path / "open.pdf", [[TEXTS[1]]])) as pdf:
        pdf.save(tmp_path / "locked.pdf", encryption=pikepdf.Encryption(user="sesame", owner="o"))
    (item,) = workspace.add([tmp_path / "locked.pdf"])
    Workspace(tmp_path / "w", password="sesame").run(once=True)
    assert (item.outcome, workspace.item(item.id).outcome) == ("unreadable", "review")
    assert files(tmp_path / "w/filed") == ["_review/locked.pdf"]


def test_no_other_account_can_read_its_texts(detector, tmp_path):
    workspace = on_texts(tmp_path / "w", detector)
    workspace.learn()
    private = [*tmp_path.glob("w/ledger*"), *tmp_path.glob("w/versions/*/*.*"), tmp_path / "w/key"]
    assert (len(private) > 8, [file for file in private if file.stat().st_mode & 0o077]) == (
        True,
        [],
    )


def test_review_means_the_same_on_an_item_and_from_the_detector(tmp_path):
    Workspace.create(tmp_path / "new", detector=vector_detector())
    vectors, workspace = (
        draw(300, 1)[0],
        on_vectors(tmp_path / "w", max_error={None: 0.05, "order": 0.001}),
    )
    assert all(verdict.review for verdict in Detector.load(tmp_path / "new").predict(vectors))
    predicted, items = Detector.load(tmp_path / "w").predict(vectors), workspace.add(vectors)
    waits = [item.outcome == "review" for item in items]
    assert [each.review for each in predicted] == [item.verdict.review for item in items] == waits
    assert sum(waits) > sum(each.review for each in vector_detector().predict(vectors))


@pytest.mark.parametrize("learns_first", [True, False])
def test_an_undone_answer_teaches_nothing_and_its_class_goes(learns_first, detector, tmp_path):
    workspace = on_texts(tmp_path / "w", detector)
    (tmp_path / "odd.txt").write_text(ODD)
    (item,) = workspace.add([tmp_path / "odd.txt"])
    workspace.answer({item.id: "refnud"}, by="kim")
    if learns_first:
        workspace.learn()
    workspace.undo([item.id])
    assert (workspace.pending(), workspace.add([f"{ODD}7"])[0].label) == ([item], None)
    workspace.learn()
    assert workspace.detector.classes == detector.classes
    assert "refnud" not in [
        *(each["class"] for each in workspace.status()["classes"]),
        *files(tmp_path / "w"),
    ]
    with pytest.raises(NoneofError, match="no answer to undo"):
        workspace.undo([item.id])


def test_undoing_an_answer_brings_back_the_one_before(tmp_path):
    workspace = on_vectors(tmp_path / "w")
    (item,), last = workspace.items(1), workspace.changes(count=10**6)[-1].number
    workspace.answer({item.id: None}, by="kim")
    workspace.undo([item.id], by="lee")
    told = [(each.id, each.label, each.by) for each in workspace.changes(last)]
    assert told == [(item.id, None, "kim"), (item.id, item.label, "lee")]


def test_changes_tell_of_what_a_round_of_learning_files(tmp_path):
    workspace = Workspace.create(tmp_path / "w", detector=vector_detector())
    items, truth = day(workspace, 0, answering=False)
    workspace.answer({item.id: truth[item.id] for item in items[:100]})
    workspace.learn()
    changes, seen = [], 0
    while more := workspace.changes(seen, 64):
        changes, seen = changes + more, more[-1].number
    now = {item.id: (item.label, item.pending) for item in workspace.items(200)}
    assert {change.id: (change.label, change.pending) for change in changes} == now
    assert sum(change.by == "detector" and change.label is not None for change in changes) > 10


def test_retiring_a_class_spoils_no_figure_and_loses_no_answer(tmp_path):
    workspace = on_vectors(tmp_path / "w", audit=0.3)
    day(workspace, 1)
    items, _ = day(workspace, 2, answering=False)
    claims, before = (
        [item for item in items if item.label == "claim"],
        workspace.status()["misfiled"],
    )
    workspace.update(retire=["claim"])
    assert "claim" not in [item.verdict.closest for item in workspace.pending(200)]
    workspace.answer({item.id: "memo" for item in claims})
    assert workspace.status()["misfiled"]["estimate"] == pytest.approx(before["estimate"])
    workspace.learn()
    assert "memo" in workspace.detector.classes


def test_a_clock_that_was_ahead_keeps_no_failing_class_going(tmp_path):
    workspace = on_vectors(tmp_path / "w", audit=1)
    with patch("time.time", return_value=time.time() + 365 * 86_400):
        day(workspace, 1, 300)
    day(workspace, 2, 8, ["letter"])
    assert [each["class"] for each in workspace.status()["classes"] if each["stopped"]] == NAMES[:1]


def test_filters_apply_to_what_waits_and_a_spelling_finds_its_class(detector, tmp_path):
    workspace = on_texts(tmp_path / "w", detector.update(rename={"repair": "bike_repair"}))
    odd, other = workspace.add([ODD, "%% ## " * 30])
    assert workspace.pending(search="7 7") == [odd]
    assert other in workspace.pending(label=other.verdict.closest)
    workspace.answer({odd.id: "Bike Repair"})
    assert workspace.item(odd.id).label == "bike_repair"
