"""A text's words, pairs of words and runs of four letters, as hashes. Their order is not kept."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from zlib import crc32

import numpy as np

from noneof.support.arrays import Array

# A hash's top bit is set for a run of letters. The two kinds are weighed apart.
KIND_SHIFT = 31
# In scripts without spaces each character counts as a word, so that pairs of words find the real ones.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]{{2,}}|[?!]")
_RUN = 4
_LONGEST_CHUNK = 40
_MOST_LETTERS = 6000


def hashed_words(texts: Sequence[str]) -> Array:
    """An object array with a sorted uint32 array for each text, in which repeats stay."""
    rows = np.empty(len(texts), dtype=object)
    for number, text in enumerate(texts):
        rows[number] = _hashes(text[:_MOST_LETTERS].casefold())
    return rows


def _hashes(text: str) -> Array:
    words = _WORD.findall(text)
    terms = [crc32(term.encode()) >> 1 for term in (*words, *map(" ".join, pairwise(words)))]
    runs = [run for chunk in text.split() for run in _runs_of(chunk[:_LONGEST_CHUNK])]
    hashes = np.array(terms + runs, dtype=np.uint32)
    hashes.sort()
    return hashes


@lru_cache(50_000)
def _runs_of(chunk: str) -> tuple[int, ...]:
    padded = f" {chunk} "
    runs = (padded[start : start + _RUN] for start in range(max(len(padded) - _RUN, 0) + 1))
    return tuple(crc32(run.encode()) >> 1 | 1 << KIND_SHIFT for run in runs)
