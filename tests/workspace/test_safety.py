"""A file leaves its inbox only when its whole copy is safe, and nothing that befalls one stops the rest."""

import errno
import io
import os
import shutil
import signal
import sys
from pathlib import Path

import pikepdf
import pytest
from reportlab.pdfgen.canvas import Canvas

from noneof import Detector, NoneofError
from noneof.connectors.folder import inbox, leases, log
from noneof.connectors.folder.filed import FiledFolder
from noneof.inputs.documents.pdf_parts import part_of
from noneof.support import polling
from tests.tiny import LABELS, TEXTS
from tests.workspace.streams import Killed
from tests.workspace.test_sorting import filed, logged

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has leases")


@pytest.fixture
def box(tmp_path):
    (tmp_path / "in").mkdir()
    for name, text in {"a.txt": TEXTS[0], "b.txt": TEXTS[1]}.items():
        (tmp_path / "in" / name).write_text(text)
    return tmp_path / "in"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def left(box):
    return sorted(file.name for file in box.rglob("*.*"))


@pytest.fixture
def watching(monkeypatch):
    """Runs `sort --watch`. A generator plays the world, and each `yield` lets it look once."""

    def run(detector, box, out, world, **options):
        usual = polling.repeat

        class Turns:
            def wait(self, _):
                if next(world, Killed) is Killed:
                    raise Killed

        monkeypatch.setattr(polling, "repeat", lambda step, _: usual(step, Turns()))
        with pytest.raises(Killed):
            detector.sort(box, out, watch=True, **{"settle": 0} | options)

    return run


def test_a_file_that_grows_during_the_wait_stays(detector, box, out, monkeypatch, caplog):
    def scan_a_page(seconds):
        assert seconds == 40
        with (box / "a.txt").open("a") as file:
            file.write(" and a second page")

    monkeypatch.setattr(inbox, "sleep", scan_a_page)
    os.utime(box / "a.txt", (0, 0))  # A share's clock may be wrong.
    detector.sort(box, out, move=True, settle=40)
    assert (left(box), list(filed(out).values())) == (["a.txt"], [TEXTS[1]])
    assert "a.txt' is still being written" in caplog.text
    with pytest.raises(NoneofError, match="--settle is -1"):
        detector.sort(box, out, settle=-1)


def test_a_file_that_changes_unseen_after_its_copy_is_not_removed(detector, box, out, monkeypatch):
    usual, changed = inbox.Inbox.release, TEXTS[0].swapcase()

    def rewrite_first(connector, *arguments):
        before = (box / "a.txt").stat()
        (box / "a.txt").write_text(changed)
        os.utime(box / "a.txt", ns=(0, before.st_mtime_ns))
        usual(connector, *arguments)

    (box / "b.txt").unlink()
    monkeypatch.setattr(inbox.Inbox, "release", rewrite_first)
    detector.sort(box, out, move=True)
    assert (box / "a.txt").read_text() == changed


@on_linux
@pytest.mark.parametrize("number", [errno.EAGAIN, errno.EACCES])
def test_a_share_that_grants_no_lease_is_sorted(detector, box, out, monkeypatch, number):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("fcntl.fcntl", refuse)
    monkeypatch.setattr(leases, "_grants", {})
    assert len(detector.sort(box, out, move=True)) == 2
    assert list(box.iterdir()) == []


@on_linux
def test_watching_waits_for_a_file_that_is_open(detector, tmp_path, out, watching):
    (box := tmp_path / "in").mkdir()

    def world():
        with (box / "slow.txt").open("w") as file:
            for part in (TEXTS[0][:9], "", "", TEXTS[0][9:]):
                print(part, end="", file=file, flush=True)
                yield
                assert filed(out) == {}
        yield

    watching(detector, box, out, world(), move=True)
    assert list(filed(out).values()) == [TEXTS[0]]


def test_watching_outlasts_what_befalls_the_inbox(detector, box, out, watching, monkeypatch):
    usual = FiledFolder.stage

    def snatch(*arguments):
        (box / "a.txt").unlink(missing_ok=True)
        return usual(*arguments)

    def world():
        monkeypatch.setattr(FiledFolder, "stage", snatch)
        yield
        box.rename(away := box.with_name("away"))
        yield from range(3)
        signal.raise_signal(getattr(signal, "SIGHUP", signal.SIGURG))
        (away / "c.txt").write_text(TEXTS[2])
        away.rename(box)
        yield

    watching(detector, box, out, world(), move=True)
    assert (sorted(filed(out).values()), left(box)) == (sorted(TEXTS[1:3]), [])


def test_watching_takes_up_a_new_detector(detector, box, out, watching, tmp_path):
    detector.update(rename={LABELS[0]: "before"}, out=(folder := tmp_path / "detector"))

    def world():
        yield
        detector.update(rename={LABELS[0]: "after"}, out=folder)
        (box / "c.txt").write_text(f"{TEXTS[0]} ")
        yield

    watching(Detector.load(folder), box, out, world())
    assert {"before/a.txt", "after/c.txt"} <= set(filed(out))


def test_a_locked_file_and_an_open_log_hold_nothing_up(detector, box, out, monkeypatch, caplog):
    unlink, append = Path.unlink, log.append

    def refusing(usual, name):
        def act(path, *more, **options):
            if path.name == name and ".noneof" not in path.parts:
                raise PermissionError(errno.EACCES, "used by another process", str(path))
            return usual(path, *more, **options)

        return act

    with monkeypatch.context() as windows:
        windows.setattr(Path, "unlink", refusing(unlink, "a.txt"))
        windows.setattr(log, "append", refusing(append, "log.csv"))
        detector.sort(box, out, move=True)
    assert (left(box), len(filed(out)), logged(out)) == (["a.txt"], 2, [])
    assert "a.txt is locked" in caplog.text
    assert detector.sort(box, out, move=True) == []
    assert (left(box), len(logged(out))) == ([], 2)


def test_bins_and_linked_folders_are_not_emptied(detector, box, out, tmp_path):
    bins = [box / name for name in ("#recycle", "@Recycle", "$RECYCLE.BIN", "#snapshot")]
    for folder in (*bins, elsewhere := tmp_path / "archive"):
        folder.mkdir()
        (folder / "kept.txt").write_text(TEXTS[2])
    (box / "link").symlink_to(elsewhere)
    assert len(detector.sort(box, out, move=True)) == 3
    assert all((folder / "kept.txt").exists() for folder in (*bins, elsewhere))


def test_a_project_that_is_renamed_files_nothing_again(detector, box, tmp_path):
    shutil.copytree(box, (project := tmp_path / "2026") / "in")
    detector.sort(project / "in", project / "out")
    project = project.rename(tmp_path / "2027")
    assert detector.sort(project / "in", project / "out") == []


def test_what_waits_for_review_is_sorted_again(detector, box, out):
    sevens = [f"{'7 ' * count}" for count in range(55, 65)]
    (box / "odd.txt").write_text(sevens[5])
    detector.sort(box, out)
    assert detector.sort(out / "_review", out) == []
    better = detector.update(sevens, ["numbers"] * 10)
    assert [row["filed_as"] for row in better.sort(out / "_review", out)] == ["numbers/odd.txt"]
    assert list((out / "_review").iterdir()) == []
    with pytest.raises(NoneofError, match="Nobody has moved a file"):
        better.update(out)


def test_a_part_of_a_pdf_keeps_its_lock_its_fields_and_its_files():
    canvas = Canvas(plain := io.BytesIO())
    for name in ("first", "second"):
        canvas.acroForm.textfield(name=name, value=f"the {name} value")
        canvas.showPage()
    canvas.save()
    with pikepdf.open(plain) as pdf:
        pdf.attachments["invoice.xml"] = b"<total>7</total>"
        pdf.save(locked := io.BytesIO(), encryption=pikepdf.Encryption(user="open", owner="own"))
    part = io.BytesIO(part_of(locked.getvalue(), range(1, 2), "open"))
    with pytest.raises(pikepdf.PasswordError):
        pikepdf.open(part)
    with pikepdf.open(part, password="open") as pdf:
        assert [str(field.V) for field in pdf.Root.AcroForm.Fields] == ["the second value"]
        assert pdf.attachments["invoice.xml"].get_file().read_bytes() == b"<total>7</total>"
        assert len(pdf.pages) == 1
        assert not any("first value" in repr(each) for each in pdf.objects)
