"""The answer for one input."""

from dataclasses import dataclass, fields
from typing import Literal


@dataclass(frozen=True, slots=True)
class Verdict:
    #: The table's id column, else the row number, or the file's path.
    id: str
    status: Literal["known", "unknown", "unreadable"]
    #: The class when the input is known.
    label: str | int | float | None = None
    #: The best class and its probability, whatever the status.
    closest: str | int | float | None = None
    confidence: float | None = None
    #: Higher is stranger.
    score: float | None = None
    #: The share of held-out known inputs that are at least as strange.
    p_value: float | None = None
    #: Why the input is unreadable.
    error: str | None = None
    #: The file that the input came from.
    source: str | None = None
    #: Whether some of the input was left unread.
    truncated: bool = False
    #: For documents: "text layer", "ocr", "supplied", "mixed" or "none".
    text_source: str | None = None
    pages_read: int | None = None
    #: The strangest page, counted from 1; when the page is the unit, this row's.
    page: int | None = None


FIELDS = tuple(field.name for field in fields(Verdict))
PAGE_FIELDS = ("text_source", "pages_read", "page")


def fields_of(kind: str) -> list[str]:
    """The fields that are written for a detector of this kind."""
    return [name for name in FIELDS if kind == "documents" or name not in PAGE_FIELDS]
