"""The cap on errors holds as often as promised, and files most of what can be filed."""

import numpy as np
import pytest

from noneof import Detector, NoneofError
from noneof.detector.calibration.error_cap import largest_safe_risk, rows_needed


@pytest.mark.parametrize("floor", [0.0, 0.052])
def test_the_cap_fails_no_more_often_than_its_level(floor):
    """An input is wrong with probability floor + 0.2 risk, so up to t the share is floor + 0.1 t."""
    rng, limits = np.random.default_rng(0), []
    for _ in range(600):
        risk = rng.random(1000)
        limits.append(largest_safe_risk(risk, rng.random(1000) < floor + 0.2 * risk, 0.05, 0.1))
    limits = np.array(limits)
    assert np.mean((limits >= 0) & (floor + 0.1 * limits > 0.05)) <= 0.1
    assert floor or np.median(limits) > 0.25


def test_the_fewest_rows_are_those_that_a_clean_run_needs():
    assert 0.99 ** rows_needed(0.01, 0.1) <= 0.1 < 0.99 ** (rows_needed(0.01, 0.1) - 1)


def traffic(count, seed, classes=5):
    """Overlapping classes, of which the fifth is unknown."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=count)
    vectors = 3.3 * np.eye(12)[labels] + rng.standard_normal((count, 12)) + 1
    return vectors, np.array(["a", "b", "c", "d", "other"])[labels]


def errors(detector, vectors, labels, only=None):
    pairs = zip(detector.predict(vectors), labels, strict=True)
    return [v.label != label for v, label in pairs if not v.review and only in (None, v.label)]


def test_a_cap_through_saving_and_learning(tmp_path, noneof):
    plain, fresh = Detector().fit(*traffic(400, 0, 4)), traffic(6000, 2)
    assert np.mean(errors(plain, *fresh)) > 0.07
    plain.calibrate(*traffic(3000, 1), max_error=0.05, unknown_label="other", out=tmp_path / "d")
    capped = Detector.load(tmp_path / "d")
    assert [v.status for v in capped.predict(fresh[0])] == [
        v.status for v in plain.predict(fresh[0])
    ]
    taught = capped.update(*traffic(300, 3), unknown_label="other")
    for detector in (capped, taught):
        wrong = errors(detector, *fresh)
        assert 0.02 < np.mean(wrong) <= 0.05
        assert len(wrong) / 6000 == pytest.approx(
            detector.summary()["max_error"]["filed"], abs=0.03
        )
    assert taught.summary()["max_error"]["filed"] > capped.summary()["max_error"]["filed"]
    costly = taught.calibrate(*traffic(6000, 4), max_error={None: 0.1, "a": 0.01})
    assert np.mean(errors(costly, *fresh, "a")) <= 0.01 < np.mean(errors(costly, *fresh, "b"))
    with pytest.raises(NoneofError, match="at least 2,302 rows"):
        plain.calibrate(*traffic(300, 5), max_error=0.001)


def test_fit_tells_the_accuracy_to_expect_and_lists_wrong_labels(tmp_path):
    vectors, labels = traffic(600, 0, 4)
    detector, (fresh, truth) = Detector().fit(vectors, labels), traffic(3000, 1, 4)
    right = np.mean(
        [v.closest == label for v, label in zip(detector.predict(fresh), truth, strict=True)]
    )
    assert detector.summary()["accuracy"] == pytest.approx(right, abs=0.025)
    labels[:20] = np.where(labels[:20] == "a", "b", "a")
    Detector().fit(vectors, labels, doubts=tmp_path / "doubts.csv")
    first = [
        int(line.split(",")[0])
        for line in (tmp_path / "doubts.csv").read_text("utf-8").splitlines()[1:26]
    ]
    assert sum(row <= 20 for row in first) >= 17
