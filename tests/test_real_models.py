"""The default models, on the shipped samples and on the public data."""

import json
import random
from dataclasses import replace

import pytest

from benchmarks import suites
from benchmarks.false_alarms import trials
from noneof import Detector
from tests.samples import DATA, needs_data


@pytest.mark.parametrize(
    ("flags", "inbox", "expected"),
    [
        ([], "messages/inbox.csv", ["delivery", "repair", "payment", "account", None, None, None]),
        (["--documents"], "documents/inbox", [None, "invoice", "lab_report", "letter", None, None]),
    ],
)
def test_the_demos_leave_working_files(noneof, tmp_path, flags, inbox, expected):
    shown = noneof("demo", "--out", tmp_path, *flags)
    assert (shown.code, " known " in shown.out, " unknown " in shown.out) == (0, True, True)
    run = noneof(
        "predict", (tmp_path / inbox).parent / "detector", tmp_path / inbox, "--format", "jsonl"
    )
    assert [json.loads(line)["label"] for line in run.out.splitlines()] == expected


@needs_data
def test_clinc_floors():
    (task,) = suites.clinc()
    detector = Detector().fit(task.train)
    result = detector.evaluate(task.known, unknown=task.unknown)
    assert result["auroc"] >= 0.973
    assert result["unknown_accepted_at_95"] <= 0.13
    assert result["accuracy"] >= 0.945
    assert [v.status for v in detector.predict(["qzxv kkpw", "???"])] == ["unknown"] * 2


@needs_data
def test_five_rows_a_class_keep_the_promise_and_catch_unknowns():
    (outcomes,) = trials(10, [(5, None)]).values()
    alarms, caught = outcomes.mean(axis=0)
    assert 0.025 <= alarms <= 0.06
    assert caught >= 0.7


@needs_data
def test_awkward_files_get_the_right_rows():
    train = random.Random(0).sample(suites.rows("pdfs/train"), 24)
    detector = Detector(documents={"max_pages": 1}).fit(replace(row, label=None) for row in train)
    expected = {
        "text layer": "crazyones-pdfa.pdf graph_ocred.pdf habibi.pdf issue-1054-example.pdf",
        "ocr": "aspect.pdf enormous.pdf g4-multi.tiff transparent_background_text.png "
        "truetype_font_nomapping.pdf vector.pdf",
        "none": "16bit.cropped.tif cmyk-image.pdf",
        None: "blank.pdf empty.pdf libreoffice-writer-password.pdf livecycle.pdf multipage.tiff",
    }
    for source, names in expected.items():
        verdicts = detector.predict([DATA / "awkward" / name for name in names.split()])
        assert {(v.text_source, v.status == "unreadable") for v in verdicts} == {
            (source, source is None)
        }
