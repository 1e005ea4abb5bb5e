"""Each stated limit, just below and just above. Large inputs run with capped memory and time.

The page timeout is in the document reader's tests, and the service's queue in its own.
"""

import json
import subprocess
import sys

import numpy as np
import pytest
import requests
import soundfile
from PIL import Image, ImageDraw

from noneof import Detector
from noneof.detector.config.settings import Documents
from noneof.inputs.audio import read_sound
from noneof.inputs.documents.reader import DocumentReader
from noneof.inputs.example import Example
from noneof.support.cache import Cache
from tests.release.make_detectors import SAVED
from tests.samples import LINES, write_pdf
from tests.web.serving import serving

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")
CAPPED = "bash", "-c", 'ulimit -d 3000000 -t 120; exec "$@"', "-", sys.executable, "-m", "noneof"


def outcomes(kind, *inputs):
    command = [*CAPPED, "predict", SAVED / "format-1" / kind, *inputs, "--format", "jsonl"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    rows = map(json.loads, run.stdout.splitlines())
    return [row["error"] or ("cut" if row["truncated"] else "whole") for row in rows]


def test_the_tokens_of_a_text(tmp_path):
    # The tiny model's four windows hold 64 tokens each.
    (tmp_path / "a.txt").write_text("\n".join("my " * count for count in (256, 257, 20_000_000)))
    assert outcomes("text", tmp_path / "a.txt") == ["whole", "cut", "cut"]


@pytest.mark.thorough
def test_the_pages_of_a_file(tmp_path):
    cases = [
        ([LINES] * 5, "whole"),
        ([LINES] * 6, "cut"),
        ([[]] * 49 + [LINES], "whole"),
        ([[]] * 50 + [LINES], "all 50 pages read are blank"),
        ([LINES] + [[]] * 4999, "cut"),
        ([LINES] + [[]] * 5000, "the file has 5,001 pages"),
    ]
    files = [write_pdf(tmp_path / f"{n}.pdf", pages) for n, (pages, _) in enumerate(cases)]
    for found, (_, expected) in zip(outcomes("documents", *files), cases, strict=True):
        assert found.startswith(expected)


@pytest.mark.thorough
def test_the_bytes_of_a_file_and_the_pixels_of_an_image(tmp_path):
    rows = []
    for name, width, size in [
        ("a", 10_000, 0),
        ("b", 10_001, 0),
        ("c", 99, 500_000_000),
        ("d", 99, 500_000_001),
    ]:
        image = Image.new("1", (width, width if size else 10_000), 1)
        ImageDraw.Draw(image).rectangle((10, 10, 60, 60), 0)
        with (tmp_path / f"{name}.png").open("wb") as file:
            image.save(file, "PNG")
            file.truncate(size or None)
        rows.append({"image": f"{name}.png", "words": ["parcel"], "boxes": [[9, 9, 90, 90]]})
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    largest, too_large, heaviest, too_heavy = outcomes("documents", tmp_path / "rows.json")
    assert (largest, heaviest) == ("whole", "whole")
    assert "100,000,000 pixels" in too_large
    assert "over 500 MB" in too_heavy


def test_the_rows_above_a_header(tmp_path):
    detector = Detector.load(SAVED / "format-1" / "text")
    for count in (299, 300):
        (tmp_path / f"{count}.csv").write_text(
            "Report,,\n" * count + "id,text,note\n1,my parcel,x\n"
        )
    assert len(detector.predict(tmp_path / "299.csv")) == 1
    assert "3 cells under a header of 1" in detector.predict(tmp_path / "300.csv")[-1].error


@pytest.mark.parametrize("extra", [0, 1])
def test_the_length_of_a_recording(tmp_path, extra):
    soundfile.write(tmp_path / "a.wav", np.full(120 * 16_000 + extra, 0.1), 16_000)
    samples, cut = read_sound(tmp_path / "a.wav", 120)
    assert (len(samples), cut) == (120 * 16_000, bool(extra))


def test_the_pages_that_are_judged_alone(tmp_path):
    reader = DocumentReader(Documents(per_page=True), None, Cache(enabled=False))
    for count in (500, 501):
        file = write_pdf(tmp_path / f"{count}.pdf", [[]] * count)
        pages = list(reader.split([Example("1", path=file)]))
        assert (len(pages), pages[-1].truncated) == (500, count > 500)


def test_the_inputs_and_bytes_of_a_request():
    with serving(SAVED / "format-1" / "text") as (_, port):

        def status(count, size=0):
            body = json.dumps({"texts": ["my parcel"] * count}).ljust(size)
            headers = {"Content-Type": "application/json"}
            address = f"http://127.0.0.1:{port}/v1/predict"
            return requests.post(address, body, headers=headers, timeout=60).status_code

        assert [status(256), status(257)] == [200, 413]
        assert [status(1, 20_000_000), status(1, 20_000_001)] == [200, 413]
