"""A page's character 3- to 5-grams, which survive bad OCR. They are hashed, so no text can be read back."""

import re

import numpy as np

from noneof.support.arrays import Array, unit_length

WIDTH = 2048
# Look-alike pages differ in their headings, so the first letters count once more.
# `benchmarks.quality pdfs-validation` chose these.
_HEADING_LETTERS = 400
_HEADING_WEIGHT = 0.7
_MOST_LETTERS = 50_000
_BASE = np.uint64(1_000_003)
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


def ngram_vector(text: str) -> Array:
    text = text[:_MOST_LETTERS]
    vector = _hashed(text) + _HEADING_WEIGHT * _hashed(text[:_HEADING_LETTERS])
    return vector.astype(np.float32)


def _hashed(text: str) -> Array:
    plain = re.sub(r"\d", "0", f" {text.casefold()} ")
    letters = np.frombuffer(plain.encode("utf-32-le", "replace"), "<u4").astype(np.uint64)
    grams = [letters]
    for length in range(2, 6):
        grams.append(grams[-1][:-1] * _BASE + letters[length - 1 :])
    distinct, counts = np.unique(np.concatenate(grams[2:]), return_counts=True)
    hashes = (distinct * _SCRAMBLE >> np.uint64(32)).astype(np.int64)
    # With random signs, n-grams that share a column cancel out on average.
    columns, signs = hashes // 2 % WIDTH, hashes % 2 * 2 - 1
    return unit_length(np.bincount(columns, signs * (1 + np.log(counts)), WIDTH))
