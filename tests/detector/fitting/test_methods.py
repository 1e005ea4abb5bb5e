"""The three stages combine freely, and stage 1 chooses its passes as the paper says."""

import itertools
import pickle

import numpy as np
import pytest

from noneof import Detector, NoneofError
from noneof.detector.config.settings import Passes, Pooling
from noneof.detector.encoding.passes import Pass, draw_masks
from noneof.detector.encoding.torch import network
from noneof.detector.fitting import masks as mask_search
from noneof.detector.model.linear_head import LinearHead
from noneof.inputs.example import Example
from noneof.scorers.registry import SCORERS
from tests.samples import same_verdicts
from tests.tiny import LABELS, TEXTS

NEW = ["where is my order", "my brakes are very loud today", "0000 ;;;; 1111"]
FEW = TEXTS[::3], LABELS[::3]


def passes_of(detector):
    return detector._state.extractor.views[0].passes


def short(name):
    options = {"count": 2, "trials": 3, "fold": False, "rates": [0.25, 0.5], "steps": 3}
    return {"name": name} | {k: v for k, v in options.items() if k in Passes.OPTIONS[name]}


@pytest.fixture
def heads_fitted_once(monkeypatch):
    """Each scorer that reads logits fits a linear head, and views of one pooling fit the same."""
    heads, usual = {}, LinearHead.fit

    def fit(*arguments, **keywords):
        if (key := pickle.dumps((arguments, keywords))) not in heads:
            heads[key] = usual(*arguments, **keywords)
        return heads[key]

    monkeypatch.setattr(LinearHead, "fit", fit)


@pytest.mark.usefixtures("heads_fitted_once")
@pytest.mark.parametrize("head", [None, tuple(sorted(set(LABELS)))], ids=["frozen", "own head"])
@pytest.mark.parametrize("passes", Passes.OPTIONS)
def test_every_combination_fits_saves_loads_and_scores_the_same(model, tmp_path, passes, head):
    # One detector holds a view for each pooling and scorer, and each view's scores are compared.
    poolings = [
        {"name": "last-k", "k": 2} if name == "last-k" else name for name in Pooling.OPTIONS
    ]
    scorers = [
        name for name in SCORERS if name != "mask-variance" or "count" in Passes.OPTIONS[passes]
    ]
    views = [{"pooling": p, "scorer": s} for p, s in itertools.product(poolings, scorers)]
    detector = Detector(model=model("bert", head), passes=short(passes), views=views)
    detector.fit(*FEW, calibration=TEXTS[1::6]).save(tmp_path / "d")

    def view_scores(fitted, texts):
        features = fitted.extractor.extract([Example("", text) for text in texts])
        return fitted.model.calibrator.fusions[0].view_scores(features)

    loaded = Detector.load(tmp_path / "d", cache=False)
    expected = view_scores(detector._state, NEW)
    assert (expected.std(axis=0) > 0).all()
    np.testing.assert_allclose(view_scores(loaded._state, NEW), expected, atol=1e-6)
    same_verdicts([loaded.predict(text)[0] for text in NEW], detector.predict(NEW), 1e-3)


def test_masks_zero_their_share_in_every_layer():
    masks = draw_masks({"text": (6, 12)}, [0.1, 0.2, 0.5], 6, seed=0)
    assert [set((mask["text"] == 0).sum(axis=1)) for mask in masks] == [{1}, {2}, {6}] * 2
    assert len({mask["text"].tobytes() for mask in masks}) == 6


def test_the_search_is_algorithm_1_and_the_scorer_is_fitted_under_its_masks(model):
    settings = {
        "name": "ahm",
        "trials": 8,
        "count": 3,
        "neighbours": 4,
        "search": "exact",
        "rates": [0.25, 0.5],
        "fold": False,
    }
    fitted = (
        Detector(model=model(), runtime="pytorch", passes=settings, pooling="cls", scorer="knn")
        .fit(TEXTS, LABELS)
        ._state
    )
    transformer, split = (
        fitted.extractor.views[0].encoder.transformers["text"],
        fitted.evidence.split,
    )
    validation = split.validation()[0]
    bank = np.setdiff1d(split.training(), validation)
    masks = draw_masks({"text": (2, 4)}, [0.25, 0.5], 8, seed=0)
    vectors = np.array(
        [
            transformer.encode(transformer.preprocess(TEXTS), Pass(mask))["cls"][:, -1]
            for mask in masks
        ]
    )
    unit = vectors / np.linalg.norm(vectors, axis=2, keepdims=True)
    quality = [np.sort(rows[validation] @ rows[bank].T)[:, -4:].mean() for rows in unit]
    best = np.argsort(quality)[::-1][:3]
    np.testing.assert_equal(
        [run.gates for run in fitted.extractor.views[0].passes], [masks[n] for n in best]
    )
    mean = vectors[best].mean(axis=0)[split.training()]
    stored = fitted.model.calibrator.fusions[0].views[0].scorer.bank_
    np.testing.assert_allclose(
        stored, mean / np.linalg.norm(mean, axis=1, keepdims=True), atol=1e-5
    )


@pytest.mark.thorough
def test_the_fast_search_encodes_few_rows_and_keeps_good_masks(model, monkeypatch):
    texts = [f"{first} {second}" for first in TEXTS[::3] for second in TEXTS[1::4]]
    asked, usual = {}, mask_search.MaskSearch._quality

    def quality(self, mask, view, bank, queries):
        found = usual(self, mask, view, bank, queries)
        asked.setdefault(view.settings.passes.search, []).append(
            (len(bank) + len(queries), mask["text"].tobytes(), found)
        )
        return found

    monkeypatch.setattr(mask_search.MaskSearch, "_quality", quality)
    for search in ("exact", "fast"):
        passes = {"name": "ahm", "search": search, "rates": [0.25, 0.5], "fold": False}
        kept = passes_of(
            Detector(model=model(), passes=passes, scorer="knn", cache=False).fit(texts)
        )
    exact = {mask: found for _, mask, found in asked["exact"]}
    assert 5 * sum(rows for rows, *_ in asked["fast"]) < sum(rows for rows, *_ in asked["exact"])
    assert min(exact[run.gates["text"].tobytes()] for run in kept) > np.median(list(exact.values()))


def test_folding_follows_the_measured_agreement(model, monkeypatch):
    def fit(**passes):
        return Detector(model=model(), scorer="knn", passes={"name": "random-ahm", **passes}).fit(
            TEXTS, LABELS
        )

    masks = [run.gates["text"] for run in passes_of(fit(fold=False))]
    (single,) = passes_of(fit(fold=True))
    np.testing.assert_allclose(single.gates["text"], np.mean(masks, axis=0))
    correlation = fit().summary()["views"][0]["correlation"]
    assert 0.5 < correlation < 1
    assert mask_search.MERGE_CORRELATION == 0.99
    for bar, count in ((correlation - 1e-6, 1), (correlation + 1e-6, 5)):
        monkeypatch.setattr(mask_search, "MERGE_CORRELATION", bar)
        view = fit().summary()["views"][0]
        assert (view["folded"], view["forward_passes"]) == (count == 1, count)


def test_dropout_that_does_nothing_is_refused(model, monkeypatch):
    usual = network.dropping
    monkeypatch.setattr(network, "dropping", lambda module, rate: usual(module, 0))
    with pytest.raises(NoneofError, match="Dropout changes nothing"):
        Detector(model=model(), passes="dropout", cache=False).fit(*FEW)


@pytest.mark.parametrize("preset", ["ahm", "trusted", "gnome"])
def test_presets_print_as_files_that_give_the_same_detector(model, tmp_path, preset):
    detector = Detector(model=model(), preset=preset, training={"epochs": 1})
    (tmp_path / "c.toml").write_text(detector.to_toml())
    detector.fit(TEXTS, LABELS).save(tmp_path / "d")
    again = Detector(config=tmp_path / "c.toml", cache=False).fit(TEXTS, LABELS)
    same_verdicts(again.predict(NEW), Detector.load(tmp_path / "d").predict(NEW))
    trained = [bool(view["training"]) for view in detector.summary()["views"]]
    assert trained == ([True, False] if preset == "gnome" else [True])
