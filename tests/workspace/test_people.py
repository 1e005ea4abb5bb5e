"""The cap with people as they are: blind questions, second looks, outcomes, copies and a history."""

import random
from collections import Counter
from unittest.mock import patch

import numpy as np
import pandas
import pytest

from benchmarks.people import PEOPLE
from benchmarks.suites import DATA
from noneof import NoneofError, Workspace
from noneof.detector.fitting import weighing
from noneof.inputs.dates import oldest_first, with_dates_only
from noneof.inputs.example import Example
from tests.samples import needs_data, thorough
from tests.workspace.streams import NAMES, day, draw, on_texts, on_vectors, vector_detector


def hard(count, seed):
    """Inputs of which the detector gets about a fifth wrong."""
    vectors, labels = draw(count, seed)
    return 0.45 * vectors + 0.8 * np.random.default_rng(seed + 1).standard_normal(
        vectors.shape
    ), labels


def run(who, folder, days=8):
    """The workspace, and for each filed item whether it is wrong."""
    workspace = Workspace.create(
        folder, data=frame(*hard(600, 100)), vector_column="v", max_error=0.1
    )
    person, wrong = PEOPLE[who](workspace, 0), []
    for seed in range(days):
        vectors, labels = hard(250, 2 * seed)
        person.work(items := workspace.add(vectors), labels)
        wrong += [item.label != person.truth[item.id] for item in items if item.label]
    return workspace, np.array(wrong)


def frame(vectors, labels, **more):
    return pandas.DataFrame({"v": list(vectors), "label": labels, **more})


def said(workspace):
    return " ".join(workspace.status()["warnings"])


def test_audits_and_a_share_of_the_rest_are_blind_and_look_alike(tmp_path):
    workspace = on_vectors(tmp_path / "w", max_error=0.02)
    items = [item for item in workspace.add(hard(1200, 1)[0]) if item.pending]
    marked, known = (
        [i for i in items if i.suggested],
        [i for i in items if i.verdict.status == "known"],
    )
    assert {item.outcome for item in marked} == {"review"}
    assert all(item.suggested == item.choices[0] == item.verdict.closest for item in marked)
    assert {item.choices for item in items if not item.suggested} == {tuple(sorted(NAMES[:4]))}
    assert len(marked) / sum(item.outcome == "review" for item in known) == pytest.approx(
        0.75, abs=0.15
    )


def test_a_blind_answer_that_differs_goes_to_a_colleague_until_two_agree(tmp_path):
    workspace = on_vectors(tmp_path / "w")
    slip, error, *others = (
        i for i in day(workspace, 1, answering=False)[0] if i.outcome == "audit"
    )
    workspace.answer({item.id: item.label for item in others}, by="lee")
    workspace.answer({slip.id: "memo", error.id: "memo"}, by="kim")
    assert {slip.id, error.id}.isdisjoint(item.id for item in workspace.pending(500, by="kim"))
    again = workspace.pending(2, by="lee")
    assert [(i.id, i.label, i.suggested) for i in again] == [
        (i.id, "memo", None) for i in (slip, error)
    ]
    assert ("memo" in again[0].choices, workspace.status()["misfiled"]["low"]) == (True, 0)
    workspace.answer({slip.id: slip.label, error.id: "memo"}, by="lee")
    status = workspace.status()
    assert [workspace.item(item.id).pending for item in (slip, error)] == [False, False]
    assert (status["misfiled"]["low"] > 0, status["audits"]) == (True, len(others) + 2)


@pytest.mark.parametrize(
    "who", [thorough("careful"), "trusting", thorough("half-trusting"), "slipping"]
)
def test_the_cap_holds_and_the_interval_is_true_whoever_answers(who, tmp_path):
    workspace, wrong = run(who, tmp_path / "w")
    misfiled = workspace.status()["misfiled"]
    assert (len(wrong) > 800, wrong.mean() < 0.12) == (True, True)
    assert misfiled["low"] <= wrong.mean() <= misfiled["high"]
    assert ("takes the marked class" in said(workspace)) == ("trusting" in who)


def test_a_trusting_clerk_teaches_the_detector_none_of_its_own_guesses(tmp_path):
    rows = []
    for who in ("careful", "trusting"):
        workspace, _ = run(who, tmp_path / who, days=5)
        workspace.learn()
        rows.append(workspace.detector.summary()["rows"] - 600)
    assert rows[1] < 0.6 * rows[0]


def test_outcomes_make_the_estimate_exact_and_audits_needless(tmp_path):
    workspace, wrong = run("outcomes", tmp_path / "w", days=3)
    assert list(workspace.status()["misfiled"].values()) == pytest.approx([wrong.mean()] * 3)
    assert workspace.status()["pending"] == 0
    assert "audit" not in [item.outcome for item in workspace.add(hard(300, 50)[0])]


def test_a_helpdesk_that_posts_only_moves_is_told_so_and_nothing_untrue(tmp_path):
    workspace, wrong = run("moves", tmp_path / "w")
    status = workspace.status()
    assert (status["cap"], status["misfiled"]["estimate"]) == ("unchecked", None)
    assert status["misfiled"]["low"] <= wrong.mean() <= status["misfiled"]["high"]
    assert "Post where every item ended up" in said(workspace)


def test_kept_is_said_only_when_the_interval_shows_it(tmp_path):
    workspace, words = on_vectors(tmp_path / "w", max_error=0.1), []
    for seed, count in enumerate((20, 200, 2000), start=1):
        day(workspace, seed, count)
        status = workspace.status()
        words.append((status["cap"], status["misfiled"]["high"] <= 0.1))
    assert words == [("unchecked", False), ("on course", False), ("kept", True)]


@pytest.mark.parametrize("label", ["memo", None])
def test_one_answer_settles_the_copies_that_wait_and_those_to_come(label, detector, tmp_path):
    workspace = on_texts(tmp_path / "w", detector)
    first, *copies = workspace.add(["7 " * 60] * 30)
    assert ([item.id for item in workspace.pending(99)], copies[0].copy_of) == (
        [first.id],
        first.id,
    )
    workspace.answer({first.id: label})
    (later,) = workspace.add(["7  " * 60])
    assert {(i.label, i.pending) for i in (*workspace.items(31), later)} == {(label, False)}
    workspace.undo([first.id])
    assert {(item.label, item.pending) for item in workspace.items(31)} == {(None, True)}
    assert [item.id for item in workspace.pending(99)] == [first.id]


def test_filed_copies_loosen_no_limit_get_one_check_and_one_correction(tmp_path):
    plain, burst = (on_vectors(tmp_path / name, max_error=0.02) for name in "ab")
    copies = burst.add(np.repeat(draw(1, 3)[0], 500, axis=0))
    assert Counter(item.outcome for item in copies) == {"filed": 499, "audit": 1}
    filed = [sum(bool(item.label) for item in each.add(hard(400, 1)[0])) for each in (plain, burst)]
    assert filed[1] == pytest.approx(filed[0], abs=4)
    burst.answer({copies[300].id: "memo"})
    assert len(burst.items(1000, label="memo")) == 500
    assert burst.status()["corrected"] == 1


@needs_data
def test_a_mail_that_is_delivered_twice_is_one_question(reader, tmp_path):
    workspace = Workspace.create(tmp_path / "w", detector=reader)
    first, second = workspace.add([DATA / "reported-3/70-delivered-twice.mbox"])
    assert (workspace.pending(), second.copy_of) == ([first], first.id)


def test_a_history_lets_filing_start_at_once_and_forecasts_it(noneof, tmp_path):
    vectors, labels = hard(1500, 100)
    frame([str(each.tolist()) for each in vectors], labels).to_csv(tmp_path / "h.csv", index=False)
    made = noneof(
        "init",
        tmp_path / "w",
        "--data",
        tmp_path / "h.csv",
        "--vector-column",
        "v",
        "--max-error",
        0.1,
    )
    workspace, (vectors, labels) = Workspace(tmp_path / "w"), hard(600, 1)
    forecast, items = workspace.status()["forecast"], workspace.add(vectors)
    wrong = [item.label != label for item, label in zip(items, labels, strict=True) if item.label]
    assert len(wrong) / 600 == pytest.approx(forecast["filed"], abs=0.1)
    assert forecast["low"] < forecast["filed"] < forecast["high"]
    assert (np.mean(wrong) < 0.13, "audits per 100" in made.out) == (True, True)


@pytest.mark.parametrize("order", ["by class", thorough("newest first")])
def test_a_history_is_played_through_in_the_order_that_it_came(order, tmp_path):
    """Its latest rows are hard, and the earlier ones easy."""
    (easy, first), (late, last) = draw(1200, 1), hard(300, 2)
    days = pandas.date_range("2020-01-01", periods=1500).strftime("%d.%m.%Y")
    table = frame(np.vstack([easy, late]), first + last, Created=days)
    tables = table, table.sort_values("label") if order == "by class" else table[::-1]
    made = (
        Workspace.create(tmp_path / str(n), data=t, vector_column="v") for n, t in enumerate(tables)
    )
    usual, other = (workspace.status()["forecast"]["filed"] for workspace in made)
    assert (other == pytest.approx(usual, abs=0.1), usual < 0.7) == (True, True)


def test_twenty_rows_a_class_are_enough_even_if_they_are_sorted(tmp_path):
    table = frame(*draw(80, 1)).sort_values("label")
    workspace = Workspace.create(tmp_path / "w", data=table, vector_column="v")
    assert workspace.status()["forecast"]["rows"] == 80
    assert np.mean([bool(item.label) for item in workspace.add(draw(200, 2)[0])]) > 0.6
    with pytest.raises(NoneofError, match="no column 'when'"):
        Workspace.create(tmp_path / "x", data=table, vector_column="v", date_column="when")


def test_the_sample_of_a_detectors_cap_serves_as_a_history(tmp_path):
    workspace = Workspace.create(
        tmp_path / "w", detector=vector_detector().calibrate(*draw(300, 1), max_error=0.05)
    )
    assert workspace.status()["forecast"]["rows"] == 300
    assert np.mean([bool(item.label) for item in workspace.add(draw(200, 2)[0])]) > 0.8


@pytest.mark.parametrize(
    "form", ["%Y-%m-%dT%H:%M:%SZ", "%d.%m.%Y", "%m/%d/%y %I:%M %p", "%d/%m/%Y", "%d/%b/%y"]
)
def test_dates_as_programs_write_them(form):
    days = pandas.date_range("2023-11-20", periods=90).strftime(form)
    rows = [Example(str(n), "a", cells=(("Opened at", day),)) for n, day in enumerate(days)]
    shuffled = with_dates_only(random.Random(0).sample(rows, len(rows)), None)
    assert [row.id for row in oldest_first(shuffled)] == [row.id for row in rows]


def test_a_small_history_is_played_through_with_the_weights_of_its_fit(tmp_path):
    with patch.object(weighing, "weigh_views", wraps=weighing.weigh_views) as weighed:
        workspace = Workspace.create(tmp_path / "w", data=frame(*draw(80, 1)), vector_column="v")
    assert (workspace.status()["forecast"]["rows"], weighed.call_count) == (80, 1)
