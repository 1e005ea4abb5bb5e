"""What `fit` chooses by holding known classes out: the views' weights, and head gates."""

import numpy as np
import pytest

from noneof import Detector, NoneofError, metrics
from noneof.config.recipe import Recipe
from noneof.features import Features, Reading
from noneof.judging.guard import Guard
from noneof.judging.splits import make_plan
from noneof.support.arrays import unit_length
from tests.samples import blobs, same_verdicts
from tests.tiny import LABELS, TEXTS


def with_two_useless_views(vectors, seed):
    noise = np.random.default_rng(seed).standard_normal((2, *vectors.shape))
    arrays = {f"{n}.vectors": rows for n, rows in enumerate([vectors, *noise])}
    return Features([Reading()] * len(vectors), arrays)


def test_weight_goes_to_the_view_that_tells_classes_apart_and_detection_is_foretold():
    train, classes, known, unknown = blobs(classes=8, rows=40, width=6)
    views = [{"scorer": "knn"}, {"scorer": "knn"}, {"scorer": "knn", "fixed_weight": True}]
    found = {}
    for fusion in ("mean", "chosen"):
        config = Recipe(None, {"views": views, "fusion": fusion}).config()
        plan = make_plan(classes, np.arange(len(classes)), config)
        guard = Guard.fit(with_two_useless_views(train, 0), plan, config, {})
        scores = (guard.judge(with_two_useless_views(rows, 1)).scores for rows in (known, unknown))
        found[fusion] = metrics.auroc(*scores)
    useful, useless, fixed = np.mean([fusion.weights for fusion in guard.fusions], axis=0)
    assert useful > 2 * useless
    assert fixed == pytest.approx(1 / 3)
    assert found["chosen"] > found["mean"]
    assert guard.expected[:, 0].mean() == pytest.approx(found["chosen"], abs=0.1)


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


def test_a_users_own_model_reads_texts_as_they_are():
    def ignored(**settings):
        return Recipe(None, settings).config().text.ignore

    assert ignored() == ("courtesy", "typos")
    assert ignored(model="mine") == ignored(finetune=True) == ignored(scorer="knn") == ()
    assert len(ignored(model="mine", preset="topic")) == 4


def test_learned_gates_part_the_classes_and_are_saved(model, tmp_path):
    def separation(detector):
        rows = unit_length(detector._fitted.rows.features.vectors)
        classes = detector._fitted.rows.plan.classes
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
