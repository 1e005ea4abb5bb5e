"""The classifier against plain references, and what its confidence and the risk mean."""

import random
from collections import Counter

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge

from benchmarks.tickets import calibration_error
from noneof import Detector
from noneof.detector.encoding.preprocess.words import KIND_SHIFT, hashed_words
from noneof.detector.fitting import ridges
from noneof.detector.model.classifier import SHARPNESS, smoothed
from noneof.detector.pooling.features import Features, ViewFeatures
from noneof.support.arrays import unit_length
from noneof.support.records import Reading
from tests.detector.calibration.test_error_cap import traffic
from tests.samples import blobs
from tests.tiny import LABELS, TEXTS

CLASSES = np.unique(LABELS, return_inverse=True)[1]


def features(vectors=None, words=None):
    count = len(words if vectors is None else vectors)
    return Features([Reading()] * count, (ViewFeatures(vectors),), None, words)


def test_a_vector_ridge_and_its_left_out_outputs_equal_scikit_learns():
    vectors, classes, fresh, _ = blobs(rows=20)
    groups, origin = np.arange(80) // 2, unit_length(vectors).mean(axis=0)
    targets = ridges.Targets.of(classes, 4, groups, 0)
    ridge, left_out = ridges.fit_vectors(vectors, np.array([0, 0, 16]), targets)

    def reference(rows, asked):
        # Between unit vectors, exp(s (cos - 1)) is the Gaussian kernel with gamma = s / 2.
        known, asked = (unit_length(unit_length(each) - origin) for each in (vectors[rows], asked))
        model = KernelRidge(alpha=0.1, kernel="rbf", gamma=SHARPNESS / 2)
        return model.fit(known, np.eye(4)[classes[rows]]).predict(asked)

    np.testing.assert_allclose(
        ridge.outputs(features(fresh)), reference(groups >= 0, fresh), atol=1e-3
    )
    np.testing.assert_allclose(left_out[6:8], reference(groups != 3, vectors[6:8]), atol=1e-3)


@pytest.mark.parametrize(("exact_rows", "tolerance"), [(4000, 1e-4), (50, 0.05)])
def test_a_word_ridge_equals_a_plain_ridge_on_tf_idf(monkeypatch, exact_rows, tolerance):
    monkeypatch.setattr(ridges, "EXACT_ROWS", exact_rows)
    words, asked = hashed_words(TEXTS), hashed_words(["my parcel is zzzz late", "refund refund"])
    texts = Counter(each for row in words for each in set(row.tolist()))

    def tf_idf(row):
        values = {
            each: (1 + np.log(count)) * (1 + np.log((1 + len(words)) / (1 + (texts[each] or 1))))
            for each, count in Counter(row.tolist()).items()
        }
        squares = Counter()
        for each, value in values.items():
            squares[each >> KIND_SHIFT] += value**2
        return [values.get(each, 0) / np.sqrt(2 * squares[each >> KIND_SHIFT]) for each in texts]

    reference = Ridge(0.15, fit_intercept=False).fit(list(map(tf_idf, words)), np.eye(5)[CLASSES])
    ridge, _ = ridges.fit_words(words, ridges.Targets.of(CLASSES, 5, np.arange(len(words)), 0))
    expected = reference.predict(list(map(tf_idf, asked)))
    np.testing.assert_allclose(ridge.outputs(features(words=asked)), expected, atol=tolerance)


def test_a_row_moves_towards_its_nearest_rows_of_a_pile():
    rows, pile = (unit_length(each) for each in np.split(blobs(rows=25)[0].astype("float32"), [10]))
    nearest = np.argsort(-rows @ pile.T, axis=1)[:, :3]
    expected = unit_length(rows / 2 + pile[nearest].mean(axis=1))
    np.testing.assert_allclose(smoothed(rows, pile), expected, atol=1e-5)


def test_a_word_that_no_row_has_counts_for_the_class_that_it_goes_with_in_the_pile():
    rows, asked = hashed_words(["parcel", "refund"]), features(words=hashed_words(["van", "sum"]))
    pile = hashed_words([f"{pair} {n}" for pair in ("parcel van", "refund sum") for n in range(99)])
    targets = ridges.Targets.of(np.arange(2), 2, np.arange(2), 0)
    assert not ridges.fit_words(rows, targets)[0].outputs(asked).any()
    outputs = ridges.fit_words(rows, targets, pile)[0].outputs(asked)
    assert (np.diag(outputs) > np.diag(outputs[:, ::-1]) + 0.1).all()


def test_many_rows_get_nearly_the_exact_answers(monkeypatch):
    (vectors, labels), (fresh, truth) = traffic(1500, 0, 4), traffic(2000, 1, 4)
    exact = Detector(scorer="knn").fit(vectors, labels)
    monkeypatch.setattr(ridges, "EXACT_ROWS", 1000)
    monkeypatch.setattr(ridges, "_LANDMARKS", 200)
    rough = Detector(scorer="knn").fit(vectors, labels)
    first, second = ([v.closest for v in each.predict(fresh)] for each in (exact, rough))
    assert np.mean(np.array(first) == second) > 0.98
    assert rough.summary()["accuracy"] == pytest.approx(np.mean(truth == second), abs=0.04)


def coded(count, seed, codes):
    """Only a code tells the class, and the tiny model does not know its letters."""
    rng = random.Random(seed)
    labels = rng.choices(list(codes), k=count)
    return [f"{rng.choice(TEXTS)} {rng.choice(TEXTS)} {codes[label]}" for label in labels], labels


@pytest.mark.parametrize(
    "codes",
    [("посылка не пришла", "верните деньги", "забыл пароль"), ("包裹没到", "退款申请", "密码忘了")],
)
def test_the_words_count_and_update_learns_new_ones(model, tmp_path, codes):
    first, later = dict(zip("ab", codes, strict=False)), dict(zip("abc", codes, strict=True))
    texts, labels = coded(100, 1, later)

    def accuracy(**settings):
        detector = Detector(model=model(), scorer="knn", **settings).fit(*coded(80, 0, first))
        detector.update(*coded(30, 2, later), out=tmp_path / "d")
        verdicts = Detector.load(tmp_path / "d").predict(texts)
        return np.mean(np.array([verdict.closest for verdict in verdicts]) == labels)

    assert accuracy() > 0.9
    assert accuracy(words=False) < 0.8


def test_a_title_can_outweigh_its_body(model):
    def tickets(count, seed):
        rng = random.Random(seed)
        labels = rng.choices(["жук", "юла"], k=count)
        return [
            f"{y}\n\n{' '.join(rng.choices(['жук', 'юла', *TEXTS[:2]], k=9))}" for y in labels
        ], labels

    (texts, labels), detector = tickets(60, 1), Detector(model=model(), scorer="knn")
    assert [v.closest for v in detector.fit(*tickets(80, 0)).predict(texts)] == labels


def noisy(count, seed, classes):
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=count)
    return 3 * np.eye(24)[labels] + rng.standard_normal((count, 24)), labels


def test_confidence_and_risk_are_as_often_right_as_they_say():
    detector = Detector().fit(*noisy(1200, 0, 19))
    for classes, stated in [(19, lambda v: 1 - v.confidence), (20, lambda v: v.risk)]:
        vectors, truth = noisy(8000, classes, classes)
        verdicts = detector.predict(vectors)
        wrong = np.array([verdict.closest for verdict in verdicts]) != truth
        assert wrong.mean() > 0.12
        assert calibration_error(wrong, np.array(list(map(stated, verdicts)))) < 0.03


def test_other_rows_raise_the_risk_of_their_like():
    (vectors, labels), (fresh, truth) = traffic(1500, 0), traffic(4000, 1)
    taught = Detector(unknown_label="other").fit(vectors, labels)
    verdicts = taught.predict(fresh)
    risks, wrong = (
        np.array([v.risk for v in verdicts]),
        np.array([v.closest for v in verdicts]) != truth,
    )
    assert risks[truth == "other"].mean() > 0.7
    assert calibration_error(wrong, risks) < 0.04
