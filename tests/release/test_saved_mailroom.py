"""The sorted folder and the review table that noneof 2.0 wrote go on working."""

import csv
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from noneof import Detector
from noneof.detector.backend import Backend
from noneof.inputs.example import text_example
from noneof.workspace.reviewing import desk_for
from tests.release.make_detectors import SAVED
from tests.tiny import TEXTS

SONNET = '=Sonnet 18, "a summer\'s day"\nline two'


@pytest.fixture
def old(tmp_path, monkeypatch):
    """The detector that wrote them, beside a copy of its folders."""
    monkeypatch.chdir(shutil.copytree(SAVED / "mailroom-2", tmp_path / "moved"))
    return Detector.load(SAVED / "format-2/text")


def logged():
    with open("filed/log.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_only_what_is_new_is_filed_and_the_log_goes_on(old):
    before = logged()
    Path("inbox/new.txt").write_text(TEXTS[2])
    (row,) = old.sort(Path("inbox"), Path("filed"), settle=0)
    *earlier, last = logged()
    assert (len(before), earlier, last["filed_as"]) == (6, before, row["filed_as"])
    assert Path("filed", row["filed_as"]).read_text() == TEXTS[2]


def test_only_the_files_that_a_person_moved_are_learned(old):
    Path("filed/junk").mkdir()
    Path("filed/_review/odd.txt").rename("filed/junk/odd.txt")
    taught = old.update(Path("filed"))
    assert taught.summary()["rows"] == old.summary()["rows"] + 1
    assert taught.predict([Path("inbox/odd.txt").read_text()])[0].label == "junk"


def test_a_review_resumes_from_the_table_and_its_answers_teach(old):
    texts = [SONNET, "zq zq %%", "skipped for now"]
    inputs = [replace(text_example("4", text), picked=True) for text in texts]
    desk = desk_for(Backend(old), inputs, Path("labels.csv"))
    (card,) = desk.deal("tab", 1, 5, {}, (), None)["cards"]
    assert (card["id"], "poem" in desk.fields()[0]["classes"]) == (inputs[2].fingerprint(), True)
    desk.answer({card["id"]: card["state"]}, "repair", None)
    verdicts = old.update(Path("labels.csv")).predict([SONNET, "zq zq %%", "skipped for now"])
    assert [verdict.label for verdict in verdicts] == ["poem", None, "repair"]
