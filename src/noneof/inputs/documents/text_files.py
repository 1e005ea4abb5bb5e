"""A file that has words but no pages to look at, laid out so that it can be read like the others."""

from PIL import Image

from noneof.inputs.documents.page import MAX_PAGES, Words
from noneof.inputs.example import Example
from noneof.inputs.office import text_of

_LINES = 40
_WORDS_A_LINE = 10
_WORDS_A_PAGE = _LINES * _WORDS_A_LINE


class TextFile:
    def __init__(self, example: Example) -> None:
        self._words = text_of(example).split(maxsplit=MAX_PAGES * _WORDS_A_PAGE)

    def __len__(self) -> int:
        return min(max(len(self._words) - 1, 0) // _WORDS_A_PAGE + 1, MAX_PAGES)

    def text_layer(self, index: int) -> tuple[Words, bool]:
        words = Words()
        for number, word in enumerate(self._words[index * _WORDS_A_PAGE :][:_WORDS_A_PAGE]):
            line, place = divmod(number, _WORDS_A_LINE)
            left, top = place / _WORDS_A_LINE, line / _LINES
            words.add(word, left, top, left + 1 / _WORDS_A_LINE, top + 1 / _LINES)
        return words, True

    def render(self, index: int, side: int, turns: int = 0) -> Image.Image:
        """Blank. No score of such a file depends on it."""
        return Image.new("RGB", (side, side), "white")

    def close(self) -> None:
        pass
