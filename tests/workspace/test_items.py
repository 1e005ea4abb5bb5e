"""Items and answers, and a ledger that loses and repeats none."""

import sqlite3
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pandas
import pytest

from noneof import Detector, NoneofError, Workspace
from tests.samples import same_verdicts
from tests.tiny import LABELS, TEXTS
from tests.workspace.streams import (
    answers_in,
    day,
    draw,
    edit_settings,
    holds,
    on_texts,
    on_vectors,
)


def test_an_item_for_each_input_with_the_verdict_of_the_detector(detector, tmp_path):
    workspace, texts = on_texts(tmp_path / "w", detector), [TEXTS[1], "7 " * 60, "", TEXTS[1]]
    items = workspace.add(texts)
    assert [item.outcome for item in items] == ["filed", "review", "unreadable", "filed"]
    assert [item.label for item in items] == [LABELS[1], None, None, LABELS[1]]
    same_verdicts([item.verdict for item in items], detector.predict(texts))
    same_verdicts(Detector.load(tmp_path / "w").predict(texts), detector.predict(texts))
    again = Workspace(tmp_path / "w")
    assert again.items(2) + again.items(2, before=items[2].id) == items[::-1]
    assert again.pending() == [items[1]]


def test_a_key_or_a_tables_row_comes_twice_without_harm(detector, tmp_path):
    workspace = on_texts(tmp_path / "w", detector)
    first = workspace.add([*TEXTS[:2], TEXTS[1]], ids=["T/1", 2, 2])
    assert [item.id for item in first] == ["T/1", "2", "2"]
    (other,) = workspace.add(["Something else"], ids=["T/1"])
    assert (other.id, other.text, workspace.item("T/1")) == ("T/1#2", "Something else", first[0])
    assert workspace.add(["Something else"], ids=["T/1"]) == [other]
    export = pandas.DataFrame({"id": ["2", "3"], "text": TEXTS[5:7]})
    rows = workspace.add(export)
    assert workspace.add(export) == rows
    assert (rows[0].id, rows[1].id, workspace.status()["items"]) == ("2#2", "3", 35)
    assert workspace.add([""], ids=["E"])[0].outcome == "unreadable"
    assert workspace.add([TEXTS[7]], ids=["E"]) == [workspace.item("E")]
    assert workspace.item("E").text == TEXTS[7]


def test_a_later_answer_overrules_and_all_stay_in_the_ledger(detector, tmp_path):
    workspace = on_texts(tmp_path / "w", detector)
    (item,) = workspace.add(["7 " * 60])
    for answer, label in [
        ("Numbers", "Numbers"),
        (None, None),
        (" REPAIR", "repair"),
        ("repair",) * 2,
    ]:
        workspace.answer({item.id: answer}, by="a clerk")
        workspace.learn()
        assert (
            workspace.item(item.id).label
            == workspace.detector.predict([item.text])[0].label
            == label
        )
    given = [label for label, by in answers_in(tmp_path / "w") if by == "a clerk"]
    assert given == ["Numbers", "(none of these)", "repair"]


@pytest.mark.parametrize(
    ("call", "fault"),
    [
        (lambda w: w.answer({w.items(1)[0].id: "x", "nope": "x"}), "no item 'nope'"),
        (lambda w: w.answer({w.items(1)[0].id: " "}), "is empty"),
        (lambda w: w.answer(["x"]), "dictionary"),
        (lambda w: w.add(draw(2, 0)[0], ids=["a"]), "2 inputs but 1 ids"),
        (lambda w: w.add(draw(2, 0)[0], ids=["a", None]), "number 2 is empty"),
        (lambda w: w.pending(-1), "count"),
        (lambda w: w.update(rename={"memo": "x"}), "no class 'memo'"),
        (lambda w: w.update(forget=["nope"]), "nothing under 'nope'"),
        (lambda w: w.use_version(7), "no version 7"),
        (lambda w: Workspace.create(w._site.folder, detector=w.detector), "a workspace already"),
        (
            lambda w: Workspace.create(w._site.folder / "x", detector=w.detector, classes=["a"]),
            "alone",
        ),
        (lambda w: Workspace.create(w._site.folder / "x", detector=w.detector, audit=0), "`audit`"),
        (lambda w: Workspace(w._site.folder / "versions"), "not a workspace"),
    ],
)
def test_a_wrong_call_is_refused_and_changes_nothing(call, fault, tmp_path):
    workspace = on_vectors(tmp_path / "w")
    before = workspace.status()
    with pytest.raises(NoneofError, match=fault):
        call(workspace)
    assert workspace.status() == before


@pytest.mark.parametrize(
    "edit", [b"max_error = 5", b"max_eror = 0.1\nmax_error = 0.2", b"max_error = ", b""]
)
def test_settings_can_be_edited_while_it_runs_and_a_wrong_edit_is_told(edit, tmp_path):
    workspace, file = on_vectors(tmp_path / "w"), tmp_path / "w" / "workspace.toml"
    file.write_text("max_error = 0.02\r\n", "utf-8-sig")
    assert workspace.status()["max_error"] == 0.02
    file.write_bytes(edit)
    assert workspace.status()["max_error"] == 0.02
    assert "workspace.toml" in workspace.status()["warnings"][-1]
    with pytest.raises(NoneofError, match=r"workspace\.toml"):
        Workspace(tmp_path / "w")


def test_texts_are_erased_when_they_are_old_and_needed_no_more(detector, tmp_path):
    workspace = on_texts(tmp_path / "w", detector)
    answered, waiting = workspace.add(["Quentin Zed lives at 77 77", "7 " * 60 + "Xavier"])
    workspace.answer({answered.id: "account"})
    edit_settings(tmp_path / "w", keep_days=0)
    workspace.learn()
    assert (holds(tmp_path, "Quentin"), workspace.item(answered.id).text) == ([], None)
    assert workspace.detector.predict([answered.text])[0].label == "account"
    assert workspace.item(waiting.id).text == waiting.text
    assert "kept until they are answered" in workspace.status()["warnings"][-1]


def test_several_at_once_lose_and_repeat_nothing_and_the_sums_stay_right(tmp_path):
    first = on_vectors(tmp_path / "w")
    vectors, labels = draw(120, 1)

    def work(number):
        workspace = first if number % 2 else Workspace(tmp_path / "w")
        for start in range(0, 120, 20):
            ids = [f"T{n}" for n in range(start, start + 20)]
            workspace.add(vectors[start : start + 20], ids=ids)
            workspace.answer(dict(zip(ids[::2], labels[start::2], strict=False)))
        return workspace.learn()

    with ThreadPoolExecutor(4) as pool:
        assert min(pool.map(work, range(4))) > 1
    status, items = first.status(), first.items(1000)
    assert (status["items"], len(answers_in(tmp_path / "w")) - status["second_looks"]) == (320, 260)
    assert status["filed"] == sum(item.outcome in ("filed", "audit") for item in items)
    assert status["audits"] == sum(item.outcome == "audit" and item.answered for item in items)
    assert status["pending"] == sum(item.pending for item in items)
    came = Counter(item.label or item.verdict.closest for item in items)
    assert {each["class"]: each["items"] for each in status["classes"]} == came


def test_a_full_disk_refuses_a_step_whole(tmp_path):
    workspace = on_vectors(tmp_path / "w")
    ledger, before = workspace._site.ledger.database, workspace.status()
    ledger.run(f"PRAGMA max_page_count = {ledger.value('PRAGMA page_count') + 2}")
    with pytest.raises(NoneofError, match="disk is full"):
        day(workspace, 1)
    assert workspace.status() == before
    ledger.run("PRAGMA max_page_count = 100000")
    day(workspace, 1)
    assert workspace.status()["items"] == 400


def test_a_newer_or_damaged_ledger_is_refused(tmp_path):
    on_vectors(tmp_path / "w")._site.ledger.close()
    database = sqlite3.connect(tmp_path / "w" / "ledger.sqlite")
    database.execute("PRAGMA user_version = 99")
    database.close()
    with pytest.raises(NoneofError, match="Upgrade noneof"):
        Workspace(tmp_path / "w")
    (tmp_path / "w" / "ledger.sqlite").write_text("not a database " * 100)
    for opening in (Workspace, Detector.load):
        with pytest.raises(NoneofError, match=r"ledger\.sqlite.*[Rr]estore"):
            opening(tmp_path / "w")
