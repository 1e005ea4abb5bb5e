"""A detector that a release saved opens, whole, in every later one."""

import json

import pytest

from noneof import Detector
from noneof.storage.folder import FORMAT
from noneof.verdict import as_row
from tests.release.make_detectors import SAVED, inputs_of
from tests.samples import write_pdf


@pytest.mark.parametrize("name", ["text", "scorers", "documents"])
@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_an_old_detector_judges_explains_updates_and_saves(version, name, tmp_path):
    folder = SAVED / f"format-{version}"
    inputs, lines = inputs_of(name, folder), (folder / f"{name}.jsonl").read_text().splitlines()
    Detector.load(folder / name).save(tmp_path / "again")
    for detector in (Detector.load(tmp_path / "again"), Detector.load(folder / name)):
        for verdict, expected in zip(detector.predict(inputs), map(json.loads, lines), strict=True):
            # Pages depend on the fonts that the machine draws them with.
            close = pytest.approx(expected, abs=0.15 if name == "documents" else 0.002)
            assert {key: as_row(verdict)[key] for key in expected} == close
    assert (
        detector.explain(inputs[:1])[0].neighbours[0].label
        == detector.classes[detector._fitted.rows.plan.classes[0]]
    )
    new = write_pdf(tmp_path / "new.pdf") if name == "documents" else "one more late parcel"
    updated = detector.update([new], detector.classes[:1])
    assert updated.summary()["rows"] == detector.summary()["rows"] + 1
