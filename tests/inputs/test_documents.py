"""Reading PDFs and images, in real reader processes."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pypdfium2
import pytest
from PIL import Image, ImageOps
from reportlab.pdfgen.canvas import Canvas

from noneof import NoneofError
from noneof.detector.config.settings import Documents
from noneof.detector.encoding.preprocess.layout import layout_vector
from noneof.inputs import media
from noneof.inputs.documents import ocr, rapid, reader
from noneof.inputs.documents.images import ImageFile
from noneof.inputs.documents.numbering import page_number
from noneof.inputs.documents.page import MAX_PAGES
from noneof.inputs.documents.pages import PageSource
from noneof.inputs.example import Example
from noneof.support.cache import Cache
from tests.samples import DATA, LINES, needs_data, scan, thorough, write_pdf
from tests.tiny import LABELS, TEXTS

WORDS = " ".join(LINES).split()
needs_tesseract = pytest.mark.skipif(
    not shutil.which("tesseract"), reason="Tesseract is not installed"
)


@pytest.fixture(scope="module")
def read():
    shared = reader.DocumentReader(Documents(), None, Cache())

    def read(path, password=None, **settings):
        shared.settings, shared.password = Documents(**settings), password
        return shared.read([Example("1", path=path)])[0]

    return read


def same_words(first, second):
    assert first.words.texts == second.words.texts
    assert np.abs(np.array(first.words.boxes) - second.words.boxes).max() <= 10


def test_a_pdf_gives_words_boxes_and_pixels(tmp_path, read):
    (page,) = read(write_pdf(tmp_path / "a.PDF")).pages
    assert (page.words.texts, page.text_source) == (WORDS, "text layer")
    left, top, _, bottom = page.words.boxes[0]
    assert left == pytest.approx(1000 * 60 / 595, abs=2)
    assert top < 1000 * 80 / 842 <= bottom
    rows = np.flatnonzero(np.asarray(page.image.convert("L")).min(axis=1) < 200)
    assert rows[0] / 224 == pytest.approx(top / 1000, abs=0.01)


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotate_and_cropbox(tmp_path, read, degrees):
    pages = []
    for rotation in (0, degrees):
        pdf = pypdfium2.PdfDocument(write_pdf(tmp_path / "a.pdf"))
        pdf[0].set_cropbox(40, 715, 440, 815)
        pdf[0].set_rotation(rotation)
        pdf.save(tmp_path / f"{rotation}.pdf")
        pages += read(tmp_path / f"{rotation}.pdf").pages
    assert pages[0].words.texts == " ".join(LINES[:3]).split()
    assert pages[0].words.boxes[0][0] == pytest.approx(1000 * 20 / 400, abs=2)
    same_words(*pages)
    np.testing.assert_array_equal(pages[0].image, pages[1].image)


@pytest.mark.parametrize(
    "settings",
    [{}, {"ocr_letters": 200}, pytest.param({"ocr": "tesseract"}, marks=needs_tesseract)],
)
@pytest.mark.parametrize("degrees", [90, thorough(180), thorough(270)])
def test_scans_are_put_upright(tmp_path, read, settings, degrees):
    image = Image.new("L", (640, 800), "white")
    # Reading in full detail is slow, and needs few lines to find the way up.
    for top in (0, 220, 440) if settings else (0,):
        image.paste(scan().crop((0, 0, 640, 240)), (0, top))
    image.save(tmp_path / "upright.png")
    image.rotate(degrees, expand=True).save(tmp_path / "turned.png")
    upright, turned = (
        read(tmp_path / name, **settings).pages[0] for name in ("upright.png", "turned.png")
    )
    assert upright.text_source == "ocr"
    assert len(set(upright.words.texts) & set(WORDS)) >= len(set(WORDS)) - 1
    same_words(upright, turned)
    source = PageSource(Documents(**settings), None, Cache())
    shown = [source.picture(Example("", path=tmp_path / n)) for n in ("upright.png", "turned.png")]
    assert np.abs(np.subtract(*(np.asarray(each, float) for each in shown))).mean() < 3


def test_ocr_stops_at_enough_letters_but_finds_every_line_and_the_page_number(tmp_path, read):
    image = Image.new("L", (640, 900), "white")
    image.paste(scan())
    image.paste(scan(["Page 2 of 3"]), (200, 790))
    image.save(tmp_path / "a.png")
    whole, start = (read(tmp_path / "a.png", ocr_letters=count) for count in (1000, 60))
    assert (whole.pages[0].words.texts[:-4], whole.truncated) == (WORDS, False)
    (page,) = start.pages
    assert (page.text, start.truncated) == (" ".join([*LINES[:2], "Page 2 of 3"]), True)
    assert (len(page.words.skipped), page_number(page.words)) == (2, (2, 3))
    layouts = [layout_vector(each, Documents()) for each in (page, whole.pages[0])]
    assert np.corrcoef(layouts)[0, 1] > 0.98


def test_a_scan_with_a_typed_stamp_still_gets_ocr(tmp_path, read):
    canvas = Canvas(str(tmp_path / "a.pdf"), pagesize=(640, 400))
    canvas.drawInlineImage(scan(), 0, 0, 640, 400)
    canvas.drawString(500, 10, "Received")
    canvas.save()
    (page,) = read(tmp_path / "a.pdf").pages
    assert page.text_source == "ocr"
    assert "harbour" in page.words.texts


def saved_forms():
    grey, exif = scan(), Image.Exif()
    exif[0x0112] = 6
    ink = Image.new("RGBA", grey.size, "black")
    ink.putalpha(ImageOps.invert(grey))
    return {
        "cmyk.jpg": (grey.convert("CMYK"), {"quality": 95}),
        "sideways.jpg": (grey.rotate(90, expand=True), {"exif": exif, "quality": 95}),
        "palette.png": (grey.convert("RGB").quantize(32), {}),
        "alpha.webp": (ink, {"lossless": True}),
        "deep.tif": (Image.fromarray(np.asarray(grey).astype("uint16") * 257), {}),
        "fax.tif": (grey.resize((640, 200)), {"dpi": (200, 100)}),
    }


@pytest.mark.parametrize("name", saved_forms())
def test_image_forms_give_the_same_pixels(tmp_path, name):
    image, options = saved_forms()[name]
    image.save(tmp_path / name, **options)
    with open(tmp_path / name, "rb") as file:
        seen = ImageFile(file).render(0, 2000)
    assert np.abs(np.asarray(seen.convert("L"), float) - np.asarray(scan())).mean() < 3


def test_blank_pages_are_passed_over_and_the_cap_is_reported(tmp_path, read):
    path = write_pdf(tmp_path / "a.pdf", [[], LINES, [], LINES, LINES])
    assert [(page.number) for page in read(path).pages] == [2, 4, 5]
    assert not read(path, max_pages=3).truncated
    assert read(path, max_pages=2).truncated
    blank = Image.new("L", (640, 400), "white")
    blank.save(tmp_path / "a.tiff", save_all=True, append_images=[scan()])
    assert [page.number for page in read(tmp_path / "a.tiff").pages] == [2]


def test_unreadable_files_say_why(tmp_path, read):
    assert "blank" in str(read(write_pdf(tmp_path / "blank.pdf", [[], []])))
    locked = write_pdf(tmp_path / "locked.pdf", encrypt="sesame")
    assert "--password" in str(read(locked))
    assert "does not open" in str(read(locked, "barley"))
    assert read(locked, "sesame").pages[0].words.texts == WORDS
    scan().save(tmp_path / "a.jpg")
    for whole in (write_pdf(tmp_path / "a.pdf", [LINES] * 3), tmp_path / "a.jpg"):
        whole.write_bytes(whole.read_bytes()[: int(0.7 * whole.stat().st_size)])
        assert "cut short" in str(read(whole))


def test_limits(tmp_path, read):
    Image.new("1", (10_001, 10_000)).save(tmp_path / "huge.png")
    assert "100,000,000 pixels" in str(read(tmp_path / "huge.png"))
    assert "5,001 pages" in str(read(write_pdf(tmp_path / "long.pdf", [[]] * (MAX_PAGES + 1))))
    poster = read(write_pdf(tmp_path / "poster.pdf", size=(14_400, 14_400)))
    assert poster.pages[0].words.texts == WORDS
    with (tmp_path / "heavy.pdf").open("wb") as file:
        file.truncate(media.MAX_FILE_BYTES + 1)
    assert (
        "over 500 MB"
        in next(media.screened(Example("1", path=tmp_path / "heavy.pdf"), "documents")).error
    )


FAULTY_WORKER = """
import os, time
from noneof.inputs.documents import pages, worker
usual = pages.PageSource.read
def read(self, example):
    if example.id == "crash": os.abort()
    if example.id == "hang": time.sleep(600)
    return usual(self, example)
pages.PageSource.read = read
worker.main()
"""


def test_a_crash_or_a_hang_costs_only_its_own_row(own_readers, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "WORKER", (sys.executable, "-c", FAULTY_WORKER))
    path = write_pdf(tmp_path / "a.pdf")
    examples = [Example(name, path=path) for name in ("crash", "good", "hang", "crash", "good")]
    results = reader.DocumentReader(Documents(timeout=3), None, Cache()).read(examples)
    assert ["crashed" in str(results[n]) for n in (0, 3)] == [True, True]
    assert "over 3 seconds" in str(results[2])
    assert results[1].pages[0].words.texts == results[4].pages[0].words.texts == WORDS


def test_ocr_is_cached_by_content(monkeypatch):
    def render(turns):
        return scan(["Cached by content"]).convert("RGB")

    _, words = ocr.recognise(render, Documents(), Cache())
    monkeypatch.setattr(rapid, "read_page", lambda *_: pytest.fail("OCR ran again"))
    assert ocr.recognise(render, Documents(), Cache())[1] == words
    assert words.texts == ["Cached", "by", "content"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads the list of loaded libraries from /proc")
def test_ocr_loads_no_display_library():
    code = "from rapidocr import RapidOCR; RapidOCR(); print(open('/proc/self/maps').read())"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout
    assert "cv2" in loaded
    assert not [name for name in ("libGL.", "libglib", "/libX11.so") if name in loaded]


@needs_tesseract
def test_a_missing_language_is_refused_at_once():
    with pytest.raises(NoneofError, match="no data for 'klingon'"):
        reader.DocumentReader(Documents(ocr="tesseract", language="klingon"), None, Cache())


@needs_data
def test_a_real_page_and_its_rotated_copy(read):
    names = (f"nics-background-checks-2015-11{suffix}.pdf" for suffix in ("", "-rotated"))
    same_words(*(read(DATA / "awkward" / name).pages[0] for name in names))
    upright, sideways = read(DATA / "awkward" / "cardinal.pdf", max_pages=2, ocr_letters=300).pages
    same_words(upright, sideways)


@needs_tesseract
def test_tesseract_with_a_users_own_data_folder(own_readers, tmp_path, monkeypatch):
    listing = subprocess.check_output(["tesseract", "--list-langs"], text=True)
    shutil.copy(Path(listing.split('"')[1], "eng.traineddata"), tmp_path)
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))
    scan().save(tmp_path / "scan.png")
    own = reader.DocumentReader(Documents(ocr="tesseract"), None, Cache(False))
    assert "harbour" in own.read([Example("1", path=tmp_path / "scan.png")])[0].pages[0].words.texts


@needs_tesseract
def test_fit_names_both_models_and_a_setting_without_effect(model, noneof, tmp_path):
    for number in range(0, len(TEXTS), 4):
        write_pdf(tmp_path / "sorted" / LABELS[number] / f"{number}.pdf", [[TEXTS[number]]])
    models = "--model", model(), "--vision-model", model("vit")
    ocr = "--ocr", "tesseract", "--set", "documents.ocr_letters=300"
    run = noneof("fit", tmp_path / "sorted", *models, *ocr, "--out", tmp_path / "detector")
    assert f"Model: {model()}, {model('vit')}." in run.out
    assert "applies to RapidOCR only" in run.err
