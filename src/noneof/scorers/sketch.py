"""Neighbours without reading the whole bank, which is what a few rows cost.

A product of unit vectors is at most their product along the bank's main axes plus the product of the
lengths that those axes leave. Only rows whose bound reaches the best found so far are read in full.
"""

import numpy as np

from noneof.scorers.gaussian import principal_axes
from noneof.support.arrays import Array
from noneof.support.machine import on_all_cores

_AXES = 63
_FIRST_GUESSES = 16
_SAMPLE = 4096
_BLOCK = 128
_GROUP = 16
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


def shortlisted(rows: Array, bank: Array, axes: Array, by_axis: Array, size: int, k: int) -> Array:
    """The k nearest of the `size` rows that the sketches favour. A miss makes a row seem stranger.

    `by_axis` holds the bank's sketches as its columns.
    """

    def nearest(block: Array) -> Array:
        guesses = sketch(block, axes)
        guesses[:, -1] *= _USUAL_ALIGNMENT
        near = _largest(guesses @ by_axis, size)
        # Row by row, the gathered neighbours stay in the processor's cache.
        products = np.array([bank[own] @ row for own, row in zip(near, block, strict=True)])
        order = np.argsort(-products, axis=1)[:, :k]
        return np.take_along_axis(near, order, axis=1)

    return np.vstack(on_all_cores(nearest, np.split(rows, range(_BLOCK, len(rows), _BLOCK))))


def _largest(values: Array, count: int) -> Array:
    """Positions of each row's `count` largest. They lie in the groups whose largest are largest."""
    groups = values.shape[1] // _GROUP
    if groups <= count:
        return np.argpartition(values, -count, axis=1)[:, -count:]
    tops = values[:, : groups * _GROUP].reshape(len(values), _GROUP, groups).max(axis=1)
    best = np.argpartition(tops, -count, axis=1)[:, -count:]
    members = [best + groups * place for place in range(_GROUP)]
    ungrouped = np.tile(np.arange(groups * _GROUP, values.shape[1]), (len(values), 1))
    positions = np.hstack([*members, ungrouped])
    kept = np.argpartition(np.take_along_axis(values, positions, axis=1), -count, axis=1)
    return np.take_along_axis(positions, kept[:, -count:], axis=1)


def candidates(row: Array, bank: Array, axes: Array, sketches: Array, k: int) -> Array:
    """Positions in the bank that include the k nearest to `row`."""
    bounds = sketches @ sketch(row[None], axes)[0]
    guesses = min(k + _FIRST_GUESSES, len(bank))
    found = bank[np.argpartition(bounds, -guesses)[-guesses:]] @ row
    return np.flatnonzero(bounds >= np.sort(found)[-k] - _SLACK)
