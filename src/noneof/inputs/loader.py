"""Examples to the things that encoders read: texts, pages, pictures or samples."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from noneof.errors import NoneofError, UnreadableError, log
from noneof.inputs.audio import WINDOW_SECONDS, read_sound
from noneof.inputs.documents.settings import PageSettings
from noneof.inputs.example import Example
from noneof.inputs.formats import IMAGELESS
from noneof.inputs.media import Kind, screened
from noneof.inputs.vectors import of_width
from noneof.support.cache import Cache, digest
from noneof.support.progress import progress
from noneof.support.records import Reading

if TYPE_CHECKING:
    from PIL.Image import Image

    from noneof.inputs.documents.page import Document
    from noneof.inputs.documents.reader import DocumentReader

_PICTURE_SIDE = 1024
_KEPT_BYTES = 600_000_000
_TEXT_BATCH = 1024
_FILE_BATCH = 16


@dataclass(frozen=True, slots=True)
class Loaded:
    """A file has a unit for each page. Other inputs have one, and unreadable inputs none."""

    units: list[Any]
    reading: Reading
    size: int = 0


@dataclass(eq=False)
class Loader:
    """Opens the inputs of one detector."""

    kind: Kind
    documents: PageSettings
    max_windows: int
    vector_width: int | None
    raw_mail: bool
    cache: Cache
    password: str | None = field(repr=False)
    needs_images: bool

    def __post_init__(self) -> None:
        self.reads_files = self.kind not in ("text", "vectors")
        self._kept: dict[Example, Loaded] = {}
        self._room = 0

    @property
    def batch_size(self) -> int:
        """How many inputs to hold in memory at once."""
        if self.kind == "documents" and not self.documents.per_page:
            return min(max(80 // self.documents.page_cap, 1), _FILE_BATCH)
        return _FILE_BATCH if self.reads_files else _TEXT_BATCH

    @cached_property
    def key(self) -> str:
        """A hash of the settings that decide what is read."""
        reading = {"per_page", "max_pages", "ocr_letters", "ocr", "language", "image_size", "tidy"}
        documents = self.documents.model_dump(include=reading)
        return digest(self.kind, documents, self.max_windows, self.password)

    def prepare(self, examples: Iterable[Example]) -> Iterator[Example]:
        """Check the files, and split them into pages if the page is the unit."""
        by_page = self.kind == "documents" and self.documents.per_page
        return self._reader.split(self.files(examples)) if by_page else self.files(examples)

    def files(self, examples: Iterable[Example]) -> Iterator[Example]:
        """Check the files, and take out what mailboxes and mails hold."""
        if self.kind == "vectors":
            return (of_width(example, self.vector_width or 0) for example in examples)
        checked = (part for each in examples for part in screened(each, self.kind, self.raw_mail))
        if self.kind == "documents" and self.needs_images:
            return map(_with_an_image, checked)
        return checked

    def page_count(self, example: Example) -> int:
        """0 for a file that has no pages, or that cannot be opened."""
        if example.error or example.suffix in IMAGELESS:
            return 0
        count = self._reader.ask("count", example)
        return count if isinstance(count, int) else 0

    def picture(self, example: Example) -> "Image | UnreadableError":
        if self.kind == "pictures":  # They have no words to turn them by.
            example = replace(example, words=(), boxes=())
        return self._reader.ask("picture", example)  # type: ignore[no-any-return]

    def excerpt(self, example: Example) -> bytes | UnreadableError:
        return self._reader.ask("excerpt", example)  # type: ignore[no-any-return]

    def load(self, examples: Sequence[Example]) -> list[Loaded]:
        if not self.reads_files:
            return [_in_memory(example) for example in examples]
        kept = self._kept  # Another thread may end `keeping` meanwhile.
        wanted = [e for e in examples if not e.error and e not in kept]
        if self.kind == "documents":
            fresh = dict(zip(wanted, map(_pages, wanted, self._reader.read(wanted)), strict=True))
        else:
            fresh = {example: self._media(example) for example in wanted}
        for example, loaded in fresh.items():
            if 0 < loaded.size <= self._room:
                kept[example], self._room = loaded, self._room - loaded.size
        return [_failed(e.error) if e.error else fresh.get(e) or kept[e] for e in examples]

    @contextmanager
    def keeping(self) -> Iterator[None]:
        """Hold loaded files in memory, within a budget, for work that goes over them again."""
        self._room = _KEPT_BYTES
        try:
            yield
        finally:
            self._kept, self._room = {}, 0

    def verified(self, examples: Sequence[Example]) -> list[Example]:
        """The examples, with an error on each file that turns out to be unreadable."""
        if not self.reads_files:
            return list(examples)
        keys = {e: digest("readable", self.key, e.content_key()) for e in examples if not e.error}
        sound = self.cache.get(list(keys.values()))
        doubtful = [example for example, key in keys.items() if key not in sound]
        errors: dict[Example, str | None] = {}
        with progress("Reading", len(doubtful)) as advance:
            for start in range(0, len(doubtful), self.batch_size):
                batch = doubtful[start : start + self.batch_size]
                for example, loaded in zip(batch, self.load(batch), strict=True):
                    errors[example] = loaded.reading.error
                self.cache.put({keys[example]: b"" for example in batch if not errors[example]})
                advance(len(batch))
        return [replace(e, error=errors[e]) if errors.get(e) else e for e in examples]

    @cached_property
    def _reader(self) -> "DocumentReader":
        from noneof.inputs.documents.reader import DocumentReader

        return DocumentReader(self.documents, self.password, self.cache)

    def _media(self, example: Example) -> Loaded:
        from noneof.inputs.documents.images import ImageFile

        try:
            if self.kind == "speech":
                seconds = WINDOW_SECONDS * self.max_windows
                samples, cut = read_sound(Path(example.path or ""), seconds)
                return Loaded([samples], Reading(len(samples), cut), samples.nbytes)
            with closing(ImageFile(example.open())) as file:
                picture = file.render(0, _PICTURE_SIDE)
                pixels = picture.width * picture.height
                return Loaded([picture], Reading(pixels, len(file) > 1), 4 * pixels)
        except UnreadableError as error:
            return _failed(str(error))
        except NoneofError:
            raise
        except (OSError, ValueError, SyntaxError, TypeError) as error:
            return _failed(f"the file is damaged ({error})")


def _failed(reason: str) -> Loaded:
    return Loaded([], Reading(error=reason))


def _with_an_image(example: Example) -> Example:
    if example.error or example.suffix not in IMAGELESS:
        return example
    return replace(example, error="this detector's model needs to see the page; print it to a PDF")


def _in_memory(example: Example) -> Loaded:
    if example.error:
        return _failed(example.error)
    if example.vector:
        return Loaded([np.frombuffer(example.vector, np.float32)], Reading())
    return Loaded([example.text], Reading(len((example.text or "").split(maxsplit=100_000))))


def _pages(example: Example, document: "Document | UnreadableError") -> Loaded:
    if isinstance(document, UnreadableError):
        return _failed(str(document))
    pages = document.pages
    if unread := any(page.words.unread for page in pages):
        log.warning(
            f"{example.id} has text that the OCR could not read. If it is in a script such as Cyrillic "
            "or Arabic, install Tesseract for it and fit with --language, as in --language rus."
        )
    words = sum(len(page.words.texts) for page in pages)
    sources = {page.text_source for page in pages} - {"none"} or {"none"}
    source = sources.pop() if len(sources) == 1 else "mixed"
    numbers = tuple(page.number for page in pages)
    reading = Reading(words, document.truncated or unread, None, numbers, source)
    pixels = sum(page.image.width * page.image.height for page in pages)
    return Loaded(pages, reading, 4 * pixels + 250 * words)
