"""`sort` loses nothing, overwrites nothing and repeats nothing, and people correct it by moving files."""

import csv
import errno
import io
import itertools
import os
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pypdfium2
import pytest
from PIL import Image, ImageSequence

from noneof import Detector, NoneofError
from noneof.connectors.places import folder_name
from noneof.inputs.example import Example
from tests.inputs.test_inbox import mail
from tests.samples import noise_image, write_pdf
from tests.tiny import LABELS, TEXTS
from tests.workspace.streams import Killed, at_every_step

FILES = {
    "a/note.txt": TEXTS[0],
    "b/note.txt": TEXTS[1],
    "CON.txt": TEXTS[-1],
    "odd.txt": "7 " * 60,
    "bad.exe": "MZ",
}


@pytest.fixture
def box(tmp_path):
    for name, text in FILES.items():
        (file := tmp_path / "inbox" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    return tmp_path / "inbox"


def filed(folder):
    return {f.relative_to(folder).as_posix(): f.read_text() for f in folder.glob("[!.]*/*")}


def logged(folder):
    return list(csv.DictReader(io.StringIO((folder / "log.csv").read_text("utf-8-sig"))))


def test_files_go_to_their_classes_once_even_inside_the_inbox(detector, box):
    into = box / "sorted"
    told = detector.sort(box, into, dry_run=True)
    assert not into.exists()
    rows = detector.sort(box, into)
    assert filed(into) == {
        f"{LABELS[0]}/note.txt": TEXTS[0],
        f"{LABELS[1]}/note (2).txt": TEXTS[1],
        f"{LABELS[-1]}/_CON.txt": TEXTS[-1],
        "_review/odd.txt": FILES["odd.txt"],
        "_unreadable/bad.exe": "MZ",
    }
    assert [[row["filed_as"] for row in each] for each in (told, logged(into))] == [
        [r["filed_as"] for r in rows]
    ] * 2
    assert detector.sort(box, into) == detector.sort(box, into, move=True) == []
    assert [f for f in box.rglob("*.*") if into not in f.parents] == []
    assert len(filed(into)) == len(FILES)


def test_each_mail_of_a_mailbox_is_filed(detector, tmp_path):
    (box := tmp_path / "inbox").mkdir()
    mails = (b"From a\n" + mail(text).as_bytes() for text in (TEXTS[0], TEXTS[-1]))
    (box / "day.mbox").write_bytes(b"\n".join(mails))
    assert [row["filed_as"] for row in detector.sort(box, tmp_path / "out")] == [
        f"{LABELS[0]}/day - 1.eml",
        f"{LABELS[-1]}/day - 2.eml",
        "_originals/day.mbox",
    ]


def test_class_names_stay_names():
    labels = ["../x", "a/b", "a_b", "a\\b", "CON", "_review", ".git", "x.", "é" * 300, "log.csv"]
    names = list(map(folder_name, labels))
    assert len({name.casefold() for name in names}) == len(labels)
    assert names[2] == "a_b"
    assert not any(
        set(name) & set("/\\") or name[0] == "." or len(name.encode()) > 255 for name in names
    )


@pytest.mark.parametrize("links", [True, False])
def test_a_kill_at_any_step_loses_and_repeats_nothing(
    detector, box, tmp_path, monkeypatch, links, stride
):
    def refuse(*_):
        raise OSError(errno.EPERM, "no links here")

    if not links:
        monkeypatch.setattr(os, "link", refuse)
    for last in itertools.count(0, stride):
        own, into, steps = (
            shutil.copytree(box, tmp_path / f"in{last}"),
            tmp_path / f"out{last}",
            itertools.count(),
        )

        def die(*_, steps=steps, last=last):
            if next(steps) == last:
                raise Killed

        with monkeypatch.context() as patch:
            at_every_step(patch, die)
            try:
                detector.sort(own, into, move=True)
                break
            except Killed:
                pass
        detector.sort(own, into, move=True)
        assert Counter(filed(into).values()) == Counter(FILES.values())
        assert sorted(row["filed_as"] for row in logged(into)) == sorted(filed(into))
        assert not list(own.rglob("*.*"))
    assert last >= 4 * len(FILES)


def test_a_full_disk_and_two_runs_at_once(detector, box, tmp_path, monkeypatch):
    def fill(_, target):
        target.write_text("ha")
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfile", fill)
        with pytest.raises(NoneofError, match=r"No space.*No file is lost"):
            detector.sort(box, tmp_path / "out", move=True)
    assert filed(tmp_path / "out") == {}
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(lambda _: detector.sort(box, tmp_path / "out", move=True), range(2)))
    assert sum(map(len, runs)) == len(FILES)
    assert Counter(filed(tmp_path / "out").values()) == Counter(FILES.values())


def test_only_what_people_moved_is_learned(detector, box, tmp_path):
    detector.sort(box, into := tmp_path / "out")
    for learn in (detector.update, detector.calibrate, Detector().fit):
        with pytest.raises(NoneofError, match="Nobody has moved a file"):
            learn(into)
    for source, target in {
        "_review/odd.txt": "numbers/7.txt",
        f"{LABELS[0]}/note.txt": "junk/note.txt",
    }.items():
        (into / target).parent.mkdir()
        (into / source).rename(into / target)
    (into / "log.csv").write_text("saved;by;a;spreadsheet", "utf-16")
    better = detector.update(into, unknown_label="junk")
    assert better.classes == [*detector.classes, "numbers"]
    assert (
        better.summary()["rows"] == detector.summary()["rows"]
    )  # One came, and one became "other".
    assert [v.label for v in better.predict([FILES["odd.txt"], TEXTS[0]])] == ["numbers", None]
    with pytest.raises(NoneofError, match="cannot calibrate"):
        better.calibrate(into)


def letter(number, pages):
    first = [f"INVOICE {number}", "Dear customer", TEXTS[number]] + ["item amount total"] * 9
    return [first] + [[f"continued terms and conditions {TEXTS[number]}"] * 30] * (pages - 1)


@pytest.fixture(scope="module")
def documents(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("letters")
    files = [write_pdf(folder / f"{n}.pdf", letter(n, 1 + n % 2)) for n in range(24)]
    return Detector(model=model(), documents={"vision_model": model("vit"), "ocr": "none"}).fit(
        files
    )


def test_a_batch_is_cut_into_its_documents(documents, tmp_path):
    parts = [
        letter(30, 2),
        letter(31, 1),
        [*letter(32, 1), []],
        [["SEPARATOR SHEET"], *letter(33, 3)],
    ]
    batch = write_pdf(tmp_path / "inbox" / "batch.pdf", [page for part in parts for page in part])
    verdicts = documents.predict([batch], split=True)
    assert [(v.first_page, v.last_page) for v in verdicts] == [(1, 2), (3, 3), (4, 5), (6, 9)]
    alone = documents.predict(
        [write_pdf(tmp_path / f"{n}.pdf", part) for n, part in enumerate(parts)]
    )
    assert [v.score for v in verdicts] == pytest.approx([v.score for v in alone], abs=1e-3)
    assert (
        documents.write(batch, out=tmp_path / "o.csv", split=True, explain=True)["unreadable"] == 0
    )
    *rows, whole = documents.sort(batch.parent, tmp_path / "out", split=True, move=True)
    pieces = [pypdfium2.PdfDocument(tmp_path / "out" / row["filed_as"]) for row in rows]
    assert list(map(len, pieces)) == list(map(len, parts))
    assert "INVOICE 32" in pieces[2][0].get_textpage().get_text_bounded()
    assert (whole["filed_as"], batch.exists()) == ("_originals/batch.pdf", False)


def test_a_tiff_is_cut_without_encoding_its_pages_again(documents, tmp_path):
    pages = [noise_image(seed, 64) for seed in range(3)]
    pages[0].save(
        path := tmp_path / "t.tif", save_all=True, append_images=pages[1:], compression="jpeg"
    )
    piece = documents._state.extractor.loader.excerpt(Example("", path=path, pages=(2, 3)))
    before, after = (
        [np.array(p) for p in ImageSequence.Iterator(Image.open(f))]
        for f in (path, io.BytesIO(piece))
    )
    assert np.array_equal(before[1:], after)


def test_attachments_are_filed_apart_and_their_mail_is_kept(documents, tmp_path):
    content = write_pdf(tmp_path / "a.pdf", letter(3, 2)).read_bytes()
    (box := tmp_path / "inbox").mkdir()
    (box / "m.eml").write_bytes(mail("Attached.", files=[("../../a.pdf", content)]).as_bytes())
    rows = documents.sort(box, tmp_path / "out", move=True)
    assert [row["filed_as"] for row in rows] == ["known/m - a.pdf", "_originals/m.eml"]
    assert (tmp_path / "out" / rows[0]["filed_as"]).read_bytes() == content


@pytest.mark.parametrize(
    ("encoding", "separator"), [("utf-8-sig", ";"), ("utf-16", "\t"), ("cp1252", ",")]
)
def test_a_log_that_a_spreadsheet_saved_is_kept_and_not_garbled(
    detector, tmp_path, encoding, separator
):
    (inbox := tmp_path / "inbox").mkdir()
    (inbox / "été.txt").write_text("my parcel is late")
    detector.sort(inbox, into := tmp_path / "filed")
    theirs = (into / "log.csv").read_text("utf-8-sig").replace(",", separator).encode(encoding)
    (into / "log.csv").write_bytes(theirs)
    (inbox / "für.txt").write_text("my card was charged")
    detector.sort(inbox, into)
    assert (into / "log (2).csv").read_bytes() == theirs
    assert [row["source"] for row in logged(into)] == [str(inbox / "für.txt")]
