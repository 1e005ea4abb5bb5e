"""What happens to real processes: full disks, Ctrl-C, closed pipes, shared caches, strange folders."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from noneof import Detector, NoneofError, to_frame
from noneof.support.cache import Cache, digest, file_digest
from tests.samples import same_verdicts
from tests.tiny import LABELS, TEXTS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and devices")
NONEOF = sys.executable, "-m", "noneof"
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


@pytest.fixture
def many(tmp_path):
    (path := tmp_path / "boîte aux lettres.txt").write_text(
        "".join(f"parcel {n}\n" for n in range(200_000))
    )
    return path


def test_a_full_disk_keeps_the_older_output(saved, many, tmp_path):
    (out := tmp_path / "out.csv").write_text("older")
    limited = "bash", "-c", 'ulimit -f 20; exec "$@"', "-"
    run = subprocess.run([*limited, *NONEOF, "predict", saved, many, "--out", out], **PIPES)
    assert (run.returncode, out.read_text(), run.stderr.count("\n")) == (2, "older", 1)
    assert "out.csv" in run.stderr
    assert "Free some space" in run.stderr
    with open("/dev/full", "w") as full:
        run = subprocess.run(
            [*NONEOF, "predict", saved, "--text", "hi"], **PIPES | {"stdout": full}
        )
    assert (run.returncode, run.stderr.count("\n")) == (2, 1)


def test_ctrl_c_stops_quietly_and_keeps_the_rows_so_far(saved, many, tmp_path):
    journal = tmp_path / ".out.csv.journal"
    with subprocess.Popen(
        [*NONEOF, "--quiet", "predict", saved, many, "--out", tmp_path / "out.csv"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **PIPES,
    ) as process:
        while process.poll() is None and not (journal.exists() and journal.stat().st_size):
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1].strip(), process.returncode) == ("", 130)
    assert (journal.exists(), (tmp_path / "out.csv").exists()) == (True, False)


def test_a_closed_pipe_ends_the_run_quietly(saved, many):
    with subprocess.Popen([*NONEOF, "--quiet", "predict", saved, many], **PIPES) as process:
        assert process.stdout.readline().startswith("id")
        process.stdout.close()
        assert process.stderr.read() == ""


def test_a_cache_that_cannot_be_written_is_done_without(model, monkeypatch, caplog):
    monkeypatch.setenv("NONEOF_CACHE", "/proc/noneof")
    assert Detector(model=model(), finetune=True, training={"epochs": 1}).fit(TEXTS, LABELS).classes
    assert caplog.text.count("going on without it") == 1


SHARING = """
from noneof.support.cache import Cache
cache = Cache()
for n in range(300):
    cache.put({str(n): str(n).encode() * 3000})
    assert all(v == k.encode() * 3000 for k, v in cache.get([str(n // 2), str(n)]).items())
assert cache.enabled
"""


def test_processes_share_a_cache_that_is_always_full(tmp_path, monkeypatch):
    monkeypatch.setenv("NONEOF_CACHE", str(tmp_path / "caché partagé"))
    monkeypatch.setenv("NONEOF_CACHE_GB", "0.0002")
    processes = [subprocess.Popen([sys.executable, "-c", SHARING]) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert Cache().get(["299"]) == {"299": b"299" * 3000}


def test_with_no_network_fit_says_what_to_do_and_a_saved_detector_predicts(saved, tmp_path):
    (tmp_path / "data.txt").write_text("\n".join(TEXTS))
    offline = os.environ | {
        "HF_HUB_OFFLINE": "1",
        "HF_HOME": str(tmp_path),
        "HF_HUB_CACHE": str(tmp_path),
    }
    fit, predict = (
        subprocess.run([*NONEOF, *arguments], env=offline, cwd=tmp_path, **PIPES)
        for arguments in (["fit", "data.txt", "--out", "d"], ["predict", saved, "data.txt"])
    )
    assert (fit.returncode, predict.returncode) == (2, 0)
    assert "hf download sentence-transformers/all-MiniLM-L6-v2" in fit.stderr


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(NoneofError, match=r'pip install "noneof\[frames\]"'):
        to_frame([])


def resigned(folder, change):
    """As someone would who edits a detector on purpose."""
    manifest = json.loads((folder / "detector.json").read_text())
    del manifest["checksum"]
    change(manifest)
    (folder / "detector.json").write_text(json.dumps(manifest | {"checksum": digest(manifest)}))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m["files"].update({"../secret": ""}), "points outside"),
        (lambda m: m["files"].update({"/etc/hostname": ""}), "points outside"),
        (
            lambda m: m["files"].update({"model/model.safetensors.index.json": ""}),
            "files elsewhere",
        ),
        (lambda m: m["routes"][0].update(encoder="../other"), "outside itself"),
        (lambda m: m["config"].update(from_the_future=1), "Upgrade noneof"),
        (lambda m: m.pop("routes"), "Upgrade noneof"),
    ],
)
def test_a_folder_that_points_outside_or_is_newer_is_refused(saved, tmp_path, change, message):
    resigned(folder := shutil.copytree(saved, tmp_path / "d"), change)
    with pytest.raises(NoneofError, match=message):
        Detector.load(folder)


def test_links_are_followed_only_to_the_hub_caches_blobs(saved, detector, tmp_path):
    folder = shutil.copytree(saved, tmp_path / "snapshots" / "abc")
    (tmp_path / "blobs").mkdir()
    file = folder / "guard.safetensors"
    file.symlink_to(blob := file.rename(tmp_path / "blobs" / file_digest(file)))
    same_verdicts(Detector.load(folder).predict(TEXTS), detector.predict(TEXTS))
    file.unlink()
    file.symlink_to(blob.rename(tmp_path / "elsewhere"))
    with pytest.raises(NoneofError, match="points outside"):
        Detector.load(folder)
