"""Scans get the larger vision model. Tiny ones stand in; the benchmarks run the real ones."""

from dataclasses import replace

import pytest

from noneof.detector.config.choices import Choices
from noneof.detector.config.models import LARGE_VISION_MODEL, VISION_MODEL
from noneof.detector.fitting import scans
from noneof.inputs.example import Example
from noneof.inputs.loader import Loader
from noneof.support.cache import Cache
from tests.samples import write_pdf


@pytest.mark.parametrize(
    ("scanned", "named", "expected"),
    [
        (2, {}, LARGE_VISION_MODEL),
        (1, {}, VISION_MODEL),
        (3, {"documents": {"vision_model": VISION_MODEL}}, VISION_MODEL),
    ],
)
def test_the_vision_model_follows_most_files(scanned, named, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(scans, "find_model", lambda name: name)
    files = [Example(str(n), path=write_pdf(tmp_path / f"{n}.pdf")) for n in range(3)]
    files[:scanned] = [replace(f, words=("a",), boxes=((0, 0, 9, 9),)) for f in files[:scanned]]
    choices = Choices(None, named)
    config = choices.config().model_copy(update={"precision": "int8"})
    loader = Loader("documents", config.documents, 4, None, False, Cache(), None, needs_images=True)
    chosen = scans.for_scans(choices, config, files, loader)
    assert chosen.config().documents.vision_model == expected
