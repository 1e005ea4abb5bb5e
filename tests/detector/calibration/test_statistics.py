"""Metrics, p-values, thresholds, splits and pooling."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

from noneof import NoneofError
from noneof.detector.calibration.conformal import cutoff, p_values, rows_needed
from noneof.detector.config.choices import Choices
from noneof.detector.config.settings import Pooling
from noneof.detector.encoding.encoder import Encoding, LayerVectors
from noneof.detector.evidence.copies import link, present
from noneof.detector.evidence.splits import make_split
from noneof.detector.fitting.threshold import calibrated
from noneof.detector.fitting.weighing import weigh_views
from noneof.detector.pooling.features import Features, LabelledFeatures, ViewFeatures
from noneof.detector.pooling.layers import pool
from noneof.detector.storage.arrays import of_calibrator, under
from noneof.scorers import metrics
from noneof.support.records import Reading
from tests.samples import blobs

tied_scores = st.lists(st.integers(-5, 5), min_size=1, max_size=60).map(np.array)


def config(**settings):
    return Choices(None, settings).config()


@given(tied_scores, tied_scores)
def test_metrics_equal_scikit_learns(known, unknown):
    scores, truth = np.r_[known, unknown], np.r_[[0] * len(known), [1] * len(unknown)]

    def fpr95(positive, values):
        fpr, tpr, _ = roc_curve(positive, values, drop_intermediate=False)
        return fpr[np.argmax(tpr >= 0.95)]

    expected = {
        "auroc": roc_auc_score(truth, scores),
        "aupr_in": average_precision_score(1 - truth, -scores),
        "aupr_out": average_precision_score(truth, scores),
        "unknown_accepted_at_95": fpr95(1 - truth, -scores),
        "known_flagged_at_95": fpr95(truth, scores),
    }
    assert {n: f(known, unknown) for n, f in metrics.SEPARATION.items()} == pytest.approx(expected)


def test_the_bootstrap_interval_has_the_binomial_width():
    low, high = metrics.interval(np.mean, np.arange(400) < 100)
    assert (low, high) == pytest.approx(
        0.25 + np.array([-1.96, 1.96]) * (0.25 * 0.75 / 400) ** 0.5, abs=0.008
    )


@given(tied_scores, tied_scores, tied_scores)
def test_p_values_count_within_each_fold(first, second, new):
    expected = [
        (1 + sum(first >= s) + sum(second >= -s)) / (1 + len(first) + len(second)) for s in new
    ]
    assert p_values([np.sort(first), np.sort(second)], [new, -new]) == pytest.approx(expected)


def test_a_repeat_of_a_held_out_row_ties_with_it_despite_rounding():
    held_out = np.arange(99.0)
    assert p_values([held_out], [94 + np.array([-1e-6, 0, 1e-6])]).tolist() == [0.06] * 3


@pytest.mark.parametrize(("rows", "k"), [(59, 1), (100, 2), (200, 5), (500, 17), (1000, 39)])
def test_the_guaranteed_threshold(rows, k):
    assert cutoff(rows, 0.05, 0.95) == k / (rows + 1)
    true_rates = np.sort(np.random.default_rng(0).random((4000, rows)), axis=1)[:, k - 1]
    assert np.mean(true_rates > 0.05) < 0.06


@pytest.mark.parametrize(
    ("rate", "guarantee", "needed"), [(0.05, None, 19), (0.01, None, 99), (0.05, 0.95, 59)]
)
def test_a_rate_is_refused_one_row_short(rate, guarantee, needed):
    assert rows_needed(rate, guarantee) == needed
    assert cutoff(needed, rate, guarantee) >= 1 / (needed + 1)
    with pytest.raises(NoneofError, match=f"at least {needed} calibration rows"):
        cutoff(needed - 1, rate, guarantee)


def test_groups_join_through_duplicates():
    groups = link(np.array([7, 8, 8, 9, 6]), present(np.array([1, 1, 2, 2, 0])))
    assert len(set(groups[:4])) == 1
    assert groups[4] != groups[0]


@given(st.integers(0, 1000), st.integers(1, 8), st.sampled_from([None, 0.8]))
def test_no_group_sits_on_both_sides(seed, class_count, guarantee):
    rng = np.random.default_rng(seed)
    classes, groups = rng.integers(0, class_count, 300), rng.integers(0, 90, 300)
    split = make_split(classes, groups, config(seed=seed, guarantee=guarantee))
    assert split.method == ("split" if guarantee else "cv+")
    for fold in range(split.fold_count):
        training = split.training(fold)
        assert not set(groups[training]) & set(groups[split.calibration(fold)])
        for part in split.validation(fold):
            assert set(part) < set(training)
            assert not set(groups[part]) & set(groups[np.setdiff1d(training, part)])


def features_of(rows):
    return Features([Reading()] * len(rows), (ViewFeatures(rows),) * len(config().views))


def calibrator_of(vectors, split):
    rows = LabelledFeatures(features_of(vectors), split.classes)
    fusions = [
        each.fitted(rows.take(split.training(n)))
        for n, each in enumerate(weigh_views(rows, split, config())[0])
    ]
    return calibrated(fusions, SimpleNamespace(labelled=rows, split=split, calibrating=None))


@pytest.mark.parametrize(("rows", "method"), [(6, "cv+"), (210, "split")])
def test_the_false_alarm_rate_holds(rows, method):
    alarms, caught = [], []
    for seed in range(40 if method == "cv+" else 12):
        x, y, known, unknown = blobs(classes=10, rows=rows, width=24, seed=seed)
        split = make_split(y, np.arange(len(y)), config(seed=seed, false_alarm=0.1))
        calibrator = calibrator_of(x, split)
        alarms.append(np.mean(calibrator.score(features_of(known))[1] <= 0.1))
        caught.append(np.mean(calibrator.score(features_of(unknown))[1] <= 0.1))
    assert split.method == method
    assert 0.05 < np.mean(alarms) < 0.11
    assert np.mean(caught) > 0.95


@pytest.mark.parametrize("guarantee", [None, 0.9])
def test_calibration_rows_shape_nothing_but_their_own_scores(guarantee):
    x, y, *_ = blobs()
    split = make_split(y, np.arange(len(y)), config(guarantee=guarantee))
    moved = x + 50 * (split.folds == 0)[:, None]
    first, second = (calibrator_of(rows, split) for rows in (x, moved))
    np.testing.assert_equal(*(under("fusion.0", of_calibrator(each)) for each in (first, second)))
    assert second.held_out[0].mean() > first.held_out[0].mean() + 3


@pytest.mark.parametrize(
    ("pooling", "expected"),
    [
        ("cls", lambda cls, mean: cls[:, 3]),
        ("mean", lambda cls, mean: mean[:, 3]),
        ("avg-avg", lambda cls, mean: mean.mean(axis=1)),
        ("layer-mean", lambda cls, mean: cls.mean(axis=1)),
        ({"name": "last-k", "k": 2}, lambda cls, mean: cls[:, 2:].mean(axis=1)),
        ({"name": "last-k", "k": 3, "token": "mean"}, lambda cls, mean: mean[:, 1:].mean(axis=1)),
        ("weighted", lambda cls, mean: np.average(cls, 1, [1, 2, 3, 4])),
        (
            {"name": "weighted", "weights": "exponential"},
            lambda cls, mean: np.average(cls, 1, [1, 2, 4, 8]),
        ),
        (
            {"name": "weighted", "weights": [0, 1, 0, 3]},
            lambda cls, mean: (cls[:, 1] + 3 * cls[:, 3]) / 4,
        ),
    ],
)
def test_poolings(pooling, expected):
    cls, mean = np.random.default_rng(0).standard_normal((2, 5, 4, 8))
    pooled = pool(
        Encoding([], {"text": LayerVectors(cls, mean)}), Pooling.model_validate(pooling), ["text"]
    )
    np.testing.assert_allclose(pooled, expected(cls, mean), atol=1e-6)


def test_a_rate_that_was_rounded_to_just_under_the_least_still_flags():
    assert cutoff(120, 1 / 121 - 1e-15) == 1 / 121
