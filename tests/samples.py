"""Small generated inputs, and where the public data is."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from reportlab.pdfgen.canvas import Canvas

from benchmarks.suites import DATA
from noneof.inputs.documents.page import Page, Words

needs_data = pytest.mark.skipif(not DATA.exists(), reason=f"the public data is not at {DATA}")

LINES = [
    "The committee met on Monday morning",
    "and agreed to repair the harbour wall",
    "before the winter storms arrive",
    "at a cost of nine thousand pounds",
]


def write_pdf(path, pages=(LINES,), size=(595, 842), **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    canvas = Canvas(str(path), pagesize=size, **options)
    for lines in pages:
        for number, line in enumerate(lines):
            canvas.drawString(60, size[1] - 80 - 20 * number, line)
        canvas.showPage()
    canvas.save()
    return path


def scan(lines=LINES):
    image = Image.new("L", (640, 400), "white")
    for number, line in enumerate(lines):
        ImageDraw.Draw(image).text((30, 40 + 50 * number), line, font=ImageFont.load_default(28))
    return image


def page(text, seed=0):
    words = Words()
    for number, word in enumerate(text.split()):
        left, top = 0.1 * (number % 8), 0.05 * (number // 8)
        words.add(word, left, top, left + 0.09, top + 0.04)
    return Page(1, noise_image(seed, 224), words, "supplied")


def noise_image(seed, side=40):
    return Image.fromarray(
        np.random.default_rng(seed).integers(0, 255, (side, side, 3), dtype="uint8")
    )


def tone(hertz, seconds=0.4, rate=16_000):
    return np.sin(2 * np.pi * hertz * np.arange(int(seconds * rate)) / rate).astype("float32") / 2


def blobs(classes=4, rows=60, width=16, seed=0):
    """Known rows with their classes, more known rows, and rows from elsewhere."""
    rng = np.random.default_rng(seed)
    centres = 3 * rng.standard_normal((classes + 1, width))
    y = np.repeat(np.arange(classes), rows)
    train, known = (centres[y] + rng.standard_normal((len(y), width)) for _ in range(2))
    return train, y, known, centres[-1] + rng.standard_normal((rows, width))


def same_verdicts(first, second, tolerance=1e-4):
    """The stated tolerance: scores agree to 1 in 10,000 of their range."""
    assert [(v.status, v.closest) for v in first] == [(v.status, v.closest) for v in second]
    assert [v.review for v in first] == [v.review for v in second]

    def both(name):
        return np.array([[getattr(v, name) or 0 for v in verdicts] for verdicts in (first, second)])

    assert np.ptp(both("score"), axis=0).max() <= tolerance * max(np.abs(both("score")).max(), 1e-3)
    # A p-value moves by a whole step where a score passes that of a held-out row.
    for name, most in {
        "confidence": 20 * tolerance,
        "risk": 0.02,
        "p_value": max(0.02, 50 * tolerance),
    }.items():
        assert np.ptp(both(name), axis=0).max() <= most, name


MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


def thorough(*values):
    """A case of a test that runs only with --thorough."""
    return pytest.param(*values, marks=pytest.mark.thorough)
