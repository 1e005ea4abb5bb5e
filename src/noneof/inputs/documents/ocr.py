"""Words from pixels. Each engine also says how many quarter turns put the page upright."""

import hashlib
import json
import shutil
import subprocess
from contextlib import suppress
from dataclasses import astuple

from PIL.Image import Image

from noneof.errors import NoneofError, listed, require
from noneof.inputs.documents.images import Render
from noneof.inputs.documents.page import Words
from noneof.inputs.documents.settings import PageSettings
from noneof.support.cache import Cache, digest

OCR_SIDE = 2000
_CACHE_VERSION = 2


def recognise(render: Render, settings: PageSettings, cache: Cache) -> tuple[Image, Words]:
    """The upright page and its words."""
    image = render(0)
    pixels = hashlib.sha256(image.tobytes()).hexdigest()
    key = digest("ocr", _CACHE_VERSION, pixels, image.size, settings.ocr, settings.language)
    if settings.ocr_letters and settings.ocr == "rapidocr":
        key = digest(key, settings.ocr_letters)
    if saved := cache.get([key]).get(key):
        turns, *fields = json.loads(saved)
        return render(turns), Words.from_json(*fields)
    if settings.ocr == "tesseract":
        turns, words = _tesseract(render, settings)
    else:
        from noneof.inputs.documents import rapid

        turns, words = rapid.read_page(render, settings.ocr_letters)
    cache.put({key: json.dumps([turns, *astuple(words)]).encode()})
    return render(turns), words


def check_engine(settings: PageSettings) -> None:
    """A missing engine is the caller's fault, so it must not turn every scan unreadable."""
    if settings.ocr != "tesseract":
        return
    require("tesseract", "pytesseract", what="Reading with Tesseract")
    if not shutil.which("tesseract"):
        raise NoneofError("Tesseract is not on the PATH. Install it, or use --ocr rapidocr.")
    answer = subprocess.run(["tesseract", "--list-langs"], capture_output=True, text=True)
    installed = answer.stdout.splitlines()[1:]
    if missing := set((settings.language or "eng").split("+")) - set(installed):
        raise NoneofError(
            f"Tesseract has no data for {listed(sorted(missing))}. "
            f"Install it, or choose from {listed(installed)}."
        )


def _tesseract(render: Render, settings: PageSettings) -> tuple[int, Words]:
    import pytesseract

    options = {"timeout": settings.timeout, "output_type": pytesseract.Output.DICT}
    turns = 0
    # Orientation fails on pages with little text, which are then read as they lie.
    with suppress(pytesseract.TesseractError):
        found = pytesseract.image_to_osd(render(0).convert("L"), **options)
        turns = found["orientation"] // 90 if found["orientation_conf"] >= 2 else 0
    image, words = render(turns), Words()
    table = pytesseract.image_to_data(image.convert("L"), settings.language or "eng", **options)
    columns = (table.get(name, ()) for name in ("text", "left", "top", "width", "height"))
    for text, left, top, width, height in zip(*columns, strict=True):
        if text.strip():
            x, y = left / image.width, top / image.height
            words.add(text, x, y, x + width / image.width, y + height / image.height)
    return turns, words
