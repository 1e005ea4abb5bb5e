"""What is filed, audited and stopped, through the public interface."""

from collections import Counter

import numpy as np
import pytest

from noneof import NoneofError, Workspace
from tests.workspace.streams import NAMES, day, draw, edit_settings, on_vectors, vector_detector


def warned(workspace, words):
    return any(words in warning for warning in workspace.status()["warnings"])


def test_it_files_within_the_cap_while_a_class_arrives_and_status_tells_the_truth(tmp_path):
    workspace = Workspace.create(tmp_path / "w", detector=vector_detector(), max_error=0.05)
    assert warned(workspace, "Nothing is filed yet")
    items, truth = [], {}
    for number in range(10):
        new, labels = day(workspace, number, names=NAMES[: 4 + (number > 3)])
        items, truth = items + new, truth | labels
        workspace.learn()
    assert {item.outcome for item in items[:200]} == {"review"}
    filed = [item for item in items if item.outcome != "review"]
    wrong, status = np.mean([item.label != truth[item.id] for item in filed]), workspace.status()
    assert len(filed) > 0.7 * 1800
    # How often the interval covers is a matter of many runs, which test_controller.py has.
    assert wrong <= min(status["misfiled"]["high"], 0.05)
    assert status["misfiled"]["estimate"] == pytest.approx(wrong, abs=0.02)
    assert (status["items"], status["filed"], status["pending"]) == (2000, len(filed), 0)
    assert status["audits"] == pytest.approx(0.1 * len(filed), rel=0.25)
    assert "poem" in [item.label for item in items[-200:]]
    by_class = {each["class"]: each["filed"] for each in status["weeks"][-1]["classes"]}
    assert by_class == Counter(item.label for item in filed) or len(status["weeks"]) > 1
    shares = [cap["filed"] for cap in status["other_caps"]]
    assert shares == sorted(shares)
    assert shares[0] < shares[-1]


def test_audits_come_first_and_filing_stops_while_too_many_are_open(tmp_path):
    workspace = on_vectors(tmp_path / "w")
    edit_settings(tmp_path / "w", max_open_audits=30)
    items, truth = day(workspace, 1, 150, answering=False)
    assert (workspace.status()["cap"], items[-1].outcome != "review") == ("unchecked", True)
    later, labels = day(workspace, 2, 600, answering=False)
    assert {item.outcome for item in later[-100:]} == {"review"}
    assert warned(workspace, "filing has stopped")
    assert [item.outcome for item in workspace.pending(31)] == ["audit"] * 30 + ["review"]
    workspace.answer({item.id: (truth | labels)[item.id] for item in workspace.pending(30)[::-1]})
    waiting = workspace.status()["pending"]
    workspace.learn()
    assert workspace.status()["pending"] < waiting - 150


def test_volunteered_corrections_teach_but_are_no_sample(tmp_path):
    workspace = on_vectors(tmp_path / "w")
    items, _ = day(workspace, 1)
    before, filed = workspace.status(), [item for item in items if item.outcome == "filed"]
    workspace.answer({item.id: "memo" for item in filed[:3]})
    now = workspace.status()
    assert (now["misfiled"]["high"], now["corrected"]) == (before["misfiled"]["high"], 3)
    assert now["misfiled"]["low"] >= 3 / now["filed"] > before["misfiled"]["low"]
    workspace.learn()
    assert "memo" in workspace.detector.classes
    workspace.answer({item.id: None for item in filed[3:40]})
    assert workspace.status()["cap"] == "exceeded"


def test_a_renamed_class_is_stopped_soon_and_renaming_it_mends_all(tmp_path):
    workspace, misfiled = on_vectors(tmp_path / "w"), 0
    for seed in range(1, 17):
        items, _ = day(workspace, seed, 50, ["bill", *NAMES[1:4]])
        misfiled += sum(item.label == "invoice" for item in items)
    assert 0 < misfiled < 100
    assert {item.label for item in items} == {None, *NAMES[1:4]}
    assert warned(workspace, '--rename "invoice=bill"')
    workspace.update(rename={"invoice": "bill"})
    assert (workspace.status()["warnings"], workspace.status()["cap"]) == ([], "on course")
    assert "bill" in [item.label for item in day(workspace, 20, 50, ["bill"])[0]]


def test_a_stopped_class_starts_again_once_it_is_right(tmp_path):
    workspace = on_vectors(tmp_path / "w", audit=1)
    day(workspace, 1, 8, ["letter"])
    assert warned(workspace, "'invoice' is not being filed")
    assert not warned(workspace, "--rename")
    assert {item.outcome for item in day(workspace, 2, 12, ["invoice"])[0]} == {"review"}
    assert not warned(workspace, "not being filed")


def test_a_class_with_a_stricter_cap_is_filed_less(tmp_path):
    filed = []
    for name, caps in {"a": 0.1, "b": {None: 0.1, "Invoice": 0.001}}.items():
        items, _ = day(on_vectors(tmp_path / name, max_error=caps), 1)
        filed.append(Counter(item.label for item in items))
    assert filed[1]["invoice"] < 0.5 * filed[0]["invoice"]
    assert filed[1]["letter"] > 0.9 * filed[0]["letter"]
    with pytest.raises(NoneofError, match="no class 'memo' to cap"):
        on_vectors(tmp_path / "c", max_error={"memo": 0.01})


def test_a_class_that_is_new_shows_in_the_status(tmp_path):
    workspace = on_vectors(tmp_path / "w")
    strange = workspace.add(draw(30, 1, ["invoice"])[0] - 5)
    (group,) = workspace.status()["new"]
    assert len(set(group["ids"]) & {item.id for item in strange}) == group["items"] >= 10


def test_a_stopped_class_makes_no_careful_clerk_seem_to_trust_the_mark(tmp_path):
    workspace = on_vectors(tmp_path / "w", max_error=0.02)
    for seed in range(1, 9):
        day(workspace, seed, 200, ["bill", *NAMES[1:4]] if seed > 3 else NAMES[:4])
    assert warned(workspace, "'invoice' is not being filed")
    assert not warned(workspace, "takes the marked class")
