"""Classes are renamed, merged and retired, and rows are forgotten, with no data at hand."""

import os
from pathlib import Path

import numpy as np
import pandas
import pytest

from noneof import Detector, NoneofError
from tests.detector.calibration.test_error_cap import errors, traffic
from tests.samples import same_verdicts
from tests.tiny import LABELS, TEXTS

SECRET = "my account 4711 is locked, says zebra quartz"


@pytest.fixture(scope="module")
def plain():
    return Detector().fit(*traffic(400, 0, 4))


@pytest.fixture(scope="module")
def capped(plain):
    caps = {None: 0.1, "a": 0.05}
    return plain.calibrate(*traffic(3000, 1), max_error=caps, unknown_label="other")


def labels(detector, vectors):
    return np.array([str(verdict.label) for verdict in detector.predict(vectors)])


def test_a_renamed_class_changes_nothing_but_its_name(capped, tmp_path):
    capped.update(rename={"A": "b", "b": "first"}, out=tmp_path / "d")
    renamed, (fresh, _) = Detector.load(tmp_path / "d"), traffic(500, 2)
    assert renamed.classes == ["b", "first", "c", "d"]
    names = {"a": "b", "b": "first"}
    for old, new in zip(capped.predict(fresh), renamed.predict(fresh), strict=True):
        assert (names.get(old.label, old.label), old.review) == (new.label, new.review)
        assert old.p_value == pytest.approx(new.p_value)
    assert renamed.summary()["max_error"]["by_class"] == {"b": 0.05}


def test_merged_classes_are_one_for_the_cap_too(capped):
    merged, (fresh, truth) = capped.update(rename={"a": "B"}), traffic(4000, 2)
    assert (merged.classes, merged.summary()["rows"]) == (["b", "c", "d"], 400)
    assert np.mean(labels(merged, fresh[truth == "a"]) == "b") > 0.9
    assert 0 < np.mean(errors(merged, fresh, np.where(truth == "a", "b", truth), "b")) <= 0.05


@pytest.mark.parametrize("edit", [{"retire": "a"}, {"rename": {"a": "x"}, "unknown_label": "x"}])
def test_a_class_that_is_gone_is_unknown_and_an_error_for_the_cap(capped, edit):
    smaller, (fresh, truth) = capped.update(**edit), traffic(4000, 2)
    assert smaller.classes == ["b", "c", "d"]
    assert np.mean(labels(smaller, fresh[truth == "a"]) == "None") > 0.5
    assert np.mean(labels(smaller, fresh[truth == "b"]) == "None") < 0.1
    assert 0 < np.mean(errors(smaller, fresh, truth)) <= 0.1
    assert smaller.summary()["max_error"]["by_class"] == {}


def test_data_that_comes_with_a_rename_may_use_either_name(plain):
    vectors, _ = traffic(2, 5)
    assert plain.update(vectors, ["a", "z"], rename={"a": "z"}).classes == ["z", "b", "c", "d"]


def test_a_retired_calibration_set_gives_way_to_the_fitted_rows(plain, caplog):
    vectors, truth = traffic(300, 1, 4)
    own = plain.calibrate(vectors[truth == "a"], truth[truth == "a"])
    assert own.update(retire=["a"]).summary()["calibration"] == "cv+"
    assert "Repeat `noneof calibrate`" in caplog.text


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({}, "nothing to change"),
        ({"remove_cap": True}, "nothing to change"),
        ({"forget": ["nobody"]}, "nothing to change"),
        ({"rename": {"e": "f"}}, "no class 'e'. Choose from 'a'"),
        ({"rename": {"a": " "}}, "new name of 'a' is empty"),
        ({"retire": list("abcd")}, "no row of a known class"),
    ],
)
def test_an_edit_that_cannot_apply_is_refused(plain, edit, message):
    with pytest.raises(NoneofError, match=message):
        plain.update(**edit)


def test_a_models_own_head_can_be_renamed_only(model):
    detector = Detector(model=model("bert", tuple(sorted(set(LABELS))))).fit(TEXTS, LABELS)
    assert detector.update(rename={"account": "login"}).classes[0] == "login"
    with pytest.raises(NoneofError, match="renamed but not merged or retired"):
        detector.update(rename={"account": "refund"})


def everything_in(*folders):
    return b"".join(f.read_bytes() for top in folders for f in top.rglob("*") if f.is_file())


@pytest.mark.parametrize("examples", [True, False])
@pytest.mark.parametrize("edit", [("--forget", "T-7"), ("--forget-group", "Ada")])
def test_a_forgotten_row_leaves_no_text_or_vector(
    model, noneof, tmp_path, monkeypatch, examples, edit
):
    monkeypatch.setenv("NONEOF_CACHE", str(cache := tmp_path / "cache"))
    rows = [(f"R-{n}", text, LABELS[n], f"G-{n}") for n, text in enumerate(TEXTS)]
    # The row that is to go is dropped as a duplicate, and comes again in every other table.
    rows += [("T-1", SECRET.upper(), "account", "Bo"), ("T-7", SECRET, "account", "Ada")]
    table = pandas.DataFrame(rows, columns=["id", "text", "label", "customer"])
    detector = Detector(model=model(), examples=examples).fit(table, group_column="customer")
    again = [f"{text} again" for text in TEXTS]
    detector = detector.adapt([SECRET, *again[::2]])
    detector = detector.calibrate([SECRET, *again], ["account", *LABELS], max_error=0.5)
    detector.save(folder := tmp_path / "d")
    vector = detector._state.evidence.rows.features.views[0].vectors[-1].tobytes()
    assert everything_in(folder).count(vector) >= 1
    assert (b"ZEBRA" in everything_in(folder), (cache / "entries").exists()) == (examples, True)

    run = noneof("update", folder, *edit, "--out", folder, "--no-cache")
    assert (run.code, "Forgot 3 row(s)" in run.err) == (0, True)
    left = everything_in(folder, cache)
    assert (vector in left, b"zebra" in left.lower(), (cache / "entries").exists()) == (False,) * 3
    assert Detector.load(folder).summary()["rows"] == len(TEXTS)


def test_forgetting_a_correction_brings_the_earlier_verdicts_back(detector):
    rows = pandas.DataFrame({"id": ["late"], "text": [SECRET], "label": ["refund"]})
    taught = detector.update(rows)
    assert taught.predict(SECRET)[0].label == "refund"
    asked = [SECRET, *TEXTS[::9]]
    same_verdicts(taught.update(forget="late").predict(asked), detector.predict(asked))


def test_an_older_detector_forgets_by_the_ids_that_it_kept():
    old = Detector.load(Path(__file__).parents[2] / "release/saved/format-2/text")
    assert old.update(forget=[3]).summary()["rows"] == old.summary()["rows"] - 1


def test_a_fine_tuned_model_says_what_it_cannot_forget(model, caplog):
    tuned = Detector(model=model(), finetune=True, training={"epochs": 1}).fit(TEXTS, LABELS)
    tuned.update(forget=["1"])
    assert "its weights cannot forget" in caplog.text
    assert os.environ["NONEOF_CACHE"] in caplog.text


def test_the_command_takes_edits_without_data(noneof, saved, tmp_path):
    edits = "--rename", "account=a=b", "--rename", "refund=payment", "--retire", "repair"
    assert noneof("update", saved, *edits, "--out", tmp_path / "d").code == 0
    assert Detector.load(tmp_path / "d").classes == ["a=b", "delivery", "payment"]
    assert noneof("update", tmp_path / "d", "--rename", "a=b=c", "--out", tmp_path / "d").code == 0
    assert Detector.load(tmp_path / "d").classes[0] == "c"
    assert "Write OLD=NEW" in noneof("update", saved, "--rename", "x", "--out", tmp_path / "e").err
