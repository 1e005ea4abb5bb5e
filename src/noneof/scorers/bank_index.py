"""An inverted-file index over a large bank. Only its cells' centres are saved, as a plain array.

It is NumPy alone: FAISS brings a second OpenMP runtime, which crashes beside PyTorch's on macOS.
"""

import math

import numpy as np

from noneof.scorers.search import most_similar
from noneof.support.arrays import Array, unit_length

_CELLS_SEARCHED = 16
_ROUNDS = 10
_SAMPLE_A_CELL = 128


def cells(bank: Array) -> Array:
    """Centres by spherical k-means, on a sample of the bank."""
    count, rng = math.isqrt(len(bank)), np.random.default_rng(0)
    sample = bank[rng.permutation(len(bank))[: count * _SAMPLE_A_CELL]]
    centres = sample[:count].copy()
    for _ in range(_ROUNDS):
        for cell, members in enumerate(_members(sample, centres)):
            if len(members):
                centres[cell] = unit_length(sample[members].sum(axis=0))
    return centres


class BankIndex:
    def __init__(self, bank: Array, centres: Array) -> None:
        self._bank, self._centres, self._members = bank, centres, _members(bank, centres)

    def search(self, rows: Array, k: int) -> Array:
        """Positions of each row's k nearest in its nearest cells, with -1 where those hold too few."""
        _, probed = most_similar(rows, self._centres, min(_CELLS_SEARCHED, len(self._centres)))
        similarities = np.full((*probed.shape, k), -np.inf, dtype=np.float32)
        positions = np.full((*probed.shape, k), -1)
        for cell in np.unique(probed):
            members, (asking, rank) = self._members[cell], np.nonzero(probed == cell)
            if count := min(k, len(members)):
                values, found = most_similar(rows[asking], self._bank[members], count)
                similarities[asking, rank, :count] = values
                positions[asking, rank, :count] = members[found]
        best = np.argsort(-similarities.reshape(len(rows), -1), axis=1)[:, :k]
        return np.take_along_axis(positions.reshape(len(rows), -1), best, axis=1)


def _members(rows: Array, centres: Array) -> list[Array]:
    nearest = most_similar(rows, centres, 1)[1].ravel()
    return [np.flatnonzero(nearest == cell) for cell in range(len(centres))]
