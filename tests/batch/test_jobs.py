import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from noneof import Verdict
from noneof.detector.model.judge import JudgedBatch
from tests.samples import same_verdicts, thorough
from tests.tiny import TEXTS

MANY = [
    f"{first} {second}" if n % 500 else ""
    for n, (first, second) in enumerate((a, b) for a in TEXTS for b in TEXTS[:40])
]


@pytest.fixture
def many(tmp_path):
    (tmp_path / "many.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in MANY))
    return tmp_path / "many.jsonl"


def check(path, detector, texts=MANY):
    verdicts = [Verdict(**json.loads(line)) for line in path.read_text().splitlines()]
    assert [verdict.id for verdict in verdicts] == [str(n + 1) for n in range(len(texts))]
    same_verdicts(verdicts, detector.predict(texts))


KILLED = """
import itertools, os, signal
from noneof.cli import main
from noneof.detector.model.judge import JudgedBatch
usual, count = JudgedBatch.verdicts, itertools.count()
def verdicts(*arguments):
    for verdict in usual(*arguments):
        if next(count) == 2500: os.kill(os.getpid(), signal.SIGKILL)
        yield verdict
JudgedBatch.verdicts = verdicts
main()
"""


@pytest.mark.parametrize("changed", [thorough(None), 700])
def test_a_killed_run_resumes_with_no_row_lost_or_repeated(
    noneof, saved, detector, many, monkeypatch, changed
):
    out, texts = many.with_name("out") / "v.jsonl", list(MANY)
    assert (
        subprocess.run(
            [sys.executable, "-c", KILLED, "predict", saved, many, "--out", out]
        ).returncode
        == -9
    )
    assert not out.exists()
    with out.with_name(".v.jsonl.journal").open("ab") as journal:
        journal.truncate(journal.tell() - 9)
    if changed:
        texts[changed] = "something else"
        many.write_text("\n".join(json.dumps({"text": text}) for text in texts))
    judged, usual = [], JudgedBatch.verdicts
    monkeypatch.setattr(
        JudgedBatch,
        "verdicts",
        lambda batch, top: judged.extend(batch.examples) or usual(batch, top),
    )
    assert "Resuming after" in noneof("predict", saved, many, "--out", out).err
    assert len(judged) == len(MANY) - changed if changed else 2300 < len(judged) < 2400
    check(out, detector, texts)
    assert list(out.parent.iterdir()) == [out]


def test_inputs_are_read_only_as_they_are_needed(detector):
    taken = []
    next(detector.stream(taken.append(text) or text for text in MANY))
    assert len(taken) <= 1024


def can_isolate():
    return shutil.which("ip") and subprocess.run(["unshare", "--net", "true"]).returncode == 0


@pytest.mark.skipif(
    sys.platform != "linux" or not can_isolate(), reason="needs a network namespace"
)
@pytest.mark.parametrize(
    ("where", "facts"),
    [("local", {"listening": ["127.0.0.1"]}), ("cluster", {"nodes": 2, "killed": True})],
)
@pytest.mark.thorough
def test_ray_equals_the_local_run(where, facts, saved, detector, many, tmp_path):
    script = Path(__file__).with_name("ray_cluster.py")
    # The process namespace ends every Ray process with the script.
    isolated = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    run = subprocess.run(
        [*isolated, sys.executable, script, where, saved, many, tmp_path / "out.parquet"],
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert run.returncode == 0, run.stderr[-3000:]
    assert json.loads(run.stdout.splitlines()[-1]) == facts
    table = pd.read_parquet(tmp_path / "out.parquet").astype(object)
    rows = table.where(table.notna(), None).to_dict("records")
    same_verdicts([Verdict(**row) for row in rows], detector.predict(MANY))
