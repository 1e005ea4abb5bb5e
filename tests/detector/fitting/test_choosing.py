"""What `fit` chooses by holding known classes out: the views' weights, and head gates."""

import itertools

import numpy as np
import pytest

from noneof import Detector, NoneofError
from noneof.detector.config.choices import Choices
from noneof.detector.config.presets import MAIL
from noneof.detector.evidence.splits import make_split
from noneof.detector.fitting.held_out_classes import Round, choose_weights, unflattered_scores
from noneof.detector.fitting.weighing import weigh_views
from noneof.detector.pooling.features import Features, LabelledFeatures, ViewFeatures
from noneof.scorers import metrics
from noneof.support.arrays import unit_length
from noneof.support.records import Reading
from tests.samples import blobs, same_verdicts
from tests.tiny import LABELS, TEXTS


def with_two_useless_views(vectors, seed):
    noise = np.random.default_rng(seed).standard_normal((2, *vectors.shape))
    return Features([Reading()] * len(vectors), tuple(map(ViewFeatures, [vectors, *noise])))


def test_weight_goes_to_the_view_that_tells_classes_apart_and_detection_is_foretold():
    views = [{"scorer": "knn"}, {"scorer": "knn"}, {"scorer": "knn", "fixed_weight": True}]
    found, foretold = {"mean": [], "chosen": []}, []
    for seed, fusion in itertools.product(range(8), found):
        train, classes, known, unknown = blobs(classes=8, rows=40, width=6, seed=seed)
        config = Choices(None, {"views": views, "fusion": fusion}).config()
        split = make_split(classes, np.arange(len(classes)), config)
        rows = LabelledFeatures(with_two_useless_views(train, 0), classes)
        fusions, weighing = weigh_views(rows, split, config)
        first = fusions[0].fitted(rows.take(split.training()))
        scores = (first.scores(with_two_useless_views(side, 1)) for side in (known, unknown))
        found[fusion].append(metrics.auroc(*scores))
        if fusion == "chosen":
            foretold.append(weighing.aurocs.mean())
    useful, useless, fixed = np.mean([fusion.weights for fusion in fusions], axis=0)
    assert useful > 2 * useless
    assert fixed == pytest.approx(1 / 3)
    assert np.mean(found["chosen"]) > np.mean(found["mean"]) + 0.01
    assert np.mean(foretold) == pytest.approx(np.mean(found["chosen"]), abs=0.03)


@pytest.mark.thorough
def test_weights_that_fit_noise_promise_nothing(monkeypatch):
    # A round here has 64 distinct pairs, so there is no need to draw thousands.
    monkeypatch.setattr("noneof.detector.fitting.held_out_classes._PAIRS", 250)
    rng, config = (
        np.random.default_rng(0),
        Choices(None, {"views": [{}] * 12, "fusion": "chosen"}).config(),
    )
    honest, flattered = [], []
    for _ in range(60):
        rounds = [Round(*rng.standard_normal((2, 8, 12)), None, None, None) for _ in range(4)]
        honest += [metrics.auroc(*pair) for pair in unflattered_scores(rounds, config)]
        weights = choose_weights(rounds, config)
        flattered += [metrics.auroc(r.known @ weights, r.stand_ins @ weights) for r in rounds]
    assert np.mean(honest) == pytest.approx(0.5, abs=0.025)
    assert np.mean(flattered) > 0.56


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("preset", ["default", "topic", "best"])
def test_few_classes_keep_the_given_weights(model, preset, count):
    rows = [
        (t, label)
        for t, label in zip(TEXTS, LABELS, strict=True)
        if label in sorted(set(LABELS))[:count]
    ]
    summary = Detector(model=model(), preset=preset).fit(*zip(*rows, strict=True)).summary()
    assert (summary["expected"] is None) == (count < 3)
    assert sum(view["weight"] for view in summary["views"]) == pytest.approx(1)


def test_a_users_own_model_sees_a_writers_habits():
    def ignored(**settings):
        return Choices(None, settings).config().text.ignore

    assert ignored() == ("courtesy", *MAIL)
    assert ignored(model="mine") == ignored(finetune=True) == tuple(MAIL)
    assert ignored(scorer="knn") == ()
    assert "case" in ignored(model="mine", preset="topic")


def test_learned_gates_part_the_classes_and_are_saved(model, tmp_path):
    def separation(detector):
        rows = unit_length(detector._state.evidence.rows.features.vectors)
        classes = detector._state.evidence.rows.classes
        similar, same = rows @ rows.T - 9 * np.eye(len(rows)), classes[:, None] == classes
        return metrics.auroc(*(-np.where(side, similar, -9).max(axis=1) for side in (same, ~same)))

    plain, gated = (
        Detector(model=model(), scorer="knn", passes=passes).fit(TEXTS, LABELS)
        for passes in ("plain", "learned-gates")
    )
    assert separation(gated) > separation(plain) + 0.005
    assert gated.summary()["views"][0]["forward_passes"] == 1
    gated.save(tmp_path / "d")
    same_verdicts(Detector.load(tmp_path / "d").predict(TEXTS), gated.predict(TEXTS))
    with pytest.raises(NoneofError, match="Learning gates needs two or more classes"):
        Detector(model=model(), passes="learned-gates").fit(TEXTS)
