"""Explain, report, monitor and update, with the default model."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import false_discovery_control

from noneof import Detector, NoneofError
from noneof.detector.calibration.conformal import p_values
from noneof.detector.encoding.transformer_encoder import TransformerEncoder
from noneof.detector.evidence.splits import TRAINING
from noneof.detector.insight import drift
from noneof.inputs.example import Example
from tests.samples import MARKUP, write_pdf
from tests.tiny import LABELS, TEXTS
from tests.web.browsing import check_screen

OLD = TEXTS[:96], LABELS[:96]
ACCOUNT = [*TEXTS[96:], "- I cannot sign in to my account"]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A detector that has not seen the class `account`."""
    Detector().fit(*OLD).save(folder := tmp_path_factory.mktemp("shop") / "d")
    return folder


def test_an_explanation_names_the_neighbours_and_the_strange_word(shop, noneof):
    detector = Detector.load(shop)
    why, empty = detector.explain(["Where is my giraffe parcel?", ""])
    assert why.verdict.score == pytest.approx(
        detector.predict("Where is my giraffe parcel?")[0].score, abs=1e-4
    )
    assert (why.neighbours[0].text, why.neighbours[0].label) == ("Where is my parcel?", "delivery")
    assert why.strange_words[0].words == "giraffe"
    without = detector.predict("Where is my parcel?")[0]
    assert why.strange_words[0].effect == pytest.approx(why.verdict.score - without.score, abs=1e-3)
    assert (empty.verdict.status, empty.neighbours) == ("unreadable", ())
    arguments = "predict", shop, "--text", "Where is my giraffe parcel?", "--explain"
    assert "strangest words: giraffe" in noneof(*arguments).out
    assert json.loads(noneof(*arguments, "--format", "jsonl").out)["neighbours"][0]["id"] == "1"


def test_no_examples_leaves_the_texts_out(model, tmp_path):
    Detector(model=model(), examples=False).fit(*OLD).update(ACCOUNT, ["account"] * 25).save(
        tmp_path / "d"
    )
    assert not any(
        b"my parcel" in file.read_bytes() or b"sign in" in file.read_bytes()
        for file in (tmp_path / "d").glob("*.*")
    )
    nearest = Detector.load(tmp_path / "d").explain(TEXTS[0])[0].neighbours[0]
    assert (nearest.label, nearest.text, nearest.id) == ("delivery", None, None)


def test_the_drift_test_keeps_its_level_with_few_calibration_rows():
    rng = np.random.default_rng(0)
    counts = [
        np.sum(p_values([np.sort(rng.random(99))], [rng.random(500)]) <= 0.05) for _ in range(1000)
    ]
    assert (
        0.03
        < np.mean([drift.drift_p_value(count, 500, 0.05, 99) <= 0.05 for count in counts])
        < 0.07
    )


def test_the_share_of_unknowns_and_false_discovery_flags():
    rng = np.random.default_rng(0)
    p = np.r_[rng.random(4000), rng.random(1000) / 100]
    assert drift.unknown_share(p) == pytest.approx(0.2, abs=0.02)
    np.testing.assert_array_equal(
        p <= drift.discovery_cutoff(p, 0.1), false_discovery_control(p) <= 0.1
    )


def test_from_drift_to_a_new_class(shop, noneof, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("candidates.csv").write_text("someone's labels")
    before = {file: file.read_bytes() for file in shop.glob("*.*")}
    run = noneof(
        "monitor",
        shop,
        "-",
        "--json",
        "--report",
        "r.html",
        stdin="\n".join(TEXTS[:96:3] + ACCOUNT).encode(),
    )
    result = json.loads(run.out)
    assert (result["drift"], result["out"]) == (True, "candidates-2.csv")
    assert {"account", "password", "email"} & set(result["candidates"][0]["key_words"])
    assert "This batch has drifted" in Path("r.html").read_text()
    with open(result["out"], encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert "'- I cannot sign in to my account" in [row["text"] for row in rows]
    assert "Fill in the label column" in noneof("update", shop, result["out"], "--out", "new").err
    with open(result["out"], "w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(row | {"label": "account"} for row in rows)

    encoded, usual = [], TransformerEncoder.preprocess
    monkeypatch.setattr(
        TransformerEncoder,
        "preprocess",
        lambda self, units: encoded.extend(units) or usual(self, units),
    )
    assert (
        "No row of 'account' calibrates"
        in noneof("update", shop, result["out"], "--out", "new", "--no-cache").err
    )
    assert ACCOUNT[-1] in encoded
    assert set(encoded) <= set(ACCOUNT)
    updated = Detector.load("new")
    assert (updated._state.evidence.rows.folds[96:] == TRAINING).all()
    assert updated.predict("I am locked out and need a new password")[0].label == "account"
    Path("more.csv").write_text("text,label\nMy login has stopped working,account\n")
    assert noneof("update", "new", "more.csv", "--out", "new").code == 0
    assert Detector.load("new").summary()["rows"] == updated.summary()["rows"] + 1
    assert before == {file: file.read_bytes() for file in shop.glob("*.*")}
    assert "cannot calibrate" in noneof("calibrate", "new", result["out"], "--out", "again").err


@pytest.mark.parametrize("guarantee", [None, 0.7])
def test_fair_new_rows_calibrate_and_follow_their_groups(model, guarantee):
    old = Detector(model=model(), guarantee=guarantee).fit(*OLD, groups=np.arange(96))
    new = old.update([*ACCOUNT, TEXTS[0]], ["account"] * 26, groups=[*range(5), *range(100, 121)])
    folds = new._state.evidence.rows.folds
    assert (len(folds), old.classes) == (121, new.classes[:4])
    np.testing.assert_array_equal(folds[:96], old._state.evidence.rows.folds)
    np.testing.assert_array_equal(folds[96:101], folds[:5])
    assert new.summary()["calibration_rows"] > old.summary()["calibration_rows"]


def test_a_models_own_head_takes_examples_but_no_class(model):
    detector = Detector(model=model("bert", tuple(sorted(set(OLD[1]))))).fit(*OLD)
    assert detector.update(["my parcel is lost"], ["Delivery"]).summary()["rows"] == 97
    with pytest.raises(NoneofError, match="noneof fit DATA --out DIR --finetune"):
        detector.update(ACCOUNT, ["account"] * 25)


def test_the_report_stands_alone_and_shows_markup_as_text(model, browser, tmp_path):
    labels = [MARKUP if label == "repair" else label for label in LABELS]
    detector = Detector(model=model(), passes="random-ahm").fit(TEXTS, labels)
    known = [
        Example("0", TEXTS[0], label=labels[0]),
        Example("1", f"{MARKUP} {'7 ' * 60}", label=MARKUP),
        *(Example("2", f"{t} hi", label=y) for t, y in zip(TEXTS, labels, strict=True)),
    ]
    detector.evaluate(known, unknown=[TEXTS[0], "7 " * 60], report=tmp_path / "r.html")
    page, asked = browser.new_page(), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto((tmp_path / "r.html").as_uri())
    titles = " ".join(page.locator("figcaption").all_inner_texts())
    assert all(
        word in titles for word in ("threshold", "ROC", "Precision", "rate", "Map", "Head gates")
    )
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 100)")
    assert page.inner_text("body").count(MARKUP) >= 3
    assert "share filed" in titles
    check_screen(page)
    assert "also in the training data" in page.inner_text("article")
    assert f"{detector.summary()['fingerprint']}, on inputs from Python, on 20" in page.inner_text(
        "p"
    )
    assert (page.locator("b").count(), [url for url in asked if not url.startswith("data:")]) == (
        0,
        [page.url],
    )


def test_shares_get_exact_intervals_and_many_false_alarms_a_warning(detector, tmp_path, caplog):
    strange = ["7 " * n for n in range(60, 72)]
    found = detector.evaluate([f"{text} now" for text in TEXTS[::8]], unknown=strange)
    assert found["intervals"]["unknowns_caught"] == pytest.approx([0.025 ** (1 / 12), 1])
    assert "calibrate" not in caplog.text
    detector.evaluate(strange + TEXTS[:28], report=tmp_path / "r.html")
    assert "30% of the known inputs are flagged, where 5%" in caplog.text
    assert "the worst 8 of 12" in (tmp_path / "r.html").read_text()


def test_pages_in_reports_and_in_the_table(model, tmp_path):
    files = [write_pdf(tmp_path / f"{n}.pdf", [[TEXTS[n]] * 3]) for n in range(0, 48, 2)]
    documents = {"vision_model": model("dinov2"), "image_size": 32, "per_page": True, "ocr": "none"}
    detector = Detector(model=model(), documents=documents).fit(files, LABELS[:48:2])
    odd = write_pdf(tmp_path / "<b>odd.pdf", [[TEXTS[0]] * 3, ["7 " * 50] * 36])
    detector.evaluate([odd], ["delivery"], report=tmp_path / "r.html")
    assert '<td class="text"><img src="data:image/png' in (tmp_path / "r.html").read_text()
    assert "&lt;b&gt;odd.pdf" in (tmp_path / "r.html").read_text()
    detector.monitor([odd], out=tmp_path / "t.csv")
    (tmp_path / "t.csv").write_text((tmp_path / "t.csv").read_text().replace(",,,,", ",,,sevens,"))
    updated = detector.update(tmp_path / "t.csv")
    assert updated.summary()["rows"] == 25
    assert [verdict.label for verdict in updated.predict([odd])] == ["delivery", "sevens"]
