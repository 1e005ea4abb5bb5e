"""A file to its pages: the text layer where there is one, else OCR. Runs in a reader process."""

import functools
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from PIL.Image import Resampling

from noneof.config.settings import Documents
from noneof.errors import UnreadableError
from noneof.inputs.documents.images import ImageFile, ink_share
from noneof.inputs.documents.ocr import OCR_SIDE, recognise
from noneof.inputs.documents.page import MAX_PAGES, Document, Page, TextSource, Words
from noneof.inputs.documents.pdf import PdfFile
from noneof.inputs.example import Example
from noneof.support.cache import Cache

# Blank pages do not count towards the page cap, up to this many.
_MAX_BLANK_PAGES = 50
# Shares of ink: under the first nothing is worth OCR; under the second, wordless marks are dirt.
_NO_INK, _SPECKS = 1e-5, 0.005


@dataclass
class PageSource:
    settings: Documents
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
                if page := self._page(file, index, example):
                    pages.append(page)
                self.on_page()
                if len(pages) == cap or seen - len(pages) == _MAX_BLANK_PAGES:
                    break
        if not pages:
            what = "the page is" if len(indices) == 1 else f"all {seen} pages read are"
            raise UnreadableError(f"{what} blank; check the scan or the export")
        return Document(pages, truncated=seen < len(indices))

    def _open(self, example: Example) -> PdfFile | ImageFile:
        path = Path(example.path or "")
        with path.open("rb") as stream:
            is_pdf = b"%PDF-" in stream.read(1024)
        file = PdfFile(path, self.password) if is_pdf else ImageFile(path)
        if not 0 < (count := len(file)) <= MAX_PAGES:
            file.close()
            raise UnreadableError(
                f"the file has {count:,} pages, and 1 to {MAX_PAGES:,} are read; split it"
            )
        return file

    def _page(self, file: PdfFile | ImageFile, index: int, example: Example) -> Page | None:
        size = self.settings.image_size
        source: TextSource
        if example.words is not None and index == 0:
            words, source = Words(list(example.words), list(example.boxes or ())), "supplied"
            complete = True
        else:
            (words, complete), source = file.text_layer(index), "text layer"
        if complete or self.settings.ocr == "none":
            image = file.render(index, 3 * size if isinstance(file, PdfFile) else OCR_SIDE)
        else:
            render = functools.cache(functools.partial(file.render, index, OCR_SIDE))
            image = render(0)
            if ink_share(image) > _NO_INK:
                upright, found = recognise(render, self.settings, self.cache)
                if len(found.texts) > len(words.texts):
                    image, words, source = upright, found, "ocr"
        if not words.texts:
            if ink_share(image) < _SPECKS:
                return None
            source = "none"
        return Page(index + 1, image.resize((size, size), Resampling.BICUBIC), words, source)
