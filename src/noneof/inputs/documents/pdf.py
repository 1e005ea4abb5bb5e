"""PDF files, through PDFium. It is not thread-safe, so only reader processes load this."""

import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from ctypes import c_int, c_ushort, sizeof
from os import SEEK_END
from typing import IO

import pypdfium2 as pdfium
import pypdfium2.raw as raw
from PIL.Image import Image

from noneof.errors import UnreadableError
from noneof.inputs.documents.page import Words

# A scan may carry a typed stamp or page number, which is no text layer.
_STAMP_WORDS = 12
_LINE_END_HYPHENS = "\x02\ufffe"
_CODE_POINTS = 0x110000
_GRID = 100_000
_LONGEST_VALUE = 20_000
_TEXT_FIELDS = raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX


class PdfFile:
    def __init__(self, stream: IO[bytes], password: str | None) -> None:
        self._stream, self._password = stream, password
        self._pdf = open_pdf(stream, password)
        if self._pdf.get_formtype() == raw.FORMTYPE_XFA_FULL:
            self._pdf.close()
            raise UnreadableError(
                "this is a dynamic XFA form, which only Adobe's programs show; print it to a new PDF"
            )
        if _is_cut_short(stream) and not raw.FPDF_DocumentHasValidCrossReferenceTable(self._pdf):
            self._pdf.close()
            raise UnreadableError("the PDF is cut short; get a fresh copy")
        self._pdf.init_forms()
        self._current: tuple[int, pdfium.PdfPage] | None = None

    def __len__(self) -> int:
        return len(self._pdf)

    def text_layer(self, index: int) -> tuple[Words, bool]:
        """The page's words, and whether they can stand in for OCR. Turns the page upright."""
        page = self._page(index)
        text = page.get_textpage()
        rotation = _upright_rotation(text, page.get_rotation())
        if rotation != page.get_rotation():
            # PDFium orders the words by how the page is displayed, so read them again.
            page.set_rotation(rotation)
            text = page.get_textpage()
        words, unmapped = _words(page, text)
        if _is_garbled("".join(words.texts), unmapped):
            return Words(), False
        return words, len(words.texts) > _STAMP_WORDS or bool(words.texts and not _is_scan(page))

    def add_field_values(self, index: int, words: Words) -> None:
        for value in _field_values(self._pdf, self._page(index)) if self._pdf.formenv else ():
            words.insert(value)

    def render(self, index: int, side: int, turns: int = 0) -> Image:
        """The page with its longer edge at `side` pixels, whatever its size on paper."""
        page = self._page(index)
        bitmap = page.render(scale=side / max(page.get_size()), rotation=-90 * turns % 360)
        image: Image = bitmap.to_pil().convert("RGB")
        return image

    def excerpt(self, pages: range) -> bytes:
        from noneof.inputs.documents.pdf_parts import part_of

        self._stream.seek(0)
        return part_of(self._stream.read(), pages, self._password)

    def close(self) -> None:
        self._pdf.close()

    def _page(self, index: int) -> pdfium.PdfPage:
        if self._current is None or self._current[0] != index:
            if self._current:
                self._current[1].close()
            self._current = index, self._pdf[index]
        return self._current[1]


def open_pdf(stream: IO[bytes], password: str | None) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(stream, autoclose=True)
    except pdfium.PdfiumError as error:
        if error.err_code != raw.FPDF_ERR_PASSWORD:
            raise UnreadableError("the PDF is damaged or cut short; get a fresh copy") from None
    if password is None:
        raise UnreadableError("the PDF is locked; give its password with --password")
    try:
        return pdfium.PdfDocument(stream, password=password, autoclose=True)
    except pdfium.PdfiumError:
        raise UnreadableError(
            "the PDF is locked, and the password given does not open it"
        ) from None


def _is_cut_short(stream: IO[bytes]) -> bool:
    stream.seek(max(stream.seek(0, SEEK_END) - 4096, 0))
    return b"%%EOF" not in stream.read()


def _upright_rotation(text: pdfium.PdfTextPage, stated: int) -> int:
    """The /Rotate under which most letters stand upright."""
    count = text.count_chars()
    turns: Counter[int] = Counter()
    for index in range(0, count, max(count // 200, 1)):
        if chr(raw.FPDFText_GetUnicode(text, index) % _CODE_POINTS).isalnum():
            turns[round(raw.FPDFText_GetCharAngle(text, index) / (math.pi / 2)) % 4] += 1
    for turn, letters in turns.most_common(1):
        if letters >= 10 and letters > 0.6 * turns.total():
            return -90 * turn % 360
    return stated


def _words(page: pdfium.PdfPage, text: pdfium.PdfTextPage) -> tuple[Words, int]:
    """The words inside the crop box, and how many of their letters have no Unicode map."""
    handle, words, unmapped = text.raw, Words(), 0
    codes = (raw.FPDFText_GetUnicode(handle, index) for index in range(text.count_chars()))
    letters = [chr(code % _CODE_POINTS) for code in codes]
    to_page = _page_transform(page)
    first, last = raw.FS_RECTF(), raw.FS_RECTF()
    start = 0
    for end, letter in enumerate([*letters, " "]):
        if not letter.isspace() and letter not in _LINE_END_HYPHENS:
            continue
        if end > start:
            raw.FPDFText_GetLooseCharBox(handle, start, first)
            raw.FPDFText_GetLooseCharBox(handle, end - 1, last)
            x0, y0 = to_page(min(first.left, last.left), max(first.top, last.top))
            x1, y1 = to_page(max(first.right, last.right), min(first.bottom, last.bottom))
            if 0 <= x0 + x1 <= 2 and 0 <= y0 + y1 <= 2:
                # PDFium gives letters outside the basic plane as surrogate pairs.
                word = "".join(letters[start:end]).encode("utf-16", "surrogatepass")
                words.add(word.decode("utf-16", "replace"), x0, y0, x1, y1)
                for index in range(start, end):
                    unmapped += raw.FPDFText_HasUnicodeMapError(handle, index) == 1
        start = end + 1
    return words, unmapped


def _field_values(pdf: pdfium.PdfDocument, page: pdfium.PdfPage) -> Iterator[Words]:
    """The words in each filled field of a form, spread evenly over the field."""
    to_page, area = _page_transform(page), raw.FS_RECTF()
    buffer = (c_ushort * _LONGEST_VALUE)()
    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        field = raw.FPDFPage_GetAnnot(page, number)
        is_shown = not raw.FPDFAnnot_GetFlags(field) & raw.FPDF_ANNOT_FLAG_HIDDEN
        is_text = raw.FPDFAnnot_GetFormFieldType(pdf.formenv, field) in _TEXT_FIELDS
        size = raw.FPDFAnnot_GetFormFieldValue(pdf.formenv, field, buffer, sizeof(buffer))
        raw.FPDFAnnot_GetRect(field, area)
        raw.FPDFPage_CloseAnnot(field)
        if is_shown and is_text and 2 < size <= sizeof(buffer):
            texts, words = bytes(buffer)[: size - 2].decode("utf-16-le", "replace").split(), Words()
            (x0, y0), (x1, y1) = to_page(area.left, area.top), to_page(area.right, area.bottom)
            for at, text in enumerate(texts):
                left, right = (x0 + (x1 - x0) * edge / len(texts) for edge in (at, at + 1))
                words.add(text, left, y0, right, y1)
            yield words


def _page_transform(page: pdfium.PdfPage) -> Callable[[float, float], tuple[float, float]]:
    """From PDF points to shares of the displayed page, which allows for /Rotate and CropBox."""

    def displayed(x: float, y: float) -> complex:
        across, down = c_int(), c_int()
        raw.FPDF_PageToDevice(page, 0, 0, _GRID, _GRID, 0, x, y, across, down)
        return complex(across.value, down.value) / _GRID

    origin = displayed(0, 0)
    along_x, along_y = (displayed(1000, 0) - origin) / 1000, (displayed(0, 1000) - origin) / 1000

    def transform(x: float, y: float) -> tuple[float, float]:
        point = origin + x * along_x + y * along_y
        return point.real, point.imag

    return transform


def _is_garbled(text: str, unmapped: int) -> bool:
    # Leaders, rules and amounts are ordinary on forms and tables.
    marks = Counter(unicodedata.category(letter) for letter in text if letter not in "._-–—=*$%,()")
    broken = sum(marks[category] for category in ("Cc", "Co", "Cn")) + text.count("\ufffd")
    readable = sum(count for category, count in marks.items() if category[0] in "LNM")
    return max(broken, unmapped) > 0.3 * len(text) or readable < 0.5 * marks.total()


def _is_scan(page: pdfium.PdfPage) -> bool:
    width, height = page.get_size()
    bounds = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    return bool(sum((x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in bounds) > 0.5 * width * height)
