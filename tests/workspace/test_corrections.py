"""What people do in a sorted folder, and what `update` and the next `sort` make of it."""

import shutil

import pytest

from noneof import Detector, NoneofError
from tests.tiny import LABELS, TEXTS

# Rows of the detector, so that it files them under their labels.
NOTES = {f"{label}-{n}.txt": TEXTS[LABELS.index(label) + n] for label in LABELS for n in range(2)}
ODD = "7 " * 60


def put(inbox, files):
    for name, text in files.items():
        (inbox / name).parent.mkdir(parents=True, exist_ok=True)
        (inbox / name).write_text(text)
    return inbox


@pytest.fixture
def out(detector, tmp_path):
    detector.sort(put(tmp_path / "in", NOTES | {"odd.txt": ODD}), tmp_path / "out", move=True)
    assert len(list((tmp_path / "out").glob("[a-z]*/*"))) == len(NOTES)
    return tmp_path / "out"


def one_more(detector, out, label):
    inbox = put(out.with_name("in"), {"more.txt": TEXTS[LABELS.index(label) + 2]})
    return detector.sort(inbox, out, move=True)[0]["filed_as"]


def label_of(detector, text):
    return detector.predict(text)[0].label


def test_moving_a_file_back_undoes_its_correction(detector, out):
    text = NOTES["refund-0.txt"]
    (out / "refund/refund-0.txt").rename(out / "repair/refund-0.txt")
    (out / "_review/odd.txt").rename(out / "repair/odd.txt")
    wrong = detector.update(out)
    assert [label_of(wrong, each) for each in (text, ODD)] == ["repair", "repair"]
    (out / "repair/refund-0.txt").rename(out / "refund/refund-0.txt")
    (out / "repair/odd.txt").rename(out / "_review/odd.txt")
    mended = wrong.update(out)
    assert [label_of(mended, each) for each in (text, ODD)] == ["refund", None]
    assert mended.summary()["rows"] == detector.summary()["rows"]
    with pytest.raises(NoneofError, match="Nobody has moved"):
        detector.update(out)


def test_a_correction_under_the_name_of_a_pruned_file_counts(detector, out, caplog):
    (out / "_review/odd.txt").replace(out / "repair/repair-0.txt")
    (out / "refund/refund-0.txt").write_text("signed and stamped")
    better = detector.update(out)
    assert (label_of(better, ODD), better.summary()["rows"]) == ("repair", len(TEXTS) + 1)
    assert "'refund/refund-0.txt' changed after being filed" in caplog.text


@pytest.mark.parametrize("lost", [".noneof", ".noneof/ledger.sqlite", ".noneof log.csv"])
def test_guesses_never_become_labels_when_the_records_are_lost(detector, out, lost):
    for name in lost.split():
        shutil.rmtree(out / name) if (out / name).is_dir() else (out / name).unlink()
    if "log" not in lost:
        with pytest.raises(NoneofError, match="has lost its hidden"):
            detector.update(out)
    one_more(detector, out, "refund")
    with pytest.raises(NoneofError, match="Nobody has moved"):
        detector.update(out)
    (out / "_review/odd.txt").rename(out / "repair/odd.txt")
    assert detector.update(out).summary()["rows"] == len(TEXTS) + 1


@pytest.mark.parametrize("sorts_first", [True, False])
def test_a_renamed_folder_renames_its_class(detector, out, sorts_first):
    (out / "refund").rename(out / "Money back")
    if sorts_first:
        assert one_more(detector, out, "refund") == "Money back/more.txt"
    (out / "_review/odd.txt").rename(out / "Money back/odd.txt")
    renamed = detector.update(out)
    assert renamed.classes == ["account", "delivery", "payment", "Money back", "repair"]
    assert (label_of(renamed, ODD), renamed.summary()["rows"]) == ("Money back", len(TEXTS) + 1)
    renamed.sort(out.with_name("in"), out)
    assert not (out / "refund").exists()
    with pytest.raises(NoneofError, match="already has all"):
        renamed.update(out)
    (out / "Money back").rename(out / "refund")
    assert renamed.update(out).classes == detector.classes


def test_a_folder_that_was_emptied_into_another_brings_advice(detector, out, caplog):
    for file in (out / "refund").iterdir():
        file.rename(out / "payment" / file.name)
    (out / "refund").rmdir()
    with pytest.raises(NoneofError, match="Nobody has moved"):
        detector.update(out)
    assert '--rename "refund=payment"' in caplog.text
    assert one_more(detector, out, "refund") == "payment/more.txt"
    assert not (out / "refund").exists()
    assert "refund" not in detector.update(out, rename={"refund": "payment"}).classes


def test_the_folder_of_a_renamed_or_retired_class_does_not_bring_it_back(detector, out):
    edited = detector.update(rename={"refund": "returns"}, retire=["repair"])
    (out / "_review/odd.txt").rename(out / "refund/odd.txt")
    (out / "account/account-0.txt").rename(out / "repair/account-0.txt")
    later = edited.update(out)
    assert (later.classes, label_of(later, ODD)) == (edited.classes, "returns")


def test_nested_classes_are_filed_in_nested_folders(model, noneof, tmp_path):
    places = {"payment": "Money/In", "refund": "Money/Out"}
    files = {f"{places.get(y, y)}/{n}.txt": TEXTS[n] for n, y in enumerate(LABELS)}
    fit = "fit", put(tmp_path / "data", files), "--model", model(), "--out", tmp_path / "d"
    assert noneof(*fit, "--no-nested").code == 0
    assert "Money" in Detector.load(tmp_path / "d").classes
    assert noneof(*fit).code == 0
    detector, out = Detector.load(tmp_path / "d"), tmp_path / "out"
    rows = detector.sort(put(tmp_path / "in", NOTES), out, move=True)
    assert "Money/Out/refund-0.txt" in [row["filed_as"] for row in rows]
    assert not list((tmp_path / "in").iterdir())

    (out / "Money/Out/2026").mkdir()
    (out / "Money/Out/refund-0.txt").rename(out / "Money/Out/2026/refund-0.txt")
    (out / "Money/Out/refund-1.txt").rename(out / "Money/In/refund-1.txt")
    better = detector.update(out)
    assert (better.classes, label_of(better, NOTES["refund-1.txt"])) == (
        detector.classes,
        "Money/In",
    )
    assert one_more(better, out, "refund") == "Money/Out/more.txt"
    (out / "Money").rename(out / "Finance")
    assert {"Finance/In", "Finance/Out"} < set(better.update(out).classes)
