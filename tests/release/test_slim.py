"""The slim build, from a built wheel in a clean environment. This needs the package index."""

import json
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pytest
import requests

from tests.tiny import TEXTS

ROOT = Path(__file__).parents[2]
SAVED = Path(__file__).parent / "saved"


def run(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True)


def install(folder):
    pip = sys.executable, "-m", "pip"
    built = run(*pip, "wheel", "--no-deps", "--wheel-dir", folder, ROOT / "slim")
    assert built.returncode == 0, built.stderr
    venv.create(folder / "env", with_pip=True)
    (wheel,) = folder.glob("*.whl")
    done = run(folder / "env/bin/pip", "install", "--constraint", ROOT / "constraints.txt", wheel)
    assert done.returncode == 0, done.stderr
    return folder / "env/bin/noneof"


@pytest.mark.skipif(sys.platform == "win32", reason="takes the POSIX layout of an environment")
def test_it_is_small_and_predicts_sorts_and_serves(detector, saved, tmp_path):
    slim = install(tmp_path)
    assert sum(file.lstat().st_size for file in (tmp_path / "env").rglob("*")) < 300e6

    expected = detector.predict(TEXTS[:1])[0]
    asked = "--text", TEXTS[0], "--explain", "--format", "jsonl"
    predicted = run(slim, "predict", saved, *asked)
    assert json.loads(predicted.stdout)["score"] == pytest.approx(expected.score, abs=1e-4)

    (inbox := tmp_path / "inbox").mkdir()
    (inbox / "mail.eml").write_text(f"Content-Type: text/html\n\n<p>{TEXTS[0]}</p>")
    assert run(slim, "sort", saved, inbox, "--into", tmp_path / "filed").returncode == 0
    assert (tmp_path / "filed" / expected.closest / "mail.eml").exists()

    command = [slim, "serve", saved, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(line for line in server.stderr if "Serving on" in line).split()[-1]
            answer = requests.post(f"{address}/v1/predict", json={"texts": TEXTS[:1]}).json()
            assert answer["verdicts"][0]["closest"] == expected.closest
            assert "noneof_drift_p_value" in requests.get(f"{address}/metrics").text
        finally:
            server.terminate()

    table, out = tmp_path / "rows.csv", ("--out", tmp_path / "new")
    table.write_text("text,label\nhello,a\n")
    for advice, *arguments in [
        ("full build", "fit", table, *out),
        ("full build", "demo", *out),
        ("full build", "study", table, *out),
        ("full build", "evaluate", saved, "--known", table),
        *(("full build", name, saved, table, *out) for name in ("update", "adapt", "calibrate")),
        *(("full build", name, saved, table, *out) for name in ("monitor", "review")),
        ("noneof-slim[parquet]", "predict", saved, table, "--out", tmp_path / "out.parquet"),
        ("noneof-slim[documents]", "predict", SAVED / "format-1/documents", inbox),
    ]:
        refused = run(slim, *arguments)
        assert (refused.returncode, advice in refused.stderr) == (2, True), refused.stderr
    assert "full build" in run(slim.with_name("python"), "-c", "import noneof.sklearn").stderr


def test_it_asks_for_nothing_that_the_full_build_does_not():
    def requirements(folder):
        project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        return set(project["dependencies"]).union(*project["optional-dependencies"].values())

    assert requirements(ROOT / "slim") <= requirements(ROOT)
