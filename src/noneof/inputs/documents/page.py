"""A page as encoders see it, and the limits on what is read."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Self

from noneof.inputs.example import Box

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PAGES = 5_000
MAX_PIXELS = 100_000_000
# Boxes are [left, top, right, bottom] in thousandths of the upright page.
SCALE = 1000
# Why a page is left out.
BLANK = "blank"
SEPARATOR = "a separator sheet"

TextSource = Literal["text layer", "ocr", "supplied", "text file", "none"]


@dataclass
class Words:
    texts: list[str] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    #: Whether OCR saw many lines that it could not read.
    unread: bool = False
    #: The lines that OCR left out, once it had letters enough.
    skipped: list[Box] = field(default_factory=list)

    @classmethod
    def from_json(
        cls, texts: list[str], boxes: Iterable[Any], unread: bool, skipped: Iterable[Any] = ()
    ) -> Self:
        return cls(texts, list(map(tuple, boxes)), unread, list(map(tuple, skipped)))

    def add(self, text: str, left: float, top: float, right: float, bottom: float) -> None:
        """Add a word whose box is given in shares of the page."""
        self.texts.append(text)
        self.boxes.append(_scaled(left, top, right, bottom))

    def skip(self, left: float, top: float, right: float, bottom: float) -> None:
        self.skipped.append(_scaled(left, top, right, bottom))

    def insert(self, others: "Words") -> None:
        """Put a run of words after the word that it follows on the page."""
        if not others.boxes:
            return
        left, top, _, bottom = others.boxes[0]

        def place(number: int) -> tuple[float, int]:
            x0, y0, _, y1 = self.boxes[number]
            middle = (y0 + y1) / 2
            return (bottom, x0) if top <= middle <= bottom else (middle, x0)

        before = [n for n in range(len(self.boxes)) if place(n) <= (bottom, left)]
        at = max(before, key=place, default=-1) + 1
        self.texts[at:at], self.boxes[at:at] = others.texts, others.boxes

    def line_boxes(self) -> list[Box]:
        """For each word, the box of the run of words on its line."""
        lines: list[list[Box]] = []
        for box in self.boxes:
            if lines and _continues(lines[-1][-1], box):
                lines[-1].append(box)
            else:
                lines.append([box])
        return [_around(line) for line in lines for _ in line]


@dataclass
class Page:
    number: int
    image: "Image"
    words: Words
    text_source: TextSource

    @property
    def text(self) -> str:
        return " ".join(self.words.texts)


@dataclass
class Document:
    """The pages of a file that are not blank, and whether further pages were left unread."""

    pages: list[Page]
    truncated: bool


def _scaled(*edges: float) -> Box:
    x0, y0, x1, y1 = (min(max(round(edge * SCALE), 0), SCALE) for edge in edges)
    return min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)


def _continues(before: Box, box: Box) -> bool:
    height = max(before[3] - before[1], box[3] - box[1])
    overlap = min(before[3], box[3]) - max(before[1], box[1])
    return overlap > 0.3 * height and before[0] <= box[0] <= before[2] + 2 * height


def _around(boxes: list[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)
