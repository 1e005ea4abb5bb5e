"""What a detector promises follows from its evidence, whichever commands brought that."""

import itertools

import numpy as np
import pytest

from noneof import Detector
from tests.detector.calibration.test_error_cap import errors, traffic
from tests.samples import same_verdicts


@pytest.fixture(scope="module")
def plain():
    return Detector(unknown_label="other").fit(*traffic(300, 0, 4))


@pytest.mark.thorough
def test_every_order_of_the_same_evidence_gives_the_same_detector(plain):
    (mixed, truth), (sample, answers) = traffic(900, 1), traffic(1500, 2)
    other = mixed[truth == "other"][:40]
    commands = [
        lambda detector: detector.update(other, ["other"] * 40),
        lambda detector: detector.calibrate(np.vstack([mixed[truth != "other"][:400], other])),
        lambda detector: detector.adapt(mixed),
        lambda detector: detector.calibrate(sample, answers, max_error=0.1),
    ]
    detectors = []
    for order in list(itertools.permutations(commands))[::5]:
        detectors.append(plain)
        for command in order:
            detectors[-1] = command(detectors[-1])
    first = detectors[0].summary()
    assert (first["calibration_rows"], first["adapted"]["rows"]) == (400, 460)
    for detector in detectors[1:]:
        assert detector.summary() == first


def test_learning_the_samples_mistakes_does_not_void_the_cap(noneof, tmp_path):
    def hard(count, seed, classes=5):
        vectors, labels = traffic(count, seed, classes)
        return vectors + 1.2 * np.random.default_rng([seed, 1]).standard_normal((count, 12)), labels

    sample, truth = hard(1500, 1)
    capped = Detector(unknown_label="other").fit(*hard(300, 0, 4))
    capped = capped.calibrate(sample, truth, max_error=0.2)
    wrong = np.array([verdict.closest for verdict in capped.predict(sample)]) != truth
    taught = capped.update(sample[wrong], truth[wrong], out=tmp_path / "d")
    assert wrong.mean() > 0.3
    assert np.sum(mistakes := errors(taught, *hard(6000, 2))) <= 0.2 * len(mistakes)
    assert taught.summary()["max_error"]["learned_rows"] == wrong.sum()
    said = noneof("update", tmp_path / "d", "--rename", "a=z", "--out", tmp_path / "d").out
    assert ("not guaranteed" in said, "With probability" in said) == (True, False)

    assert noneof("update", tmp_path / "d", "--remove-cap", "--out", tmp_path / "d").code == 0
    free = Detector.load(tmp_path / "d")
    assert free.summary()["max_error"] is None
    assert all(v.review == (v.status == "unknown") for v in free.predict(sample))


def test_the_figures_follow_the_rate_and_the_evidence(plain):
    strict = plain.calibrate(*traffic(1500, 2), max_error=0.2, false_alarm=0.01).summary()
    fitted = Detector(unknown_label="other", false_alarm=0.01).fit(*traffic(300, 0, 4)).summary()
    assert strict["expected"] == fitted["expected"] != plain.summary()["expected"]

    mixed, _ = traffic(900, 1)
    taught = plain.adapt(mixed).update(*traffic(200, 3))
    flagged = np.mean([verdict.status == "unknown" for verdict in taught.predict(mixed)])
    assert taught.summary()["adapted"]["flagged_after"] == pytest.approx(flagged, abs=0.002)


def test_one_row_a_class_gives_no_figure_of_accuracy():
    vectors = np.random.default_rng(0).standard_normal((25, 8))
    assert Detector().fit(vectors, range(25)).summary()["accuracy"] is None


def test_clean_traffic_drops_what_earlier_traffic_taught(plain, caplog):
    mixed, clean = traffic(900, 1)[0], traffic(900, 2, 4)[0]
    adapted = plain.adapt(mixed)
    again = adapted.adapt(clean)
    assert adapted.summary()["adapted"]
    assert again.summary() == plain.summary()
    assert "what earlier traffic taught is dropped" in caplog.text
    same_verdicts(again.predict(mixed), plain.predict(mixed))


def test_a_detector_that_grows_moves_to_a_split(plain):
    grown = plain.update(*traffic(2200, 1, 4))
    assert (plain.summary()["calibration"], grown.summary()["calibration"]) == ("cv+", "split")
    assert grown.summary()["calibration_rows"] == pytest.approx(500, abs=25)
    verdicts = grown.predict(traffic(4000, 2, 4)[0], guarantee=0.5)
    assert np.mean([v.status == "unknown" for v in verdicts]) == pytest.approx(0.05, abs=0.025)


def test_calibrating_changes_no_score(plain):
    fresh = traffic(300, 1, 4)[0]
    before, after = plain.predict(fresh), plain.calibrate(traffic(300, 2, 4)[0]).predict(fresh)
    assert [verdict.score for verdict in before] == [verdict.score for verdict in after]


def test_other_rows_that_are_not_to_be_learned_from_leave_the_risk_alone():
    rows, labels = traffic(400, 1)
    known, asked = labels != "other", traffic(100, 2)[0]
    marked = Detector(unknown_label="other", learn_from_unknown=False).fit(rows, labels)
    same_verdicts(marked.predict(asked), Detector().fit(rows[known], labels[known]).predict(asked))
