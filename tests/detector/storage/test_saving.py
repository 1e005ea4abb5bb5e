import errno
import json
import shutil
import socket
import subprocess
import sys

import pytest
import safetensors.numpy
from safetensors.numpy import load_file

from noneof import Detector, NoneofError
from noneof.detector.storage import folder as saved_folder
from noneof.support.cache import Cache
from tests.samples import same_verdicts
from tests.tiny import LABELS, TEXTS


@pytest.fixture
def copy(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "mon détecteur")


def test_the_folder_stands_alone(model, tmp_path, monkeypatch):
    own = shutil.copytree(model(), tmp_path / "model")
    detector = Detector(model=own).fit(TEXTS, LABELS)
    shutil.rmtree(own)
    detector.save(tmp_path / "first")
    moved = (tmp_path / "first").rename(tmp_path / "moved")
    monkeypatch.setattr(
        socket.socket, "connect", lambda *_: pytest.fail("loading used the network")
    )
    same_verdicts(Detector.load(moved).predict(TEXTS), detector.predict(TEXTS))
    assert {file.suffix for file in moved.rglob("*.*")} <= {".json", ".safetensors", ".onnx"}
    rows = load_file(moved / "rows.safetensors")
    assert len(rows["classes"]) == len(rows["folds"]) == len(rows["features.0.vectors"]) == 120


@pytest.mark.parametrize("name", ["detector.json", "guard.safetensors", "model/model.safetensors"])
def test_a_file_cut_short_is_named(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:-40])
    with pytest.raises(NoneofError, match=f"{name} is missing, cut short or changed"):
        Detector.load(copy)


@pytest.mark.parametrize(
    ("change", "message"), [({"format": 99}, "Upgrade noneof"), ({"classes": []}, "changed")]
)
def test_a_newer_or_edited_manifest_is_refused(copy, change, message):
    manifest = copy / "detector.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(NoneofError, match=message):
        Detector.load(copy)


KILLED_SAVE = """
import os, pathlib, sys
from noneof.detector.storage import folder
renames, usual = [], pathlib.Path.rename
def rename(path, target):
    if len(renames) == int(sys.argv[2]): os._exit(9)
    renames.append(usual(path, target))
def fill(place):
    (place / "guard.safetensors").write_bytes(b"half")
    return {}
pathlib.Path.rename = rename
folder.write(pathlib.Path(sys.argv[1]), fill)
"""


@pytest.mark.parametrize("renames", [0, 1])
def test_a_save_killed_half_way_leaves_the_older_detector(copy, detector, renames):
    assert subprocess.run([sys.executable, "-c", KILLED_SAVE, copy, str(renames)]).returncode == 9
    same_verdicts(Detector.load(copy).predict(TEXTS), detector.predict(TEXTS))
    detector.save(copy)
    assert saved_folder.read(copy)[0] == copy


def test_a_full_disk_leaves_the_older_detector(copy, detector, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(safetensors.numpy, "save_file", full)
    with pytest.raises(NoneofError, match="No space left"):
        detector.save(copy)
    assert list(copy.parent.iterdir()) == [copy]
    assert Detector.load(copy).classes == detector.classes


def test_other_files_are_never_overwritten(copy, detector, tmp_path):
    Detector.load(copy).save(copy)
    for folder in (copy, copy / "model", tmp_path):
        (folder / "notes.txt").write_text("mine")
        with pytest.raises(NoneofError, match="not a detector's"):
            detector.save(folder)
        assert (folder / "notes.txt").read_text() == "mine"
    with pytest.raises(NoneofError, match="is a file"):
        detector.save(tmp_path / "notes.txt")


def test_the_cache_is_private_and_bounded(tmp_path, monkeypatch):
    monkeypatch.setenv("NONEOF_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("NONEOF_CACHE_GB", "0.005")
    cache = Cache()
    for number in range(100):
        cache.put({str(number): bytes(100_000)})
        cache.get(["0"])
    assert set(cache.get(["0", "1", "99"])) == {"0", "99"}
    assert sum(f.stat().st_size for f in cache.folder.rglob("*") if f.is_file()) < 5_500_000
    assert cache.folder.stat().st_mode & 0o077 == 0


def test_a_broken_cache_is_reported_and_fit_goes_on(model, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("NONEOF_CACHE", str(tmp_path))
    (tmp_path / "entries").mkdir()
    (tmp_path / "entries" / "cache.db").write_text("not a database" * 100)
    assert len(Detector(model=model()).fit(TEXTS, LABELS).classes) == 5
    assert caplog.text.count("going on without it") == 1


def test_a_detector_with_a_truncated_manifest_can_be_refitted_in_place(detector, tmp_path):
    detector.save(folder := tmp_path / "d")
    (folder / "detector.json").write_text("{")
    detector.save(folder)
    assert Detector.load(folder).classes == detector.classes


def test_the_next_save_clears_what_a_killed_one_left(saved, detector, tmp_path):
    script = (
        "import os, sys; from noneof import Detector; os.fsync = lambda _: os._exit(9);"
        "Detector.load(sys.argv[1]).save('d')"
    )
    subprocess.run([sys.executable, "-c", script, saved], cwd=tmp_path)
    assert len(list(tmp_path.glob(".d.saving-*"))) == 1
    detector.save(tmp_path / "d")
    assert [path.name for path in tmp_path.iterdir()] == ["d"]


def test_an_output_under_a_file_is_refused_by_name(noneof, saved, tmp_path):
    (tmp_path / "file").touch()
    run = noneof("predict", saved, "--text", "hi", "--out", tmp_path / "file" / "o.csv")
    assert "file is a file, not a folder" in run.err
