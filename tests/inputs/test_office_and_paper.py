"""What a reader sees of a Word file, a web page, a fax and a separator sheet."""

import io
import zipfile

import numpy as np
import pytest
from PIL import Image, ImageDraw
from PIL.ExifTags import Base
from PIL.TiffImagePlugin import AppendingTiffWriter

from noneof.detector.config.settings import Documents
from noneof.inputs.documents import paper
from noneof.inputs.documents.images import ImageFile
from noneof.inputs.documents.pages import PageSource
from noneof.inputs.example import Example
from noneof.inputs.markup import visible_text
from noneof.inputs.word import word_text
from noneof.support.cache import Cache
from tests.inputs.test_inbox import read_pages
from tests.inputs.test_mail import REPORTED
from tests.samples import needs_data, noise_image, page

INSTRUCTIONS = "Put this sheet before each document, and do not fold or staple it. " * 4


def test_word_gives_its_line_breaks_and_headers_but_nothing_hidden():
    parts = {
        "header1": "<r><t>Harbour Ltd</t></r>",
        "document": "<r><t>Invoice</t><br/><t>Total</t><tab/><t>Due</t></r>"
        "<r><rPr><vanish/></rPr><t>secret</t></r><del><r><t>gone</t></r></del>",
    }
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, runs in parts.items():
            archive.writestr(f"word/{name}.xml", f'<part xmlns="urn:word"><p>{runs}</p></part>')
    assert word_text(file).split() == ["Harbour", "Ltd", "Invoice", "Total", "Due"]


def test_blocks_of_html_part_words():
    html = "<dl><dt>Total</dt><dd>Due</dd></dl>to<blockquote>day</blockquote><b>n</b>ow"
    assert visible_text(html).replace(">", "").split() == ["Total", "Due", "to", "day", "now"]


def test_a_thumbnail_is_no_page():
    with AppendingTiffWriter(file := io.BytesIO()) as writer:
        for side, is_thumbnail in [(60, 0), (10, 1), (70, 0)]:
            noise_image(0, side).save(writer, "TIFF", tiffinfo={Base.NewSubfileType: is_thumbnail})
            writer.newFrame()
        tiff = ImageFile(io.BytesIO(file.getvalue()))
    assert [tiff.render(n, 100).width for n in range(len(tiff))] == [60, 70]
    assert Image.open(io.BytesIO(tiff.excerpt(range(1, 2)))).width == 70


@pytest.mark.parametrize(("orientation", "size"), [(1, (200, 300)), (6, (300, 200))])
def test_a_fax_is_stretched_the_right_way(orientation, size):
    tags = {Base.Orientation: orientation}
    Image.new("L", (200, 150)).save(file := io.BytesIO(), "TIFF", dpi=(200, 100), tiffinfo=tags)
    assert ImageFile(io.BytesIO(file.getvalue())).render(0, 1000).size == size


@needs_data
def test_a_phones_photo_is_read():
    (photo,) = read_pages(REPORTED / "53-photo.heic", ocr_letters=100)
    assert "invoice" in " ".join(photo.words.texts).lower()


def sheet(bar_length, angle=0):
    image = Image.new("L", (600, 840), "white")
    for left, width in np.c_[[200, 230, 250, 290, 310], [18, 7, 18, 7, 18]] if bar_length else ():
        ImageDraw.Draw(image).rectangle((left, 200, left + width, 200 + bar_length), "black")
    return image.rotate(angle, Image.Resampling.BICUBIC, fillcolor="white")


@pytest.mark.parametrize(
    ("image", "text", "is_separator"),
    [
        *((sheet(400, angle), "", True) for angle in (0, 2, -7, 90)),
        (sheet(400, 3), INSTRUCTIONS, True),
        (sheet(0), f"Trennblatt {INSTRUCTIONS}", True),
        (sheet(90), f"{INSTRUCTIONS} Batch separator", True),
        (sheet(90), f"Parcel label {INSTRUCTIONS}", False),
        (sheet(0), f"Job separation notice {INSTRUCTIONS}", False),
        (sheet(0), f"{INSTRUCTIONS} We ordered a box of separator sheets.", False),
    ],
)
def test_a_separator_sheet_is_known_at_a_slant_and_with_instructions(image, text, is_separator):
    assert paper.is_separator(image, page(text).words) == is_separator


@needs_data
@pytest.mark.parametrize("name", ["tilted", "with-instructions"])
def test_the_reported_separator_sheets(name):
    source = PageSource(Documents(ocr_letters=100, max_pages=3), None, Cache(False))
    read = source.read(Example("x", path=REPORTED / f"57-separator-{name}.pdf"))
    assert [each.number for each in read.pages] == [1, 3, 4]
