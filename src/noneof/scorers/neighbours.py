"""Distance to the nearest training rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from noneof.scorers import bank_index, sketch
from noneof.scorers.base import Scorer, is_count
from noneof.scorers.gaussian import squared_norms
from noneof.scorers.search import BANK_BLOCK, most_similar
from noneof.support.arrays import Array, unit_length


@dataclass(kw_only=True, eq=False)
class KNN(Scorer):
    """The distance to the k-th nearest training row, all rows at unit length (Sun et al. 2022).

    Both metrics rank alike: the cosine distance is half the squared Euclidean one. A bank of more
    than `exact_up_to` rows is searched approximately, through an index. With `shortlist`, a bank of
    over 4,096 rows is ranked by a small sketch, and only so many rows are compared in full.
    """

    k: int = 1
    metric: Literal["euclidean", "cosine"] = "euclidean"
    exact_up_to: int = 200_000
    shortlist: int = 0

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        rows = self._training_rows(X)
        self._require("k", self.k <= len(rows), f"at most the {len(rows)} training rows")
        self.bank_ = unit_length(rows).astype(np.float32)
        unused = self.bank_[:0]
        self.axes_ = sketch.main_axes(self.bank_) if len(rows) > BANK_BLOCK else unused
        self.sketches_ = sketch.sketch(self.bank_, self.axes_) if len(self.axes_) else unused
        self.cells_ = bank_index.cells(self.bank_) if len(rows) > self.exact_up_to else unused
        for derived in ("_index", "_sketches_by_axis"):
            vars(self).pop(derived, None)
        return self

    def score_samples(self, X: ArrayLike) -> Array:
        rows = unit_length(self._query_rows(X).astype(np.float64))
        neighbours = self._neighbours(rows.astype(np.float32))
        # Measured again in float64, since 1 - similarity loses its digits near zero.
        squared = squared_norms(rows - self.bank_[neighbours[:, -1]])
        return np.asarray(squared / 2 if self.metric == "cosine" else np.sqrt(squared))

    def _neighbours(self, rows: Array) -> Array:
        if not len(self.cells_):
            if self.shortlist and len(self.axes_):
                sketched = self.bank_, self.axes_, self._sketches_by_axis
                return sketch.shortlisted(rows, *sketched, self.shortlist, self.k)
            if len(rows) == 1 and len(self.axes_):
                near = sketch.candidates(rows[0], self.bank_, self.axes_, self.sketches_, self.k)
                if len(near) < len(self.bank_) // 4:
                    return np.asarray(near[np.argsort(self.bank_[near] @ -rows[0])[None, : self.k]])
            return most_similar(rows, self.bank_, self.k)[1]
        found: Array = self._index.search(rows, self.k)
        # The cells that were searched may hold fewer than k rows.
        if (short := found[:, -1] < 0).any():
            found[short] = most_similar(rows[short], self.bank_, self.k)[1]
        return found

    @cached_property
    def _index(self) -> bank_index.BankIndex:
        return bank_index.BankIndex(self.bank_, self.cells_)

    @cached_property
    def _sketches_by_axis(self) -> Array:
        """BLAS multiplies a few rows by this layout in under half the time."""
        return np.ascontiguousarray(self.sketches_.T)

    def _check_params(self) -> None:
        self._require("k", is_count(self.k), "a whole number from 1")
        self._require("exact_up_to", is_count(self.exact_up_to), "a whole number from 1")
        listed = is_count(self.shortlist) and self.k <= self.shortlist <= BANK_BLOCK
        self._require("shortlist", listed or self.shortlist == 0, f"0, or from k to {BANK_BLOCK}")
        self._require("metric", self.metric in ("euclidean", "cosine"), "euclidean or cosine")
