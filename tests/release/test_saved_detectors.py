"""A detector that a release saved opens, whole, in every later one."""

import json

import numpy as np
import pytest

from noneof import Detector
from noneof.detector.storage.migration import Saved, migrate
from noneof.verdict import as_row
from tests import tiny
from tests.release.make_detectors import JUNK, SAVED, inputs_of
from tests.samples import write_pdf

FROZEN = [
    (version, name)
    for version in sorted(int(each.name.removeprefix("format-")) for each in SAVED.glob("format-*"))
    for name in ["text", "scorers", "documents", *["learned"] * (version > 1)]
]


@pytest.mark.parametrize(("version", "name"), FROZEN)
def test_an_old_detector_judges_explains_updates_and_saves(version, name, tmp_path):
    folder = SAVED / f"format-{version}"
    inputs, lines = inputs_of(name, folder), (folder / f"{name}.jsonl").read_text().splitlines()
    Detector.load(folder / name).save(tmp_path / "again")
    for detector in (Detector.load(tmp_path / "again"), Detector.load(folder / name)):
        for verdict, expected in zip(detector.predict(inputs), map(json.loads, lines), strict=True):
            if name == "documents":
                # Pages depend a little on the fonts that the machine draws them with.
                assert verdict.p_value == pytest.approx(expected.pop("p_value"), abs=0.035)
            assert list(verdict.top) == expected.pop("top", [])
            close = pytest.approx(expected, abs=0.02 if name == "documents" else 0.002)
            assert {key: as_row(verdict)[key] for key in expected} == close
    assert (
        detector.explain(inputs[:1])[0].neighbours[0].label
        == detector.classes[detector._state.evidence.rows.classes[0]]
    )
    new = write_pdf(tmp_path / "new.pdf") if name == "documents" else "one more late parcel"
    updated = detector.update([new], detector.classes[:1])
    assert updated.summary()["rows"] == detector.summary()["rows"] + 1
    traffic, fresh = [f"{text} y" for text in JUNK], [f"{text} again" for text in tiny.TEXTS]
    if name == "documents":
        odd = [f"zebra quartz {'jinx ' * (n % 6)}{'ox ' * (n // 6)}" for n in range(30)]
        traffic = [write_pdf(tmp_path / f"t{n}.pdf", [[text]]) for n, text in enumerate(odd)]
        fresh = [write_pdf(tmp_path / f"f{n}.pdf", [[t]]) for n, t in enumerate(fresh[::4])]
    later = updated.adapt(traffic).calibrate(fresh)
    assert later.summary()["calibration"] == "fresh rows"
    assert name in ("scorers", "documents") or later.summary()["adapted"]["rows"] > 20


def test_a_calibration_set_of_format_1_is_told_from_the_training_rows():
    rows = {name: np.arange(5) for name in ("classes", "groups")}
    rows |= {"folds": np.array([-1, -1, -1, 0, 0]), "pages": np.array([1, 2, 1, 3, 1])}
    rows |= {"hashes": np.ones((5, 2), np.uint64), "features.0.vectors": np.arange(8)}
    manifest = {"format": 1, "classes": ["a"], "calibration": "split", "notes": {}}
    manifest |= {"kind": "text", "config": {"text": {}, "false_alarm": 0.05}}
    migrate(saved := Saved(manifest, {"expected": np.empty((0, 2))}, rows, []))
    assert saved.rows["classes"].tolist() == [0, 1, 2]
    assert saved.rows["calibration_set.features.0.vectors"].tolist() == [4, 5, 6, 7]


def test_a_detector_with_fields_judges_as_it_did_and_learns():
    detector = Detector.load(SAVED / "format-4/fields")
    expected = map(json.loads, (SAVED / "format-4/fields.jsonl").read_text().splitlines())
    for verdict, old in zip(detector.predict(inputs_of("fields", SAVED)), expected, strict=True):
        assert verdict.labels == old["labels"]
        risks = {name: own["risk"] for name, own in old["fields"].items()}
        assert {name: verdict.of(name).risk for name in risks} == pytest.approx(risks, abs=0.002)
    assert "legal" in detector.update(["See you in court"], [{"queue": "legal"}]).classes
