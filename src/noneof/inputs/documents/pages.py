"""A file to its pages: the text layer where there is one, else OCR. Runs in a reader process."""

import functools
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace

from PIL.Image import Image, Resampling

from noneof.errors import UnreadableError
from noneof.inputs.documents import paper
from noneof.inputs.documents.images import ImageFile, Render, ink_share
from noneof.inputs.documents.ocr import OCR_SIDE, recognise
from noneof.inputs.documents.page import BLANK, MAX_PAGES, SEPARATOR, Document, Page, Words
from noneof.inputs.documents.pdf import PdfFile
from noneof.inputs.documents.settings import PageSettings
from noneof.inputs.documents.text_files import TextFile
from noneof.inputs.documents.text_layer import is_borne_out, looks_wrong
from noneof.inputs.example import Example
from noneof.inputs.formats import IMAGELESS
from noneof.support.cache import Cache

# Blank pages do not count towards the page cap, up to this many.
_MAX_BLANK_PAGES = 50
# Shares of ink: under the first nothing is worth OCR; under the second, wordless marks are dirt.
_NO_INK = 1e-5
_SPECKS = 0.005
_PICTURE_SIDE = 1800
_FEW_WORDS = 40

File = PdfFile | ImageFile | TextFile


@dataclass
class PageSource:
    settings: PageSettings
    password: str | None = field(repr=False)
    cache: Cache
    on_page: Callable[[], None] = lambda: None

    def count(self, example: Example) -> int:
        with closing(self._open(example)) as file:
            return len(file)

    def read(self, example: Example) -> Document:
        cap, pages = self.settings.page_cap, []
        with closing(self._open(example)) as file:
            indices = [example.page - 1] if example.page else range(len(file))
            for seen, index in enumerate(indices, start=1):
                if isinstance(page := self._page(file, index, example), Page):
                    pages.append(page)
                self.on_page()
                if len(pages) == cap or seen - len(pages) == _MAX_BLANK_PAGES:
                    break
        if not pages:
            what = "the page is" if len(indices) == 1 else f"all {seen} pages read are"
            raise UnreadableError(f"{what} {page}; check the scan or the export")
        return Document(pages, seen < len(indices) or any(page.words.skipped for page in pages))

    def picture(self, example: Example) -> Image:
        """A page large enough for a person to read. One that needs OCR is turned as OCR read it."""
        with closing(self._open(example)) as file:
            index = (example.page or 1) - 1
            if not 0 <= index < len(file):
                raise UnreadableError(f"the file has {len(file)} page(s)")
            if isinstance(stated := self._as_stated(file, index, example), Page):
                return file.render(index, _PICTURE_SIDE)
            render = functools.cache(functools.partial(file.render, index, OCR_SIDE))
            return self._as_seen(render, index, stated).image

    def excerpt(self, example: Example) -> bytes:
        """A file of just the example's pages, which are not encoded again."""
        first, last = example.pages or (1, 1)
        with closing(self._open(example)) as file:
            assert not isinstance(file, TextFile)
            return file.excerpt(range(first - 1, last))

    def _open(self, example: Example) -> File:
        if example.suffix in IMAGELESS:
            return TextFile(example)
        with example.open() as stream:
            is_pdf = b"%PDF-" in stream.read(1024)
        file = PdfFile(example.open(), self.password) if is_pdf else ImageFile(example.open())
        if not 0 < (count := len(file)) <= MAX_PAGES:
            file.close()
            raise UnreadableError(
                f"the file has {count:,} pages, and 1 to {MAX_PAGES:,} are read; split it"
            )
        return file

    def _page(self, file: File, index: int, example: Example) -> Page | str:
        """The page, or why it is none."""
        size, tidies = self.settings.image_size, self.settings.tidy and len(file) > 1
        page = self._as_stated(file, index, example)
        if not isinstance(page, Page):
            render = functools.cache(functools.partial(file.render, index, OCR_SIDE))
            if tidies and _is_a_back(file, index, render(0)):
                return BLANK
            page = self._as_seen(render, index, page)
        if not page.words.texts:
            if ink_share(page.image) < _SPECKS or (tidies and paper.is_only_dirt(page.image)):
                return BLANK
            page.text_source = "none"
        if tidies and paper.says_it_is_blank(page.words):
            return BLANK
        if tidies and paper.is_separator(page.image, page.words):
            return SEPARATOR
        return replace(page, image=page.image.resize((size, size), Resampling.BICUBIC))

    def _as_stated(self, file: File, index: int, example: Example) -> Page | Words:
        """The page, if its words are there without OCR. Otherwise what words there are."""
        side = OCR_SIDE if isinstance(file, ImageFile) else 3 * self.settings.image_size
        if example.words is not None and index == 0:
            words = Words(list(example.words), list(example.boxes or ()))
            return Page(1, file.render(0, side), words, "supplied")
        words, complete = file.text_layer(index)
        if isinstance(file, PdfFile) and self.settings.tidy:
            file.add_field_values(index, words)
        if isinstance(file, TextFile):
            return Page(index + 1, file.render(index, side), words, "text file")
        has_ocr = self.settings.ocr != "none"
        checks = has_ocr and self.settings.tidy
        if (has_ocr and not complete) or (checks and looks_wrong(words)):
            return words
        image = file.render(index, side)
        is_whole = not checks or not paper.has_unread_lines(image, words)
        return Page(index + 1, image, words, "text layer") if is_whole else words

    def _as_seen(self, render: Render, index: int, stated: Words) -> Page:
        if ink_share(render(0)) > _NO_INK:
            flat = functools.cache(lambda turns: paper.flattened(render(turns)))
            settings = self.settings
            if len(stated.texts) > _FEW_WORDS:
                # To compare with a text layer, OCR must read the whole page.
                settings = settings.model_copy(update={"ocr_letters": 0})
            image, seen = recognise(flat if settings.tidy else render, settings, self.cache)
            # OCR cuts a few words differently, which is no reason to prefer it.
            adds_words = len(seen.texts) > (1.2 if self.settings.tidy else 1) * len(stated.texts)
            if adds_words or (self.settings.tidy and not is_borne_out(stated, seen)):
                return Page(index + 1, image, seen, "ocr")
        return Page(index + 1, render(0), stated, "text layer")


def _is_a_back(file: File, index: int, image: Image) -> bool:
    if paper.is_bare(image):
        return True
    others = [other for other in (index - 1, index + 1) if 0 <= other < len(file)]
    return paper.is_faint(image) and any(
        paper.shows_through(image, file.render(other, OCR_SIDE // 2)) for other in others
    )
