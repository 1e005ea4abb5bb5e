"""A text's words, pairs of words and runs of four letters, as hashes. Their order is not kept."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from zlib import crc32

import numpy as np

from noneof.inputs.context import parts_of
from noneof.inputs.decoding import UNSPACED
from noneof.inputs.example import Context
from noneof.inputs.tables.names import plain_name
from noneof.support.arrays import Array

# A hash's top two bits are its kind: a word or a run of letters, of the whole text or of its title.
KIND_SHIFT = 30
_RUN_BIT = 1 << KIND_SHIFT
TITLE_BIT = 2 << KIND_SHIFT
# In scripts without spaces each character counts as a word, so that pairs of words find the real ones.
_WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]{{2,}}|[?!]")
_RUN = 4
_LONGEST_CHUNK = 40
_MOST_LETTERS = 6000
_LONGEST_TITLE = 200


def hashed_words(texts: Sequence[str]) -> Array:
    """An object array with a sorted uint32 array for each text, in which repeats stay."""
    rows = np.empty(len(texts), dtype=object)
    for number, text in enumerate(texts):
        text = text[:_MOST_LETTERS].casefold()
        hashes = _hashes(text)
        if 0 < (end := text.find("\n")) <= _LONGEST_TITLE:
            hashes += [each | TITLE_BIT for each in _hashes(text[:end])]
        rows[number] = np.sort(np.array(hashes, dtype=np.uint32))
    return rows


def hashed_context(contexts: Sequence[Context]) -> Array:
    """The same for each context. An address also counts by its domain, and a subject is in the text."""
    rows = np.empty(len(contexts), dtype=object)
    for number, context in enumerate(contexts):
        entries = ((plain_name(k), p.casefold()) for k, v in context for p in parts_of(v))
        terms = {
            f"{name} {term}"
            for name, value in entries
            for term in (value, value.rpartition("@")[2])
            if name != "subject"
        }
        rows[number] = np.array(sorted(crc32(term.encode()) for term in terms), dtype=np.uint32)
    return rows


def _hashes(text: str) -> list[int]:
    words = _WORD.findall(text)
    terms = [crc32(term.encode()) >> 2 for term in (*words, *map(" ".join, pairwise(words)))]
    return terms + [run for chunk in text.split() for run in _runs_of(chunk[:_LONGEST_CHUNK])]


@lru_cache(50_000)
def _runs_of(chunk: str) -> tuple[int, ...]:
    padded = f" {chunk} "
    runs = (padded[start : start + _RUN] for start in range(max(len(padded) - _RUN, 0) + 1))
    return tuple(crc32(run.encode()) >> 2 | _RUN_BIT for run in runs)
