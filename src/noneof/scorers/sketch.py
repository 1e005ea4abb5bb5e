"""Neighbours without reading the whole bank, which is what a few rows cost.

A product of unit vectors is at most their product along the bank's main axes plus the product of the
lengths that those axes leave. Only rows whose bound reaches the best found so far are read in full.
"""

import numpy as np

from noneof.scorers.gaussian import principal_axes
from noneof.support.arrays import Array

_AXES, _FIRST_GUESSES, _SAMPLE, _BLOCK = 63, 16, 4096, 64
# Covers float32's rounding of the bound.
_SLACK = 1e-3
# About the cosine between what the axes leave of two neighbours.
_USUAL_ALIGNMENT = 0.3


def main_axes(bank: Array) -> Array:
    sample = bank[:: len(bank) // _SAMPLE + 1].astype(np.float64)
    return np.ascontiguousarray(principal_axes(sample.T @ sample)[1][:, -_AXES:], dtype=np.float32)


def sketch(rows: Array, axes: Array) -> Array:
    """Each row along the axes, and then the length of the rest of it."""
    along = rows @ axes
    rest = np.sqrt(np.maximum(1 - np.square(along).sum(axis=1, keepdims=True), 0))
    return np.hstack([along, rest])


def shortlisted(rows: Array, bank: Array, axes: Array, sketches: Array, size: int, k: int) -> Array:
    """The k nearest of the `size` rows that the sketches favour. A miss makes a row seem stranger."""
    found = np.empty((len(rows), k), dtype=np.int64)
    for start in range(0, len(rows), _BLOCK):
        block = rows[start : start + _BLOCK]
        guesses = sketch(block, axes)
        guesses[:, -1] *= _USUAL_ALIGNMENT
        near = np.argpartition(guesses @ sketches.T, -size, axis=1)[:, -size:]
        order = np.argsort((bank[near] @ -block[:, :, None])[:, :, 0], axis=1)[:, :k]
        found[start : start + _BLOCK] = near[np.arange(len(block))[:, None], order]
    return found


def candidates(row: Array, bank: Array, axes: Array, sketches: Array, k: int) -> Array:
    """Positions in the bank that include the k nearest to `row`."""
    bounds = sketches @ sketch(row[None], axes)[0]
    guesses = min(k + _FIRST_GUESSES, len(bank))
    found = bank[np.argpartition(bounds, -guesses)[-guesses:]] @ row
    return np.flatnonzero(bounds >= np.sort(found)[-k] - _SLACK)
