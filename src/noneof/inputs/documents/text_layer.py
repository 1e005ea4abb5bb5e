"""Whether the words that a PDF states can be believed."""

import re
import unicodedata
from string import ascii_lowercase

import numpy as np

from noneof.inputs.documents.page import Words
from noneof.support.arrays import unit_length

# Roughly how often, in percent, each letter comes in the languages that are written with them.
_LETTERS = unit_length(
    np.array([9, 1, 3, 4, 13, 1, 2, 2, 8, 1, 1, 5, 3, 7, 7, 2, 0, 7, 7, 7, 4, 1, 1, 0, 1, 1])
)
_FEWEST_LETTERS = 80
_LEAST_LIKENESS = 0.8
_FEWEST_WORDS = 20


def looks_wrong(words: Words) -> bool:
    """Letters that stand one by one, or that no language has in such shares."""
    alphabetic = [word for word in words.texts if word.lower() != word.upper()]
    if len(alphabetic) >= _FEWEST_WORDS and np.mean([len(word) == 1 for word in alphabetic]) > 0.6:
        return True
    letters = unicodedata.normalize("NFKD", "".join(alphabetic)).lower()
    counts = np.array([letters.count(letter) for letter in ascii_lowercase])
    is_latin = counts.sum() >= max(_FEWEST_LETTERS, len(letters) / 2)
    return bool(is_latin and unit_length(counts) @ _LETTERS < _LEAST_LIKENESS)


def is_borne_out(stated: Words, seen: Words) -> bool:
    """Whether the text layer holds most of what OCR saw on the page."""
    stated_words, seen_words = (
        set(re.findall(r"[^\W\d]{3,}", " ".join(words.texts).casefold()))
        for words in (stated, seen)
    )
    return len(seen_words & stated_words) >= 0.5 * len(seen_words)
