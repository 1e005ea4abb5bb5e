"""The detector on text, from Python, with tiny models."""

import numpy as np
import pandas as pd
import pytest
import transformers as hf

from noneof import Detector, NoneofError
from noneof.detector.encoding.torch.network import Network
from noneof.inputs.example import Example
from noneof.scorers import Scorer
from tests.samples import same_verdicts
from tests.tiny import LABELS, TEXTS

CLASSES = tuple(sorted(set(LABELS)))
GIBBERISH = "7 " * 60
NEW = ["where is my order", "my brakes", "0000 ;;;; 1111", "my password " * 300]


def test_verdicts(detector):
    known, unknown, empty, long = detector.predict([TEXTS[0], GIBBERISH, " \n", "card " * 999])
    assert (known.id, known.status, known.label, known.closest) == (
        "1",
        "known",
        LABELS[0],
        LABELS[0],
    )
    assert (unknown.status, unknown.label, unknown.closest in CLASSES) == ("unknown", None, True)
    assert unknown.score > known.score
    assert unknown.p_value <= 0.05 < known.p_value
    assert (empty.status, empty.error, empty.score) == ("unreadable", "the text is empty", None)
    assert (known.truncated, long.truncated) == (False, True)


def test_no_input_is_lost(detector, tmp_path):
    (tmp_path / "a.txt").write_text(TEXTS[0], "utf-16")
    (tmp_path / "a.pdf").write_text("%PDF")
    files = [tmp_path / name for name in ("a.txt", "a.pdf", "gone.txt")]
    verdicts = detector.predict([None, float("nan"), b"%PDF", "half \ud83d", *files, str(files[0])])
    assert [v.status == "unreadable" for v in verdicts] == [1, 1, 1, 0, 0, 1, 1, 0]
    same_verdicts(verdicts[4:5], detector.predict(TEXTS[0]))
    assert verdicts[7].source is None
    assert detector.predict([]) == []
    assert detector.predict([""])[0].status == "unreadable"


def test_one_verdict_alone_in_a_batch_and_after_loading(detector, saved):
    together = detector.predict(NEW + TEXTS)[: len(NEW)]
    same_verdicts(together, [detector.predict(text)[0] for text in NEW])
    same_verdicts(together, Detector.load(saved).predict(NEW))


def test_lists_columns_frames_and_files_fit_alike(model, detector, tmp_path):
    frame = pd.DataFrame({"Text": TEXTS, "Label": LABELS}, index=range(500, 620))
    frame.to_csv(tmp_path / "t.csv", index=False)
    for arguments in [(frame["Text"], frame["Label"]), (frame,), (tmp_path / "t.csv",)]:
        same_verdicts(Detector(model=model()).fit(*arguments).predict(NEW), detector.predict(NEW))


def test_numeric_labels_stay_numbers(model, tmp_path):
    Detector(model=model()).fit(TEXTS, np.arange(120) // 24).save(tmp_path / "d")
    assert Detector.load(tmp_path / "d").predict(TEXTS[-1])[0].closest == 4


def test_labels_that_differ_in_case_are_one_class(model, caplog):
    labels = [f" {label.upper()}" if n % 5 == 0 else label for n, label in enumerate(LABELS)]
    assert tuple(Detector(model=model()).fit(TEXTS, labels).classes) == CLASSES
    assert "differ only in case" in caplog.text


@pytest.mark.parametrize(("labels", "expected"), [(None, None), (["shop"] * 120, "shop")])
def test_one_class_or_none(model, labels, expected):
    known, unknown = Detector(model=model()).fit(TEXTS, labels).predict([TEXTS[3], GIBBERISH])
    assert (known.status, known.label, unknown.status) == ("known", expected, "unknown")


@pytest.mark.parametrize("guarantee", [None, 0.8])
def test_a_class_of_one_row_and_a_text_repeated_50_times(model, guarantee, caplog):
    texts, labels = [*TEXTS, "zebra", *["Same again"] * 25, *["same  AGAIN"] * 25], [*LABELS, "zoo"]
    detector = Detector(model=model(), guarantee=guarantee).fit(texts, labels + ["refund"] * 50)
    assert detector.summary()["rows"] == 122
    assert detector.predict("zebra")[0].closest == "zoo"
    assert "49 duplicate" in caplog.text
    assert "add rows to 'zoo'" in caplog.text


def test_rows_marked_other_form_no_class_and_can_be_kept_from_teaching(model, detector):
    others = ["%%% ###", "^^^ ~~~ ^^^", "@@ @@"]
    marked = Detector(model=model(), unknown_label="other", learn_from_unknown=False).fit(
        TEXTS + others, LABELS + ["Other"] * 3
    )
    assert tuple(marked.classes) == CLASSES
    assert marked.summary()["marked_unknown"]["rows"] == 3
    assert marked.summary()["marked_unknown"]["auroc"] > 0.8
    same_verdicts(marked.predict(NEW), detector.predict(NEW))


def test_groups_and_duplicates_of_calibration_rows_do_not_train(model, caplog):
    rows = [Example(str(n), TEXTS[n], label=LABELS[n], group=f"g{n // 2}") for n in range(120)]
    given = [*rows[0::6], Example("copy", TEXTS[2].upper())]
    detector = Detector(model=model()).fit(rows[1::2] + rows[2::6], calibration=given)
    # Twenty share a group, one is the copy, and one shares the group of that.
    assert "Left out 22 training row(s)" in caplog.text
    assert (detector.summary()["rows"], detector.summary()["calibration_rows"]) == (79, 21)


def test_the_rate_changes_without_a_refit(detector):
    for rate in (0.01, 0.5):
        verdicts = detector.predict(NEW + TEXTS[:5], false_alarm=rate)
        assert [v.status == "unknown" for v in verdicts] == [v.p_value <= rate for v in verdicts]
    with pytest.raises(NoneofError, match="999 calibration rows, but there are 120"):
        detector.predict(NEW, false_alarm=0.001)
    with pytest.raises(NoneofError, match="calibrated by CV"):
        detector.predict(NEW, guarantee=0.95)


def test_calibrate_resets_the_threshold_only(detector, tmp_path, caplog):
    fresh = [f"hello there ! {text} thanks" for text in TEXTS[:99]]
    detector.calibrate(fresh + TEXTS[:7], false_alarm=0.1).save(tmp_path / "d")
    assert "Left out 7 calibration row(s)" in caplog.text
    old, new = detector.predict(fresh), Detector.load(tmp_path / "d").predict(fresh)
    assert [v.score for v in new] == pytest.approx([v.score for v in old], abs=1e-4)
    assert 8 <= sum(v.status == "unknown" for v in new) <= 10
    assert detector.summary()["false_alarm"] == 0.05


def test_evaluate_agrees_with_the_verdicts(detector):
    known, unknown = [f"{text} please" for text in TEXTS], ["%%% ###", "12 34 56", "my card"]
    result, verdicts = detector.evaluate(known, LABELS, unknown=unknown), detector.predict(known)
    assert result["accuracy"] == np.mean(
        [v.closest == y for v, y in zip(verdicts, LABELS, strict=True)]
    )
    assert result["false_alarms"] == np.mean([v.status == "unknown" for v in verdicts])
    assert result["per_class"]["delivery"]["false_alarms"] == np.mean(
        [not v.label for v in verdicts[:24]]
    )
    strange = detector.predict(unknown)
    assert result["auroc"] == pytest.approx(
        np.mean([u.score > k.score for u in strange for k in verdicts])
    )
    assert result["length_auroc"] < 0.1
    assert not result["estimate"]
    estimated = detector.evaluate(known, LABELS)
    assert estimated["estimate"]
    assert estimated["auroc"] > 0.6


@pytest.mark.parametrize("passes", ["plain", "random-ahm"])
@pytest.mark.parametrize("labels", [None, LABELS, [CLASSES[::-1].index(label) for label in LABELS]])
def test_an_own_classifier_keeps_its_names_and_predictions(model, passes, labels, caplog):
    folder = model("roberta", CLASSES[::-1])
    detector = Detector(model=folder, passes=passes).fit(TEXTS, labels)
    expected = hf.pipeline("text-classification", folder)(NEW, truncation=True, max_length=64)
    verdicts = detector.predict(NEW)
    assert [v.closest for v in verdicts] == [e["label"] for e in expected]
    assert [v.confidence for v in verdicts] == pytest.approx(
        [e["score"] for e in expected], abs=1e-4
    )


def test_an_own_classifier_with_calibration_rows_or_other_labels(model, caplog):
    folder = model("roberta", CLASSES[::-1])
    Detector(model=folder).fit(TEXTS[::2], LABELS[::2], calibration=TEXTS[1::2])
    assert "--calibration" not in caplog.text
    with pytest.raises(NoneofError, match="'x', 'y' are not among the model's own"):
        Detector(model=folder).fit(TEXTS, ["x", "y"] * 60)
    assert Detector(model=folder, own_head=False).fit(TEXTS, ["x", "y"] * 60).classes == ["x", "y"]


class Spread(Scorer):
    def __init__(self, power=1):
        self.power = power

    def fit(self, X, y=None):
        self.mean_ = X.mean(axis=0)
        return self

    def score_samples(self, X):
        return (np.abs(X - self.mean_) ** self.power).sum(axis=1)


def test_a_scorer_of_ones_own_is_saved(model, tmp_path):
    detector = Detector(model=model(), scorer=Spread(power=3)).fit(TEXTS, LABELS)
    detector.save(tmp_path / "d")
    same_verdicts(Detector.load(tmp_path / "d").predict(NEW), detector.predict(NEW))
    assert "power = 3" in detector.to_toml()


def test_views_share_their_passes_and_the_cache_spares_a_second_encoding(
    model, monkeypatch, tmp_path
):
    monkeypatch.setenv("NONEOF_CACHE", str(tmp_path / "cache"))
    rows, usual = [], Network.run
    monkeypatch.setattr(
        Network, "run", lambda s, b, *a: rows.append(len(b["lengths"])) or usual(s, b, *a)
    )

    def encoded(texts=TEXTS, **settings):
        rows.clear()
        Detector(model=model(), runtime="pytorch", **settings).fit(texts, LABELS)
        return sum(rows)

    assert encoded(cache=False) == 120
    assert not (tmp_path / "cache").exists()
    assert [encoded(), encoded(preset="default", pooling="cls"), encoded(["new", *TEXTS[1:]])] == [
        120,
        0,
        1,
    ]
    assert encoded(text={"window": 60}) == encoded(cache=False) == 120


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"false_alarm": 5}, "`false_alarm` is 5"),
        ({"false_alarm": 0.001}, "at least 999 distinct rows, but there are 120"),
        ({"guarantee": 0.99}, r"at least 180 distinct rows \(90 of them held out\)"),
        ({"polling": "cls"}, "Did you mean `pooling`"),
        ({"pooling": "max"}, "'max' is not one of cls, mean"),
        ({"pooling": {"name": "cls", "k": 2}}, "'k' does not apply to 'cls'"),
        ({"pooling": {"name": "last-k", "k": 3}}, "the model has 2 layers"),
        ({"pooling": {"name": "weighted", "weights": [1]}}, "one for each layer"),
        ({"passes": {"name": "dropout", "fold": True}}, "'fold' does not apply to 'dropout'"),
        ({"passes": {"name": "ahm", "trials": 3}}, "cannot keep 5 masks of 3"),
        ({"scorer": "mask-variance"}, "needs two or more of them"),
        ({"scorer": "nearest"}, "no scorer 'nearest'"),
        ({"training": {"epochs": 2}}, "Add --finetune"),
        ({"documents": {"per_page": True}}, "do not apply to text"),
        ({"modalities": ["image"]}, "has only 'text'"),
        ({"text": {"window": 999}}, "reads 66 tokens"),
        ({"preset": "fastest"}, "no preset 'fastest'"),
        ({"device": "abacus"}, "no device 'abacus'"),
        ({"model": "no/such/model"}, "neither a folder nor a model"),
    ],
)
def test_wrong_settings_are_refused_with_the_reason(model, settings, message):
    with pytest.raises(NoneofError, match=message):
        Detector(**{"model": model()} | settings).fit(TEXTS, LABELS)


def test_wrong_data_is_refused_with_the_reason(model):
    for call, message in [
        (lambda d: d.fit(TEXTS, LABELS[:5]), "120 inputs but 5 labels"),
        (lambda d: d.fit([]), "no rows"),
        (lambda d: d.fit([""] * 30), "None of the 30 training rows"),
        (lambda d: d.fit(["same"] * 50), "but there are 1"),
        (lambda d: d.fit(TEXTS, groups=["one"] * 120), "1 group"),
        (lambda d: d.predict("hello"), "not fitted"),
    ]:
        with pytest.raises(NoneofError, match=message):
            call(Detector(model=model()))
    with pytest.raises(NoneofError, match="'msp' needs two or more classes"):
        Detector(model=model(), scorer="msp").fit(TEXTS)
