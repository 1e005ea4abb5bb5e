"""What the review screen works on: a workspace, or the inputs and the table of `noneof review`."""

from collections.abc import Collection, Mapping
from typing import Any, Protocol

from noneof.inputs.example import Example, Label
from noneof.inputs.formats import IMAGELESS
from noneof.inputs.loader import Loader

#: What the page shows of an input. `card_of` says what every card has.
Card = dict[str, Any]
# A longer text comes whole only when it is asked for.
_LETTERS = 5000


class Desk(Protocol):
    @property
    def loader(self) -> Loader: ...

    def classes(self) -> list[Label]: ...

    def waiting(self) -> int: ...

    def next(self, count: int, but: Collection[str]) -> list[str]:
        """The ids of the inputs to ask about."""

    def card(self, id: str, whole: bool = False) -> Card: ...

    def file(self, id: str) -> Example | None: ...

    def answer(self, labels: Mapping[str, Label | None], by: str | None) -> None:
        """None stands for none of the classes."""

    def skip(self, ids: list[str]) -> None: ...

    def undo(self, ids: list[str]) -> None: ...


def card_of(id: str, text: str | None, file: Example | None, loader: Loader, whole: bool) -> Card:
    pages = 0
    if text is None and file and file.suffix in IMAGELESS:
        text = "\n\n".join(page.text for page in loader.load([file])[0].units)
    elif text is None and file and loader.kind in ("documents", "pictures"):
        pages = loader.page_count(file)
    return {
        "id": id,
        "name": file.path.name if file and file.path else id,
        "text": text and (text if whole else text[:_LETTERS]),
        "has_more": not whole and len(text or "") > _LETTERS,
        "pages": [file.page] if file and file.page and pages else list(range(1, pages + 1)),
        "has_file": file is not None,
        "is_sound": file is not None and loader.kind == "speech",
    }
