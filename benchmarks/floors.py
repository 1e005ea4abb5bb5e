"""The quality below which the defaults must not fall. These runs are too long for `make test`.

make floors
"""

import random
from dataclasses import replace

import numpy as np
import pytest

from benchmarks import suites, tickets
from benchmarks.cached import judged
from benchmarks.false_alarms import trials
from benchmarks.learning import measured, taught
from noneof import Detector
from tests.inputs.test_inbox import EXPECTED, check_reported
from tests.samples import same_verdicts


def test_clinc():
    (task,) = suites.clinc()
    detector = Detector().fit(task.train)
    result = detector.evaluate(task.known, unknown=task.unknown)
    assert result["auroc"] >= 0.975
    assert result["unknown_accepted_at_95"] <= 0.12
    assert result["accuracy"] >= 0.945
    assert [v.status for v in detector.predict(["qzxv kkpw", "???"])] == ["unknown"] * 2


@pytest.mark.parametrize(
    ("suite", "accuracy", "share"),
    [("bugs", 0.73, 0.49), ("complaints", 0.8, 0.69), ("gnad", 0.79, 0.7)],
)
def test_real_tickets(suite, accuracy, share):
    train, test = tickets.parted(suite, validation=False)
    found = judged(detector := Detector().fit(train), test)
    wrong = tickets.mistakes(detector, found)
    assert 1 - wrong.mean() >= accuracy
    assert tickets.filed(wrong, found.risks, 0.1) >= share


def test_the_multilingual_detector_is_rounded_small_and_stands_alone(tmp_path):
    rows = suites.rows("xsid/de")
    fitted = Detector().fit(rows[:300], out=tmp_path / "d")
    assert 'precision = "int8"' in fitted.to_toml()
    assert sum(file.stat().st_size for file in tmp_path.rglob("*")) < 200e6
    Detector.load(tmp_path / "d").update(rows[300:330], out=tmp_path / "e")
    assert Detector.load(tmp_path / "e").evaluate(rows[330:])["accuracy"] > 0.9
    same_verdicts(Detector.load(tmp_path / "d").predict(rows[330:]), fitted.predict(rows[330:]))


def test_five_rows_a_class_keep_the_promise_and_catch_unknowns():
    (outcomes,) = trials(6, [5]).values()
    alarms, caught = outcomes.mean(axis=0)
    assert 0.025 <= alarms <= 0.06
    assert caught >= 0.7


@pytest.fixture(scope="module")
def bank():
    """A detector of 12 intents about cards and transfers, fresh rows of them, and of 3 more."""
    rows = [
        row
        for row in suites.rows("banking77/train")
        if "card" in row.label or "transfer" in row.label
    ]
    labels = random.Random(0).sample(sorted({row.label for row in rows}), 15)
    rows = random.Random(0).sample(rows, len(rows))
    known, unknown = ([r for r in rows if r.label in part] for part in (labels[3:], labels[:3]))
    return Detector().fit(known[:500]), known[:500], known[500:], unknown


def test_other_rows_teach_and_their_reported_catch_is_honest(bank, tmp_path):
    detector, train, known, unknown = bank
    other = [replace(row, label="other") for row in unknown[:50]]
    before = measured(detector, known, unknown[50:])
    Detector(unknown_label="other").fit(train + other, out=tmp_path / "d")
    fitted = Detector.load(tmp_path / "d")
    for better in (fitted, taught(detector, other), fitted.update(known[-30:])):
        auroc, caught, false_alarms, _ = measured(better, known[:-30], unknown[50:])
        assert better.classes == detector.classes
        assert 100 - auroc < 0.6 * (100 - before[0])
        assert false_alarms < 7.5
        reported = better.summary()["marked_unknown"]["unknowns_caught"]
        assert 100 * reported == pytest.approx(caught, abs=12)
    ignoring = Detector(unknown_label="other", learn_from_unknown=False).fit(train + other)
    same_verdicts(ignoring.predict(unknown[:60]), detector.predict(unknown[:60]))


def test_adapting_finds_recurring_unknowns_and_replaces_itself(bank, tmp_path, caplog):
    detector, _, known, unknown = bank
    traffic, fresh = known[:540] + unknown[:90], (known[540:], unknown[180:])
    adapted = detector.adapt(traffic, out=tmp_path / "d")
    before, after = measured(detector, *fresh), measured(adapted, *fresh)
    assert 100 - after[0] < 0.75 * (100 - before[0])
    assert max(after[2], 100 * judged(adapted, known[:540]).flagged.mean()) < 8
    found = adapted.summary()["adapted"]
    assert found["flagged_before"] < found["flagged_after"]
    assert found["flagged_after"] == pytest.approx(
        judged(adapted, traffic).flagged.mean(), abs=0.01
    )
    loaded, later = Detector.load(tmp_path / "d"), known[:540] + unknown[90:180]
    same_verdicts(loaded.predict(unknown[:20]), adapted.predict(unknown[:20]))
    same_verdicts(*(each.adapt(later).predict(unknown[:20]) for each in (loaded, detector)))
    assert detector.adapt(known).summary() == detector.summary()
    assert "nothing has changed" in caplog.text
    # Labels overrule it.
    accepted = adapted.update([replace(row, label="new") for row in unknown[:90]])
    assert judged(accepted, unknown[:90]).flagged.mean() < 0.05


def test_a_flagged_input_and_its_near_copies_are_accepted_once_it_has_a_class(bank):
    detector, _, known, _ = bank
    flagged = [
        row for row, verdict in zip(known, judged(detector, known).flagged, strict=True) if verdict
    ]
    corrected = detector.update(flagged)
    copies = [form.format(row.text) for row in flagged for form in ("{}", "Hello, {} Thanks!")]
    labels = [verdict.label for verdict in corrected.predict(copies)]
    assert np.mean(np.array(labels) == np.repeat([row.label for row in flagged], 2)) > 0.95
    assert corrected.summary()["calibration_rows"] == detector.summary()["calibration_rows"]


@pytest.mark.parametrize("record", EXPECTED, ids=lambda record: record["file"])
def test_a_reported_file_read_in_full_detail_gives_what_its_index_asks(record):
    check_reported(record, ocr_letters=0)
