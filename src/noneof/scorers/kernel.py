"""The similarity that kernel methods share, and a scorer that regresses the classes on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from noneof.scorers.base import Scorer, class_numbers, is_between, is_count
from noneof.support.arrays import Array, unit_length

BLOCK = 2048
FITTING_BLOCK = 5000


def origin_of(rows: Array, parts: Array) -> Array:
    """The mean of the rows, each part at unit length. `parts` has the parts' widths."""
    return np.asarray(_by_part(rows, parts).mean(axis=0), dtype=np.float32)


def centred(rows: Array, origin: Array, parts: Array) -> Array:
    """Rows whose inner product is the mean, over the parts, of their cosines around the origin."""
    moved = _by_part(_by_part(rows, parts) - origin, parts)
    return np.asarray(moved / np.sqrt(len(parts)), dtype=np.float32)


def kernel(rows: Array, others: Array, sharpness: float) -> Array:
    """exp(sharpness · (similarity - 1)), for `centred` rows."""
    similarities = rows @ others.T
    similarities -= 1
    similarities *= sharpness
    return np.asarray(np.exp(similarities, out=similarities))


def add_products(system: Array, block: Array) -> None:
    """Adds blockᵀ block. Single precision is twice as quick, and exact enough with the mean apart."""
    mean = block.mean(axis=0, dtype=np.float64)
    moved = block - mean.astype(np.float32)
    system += moved.T @ moved
    system += np.outer(len(block) * mean, mean)


def left_out(precision: Array, targets: Array, groups: Array) -> Array:
    """A ridge's outputs at each row, had its group not been there. `precision` is the system's inverse."""
    pulls = precision @ targets
    outputs = targets - (pulls.T / np.diag(precision)).T
    order = np.argsort(groups, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        if len(rows) > 1:
            own = precision[np.ix_(rows, rows)]
            outputs[rows] = targets[rows] - np.linalg.solve(own, pulls[rows])
    return np.asarray(outputs)


def _by_part(rows: Array, parts: Array) -> Array:
    return np.hstack([unit_length(part) for part in np.split(rows, np.cumsum(parts)[:-1], axis=1)])


@dataclass(kw_only=True, eq=False)
class KernelRidge(Scorer):
    """Minus the largest output of a kernel ridge regression on the one-hot classes.

    It catches an input that lies between classes. One far from all of them scores no higher, so fuse
    it with a distance. Past `landmarks` rows it takes Nyström's approximation, on so many of them.
    """

    takes = ("parts",)
    min_classes = 2
    sharpness: float = 2.0
    ridge: float = 0.1
    landmarks: int = 2000

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, *, parts: Sequence[int] | None = None
    ) -> Self:
        """`parts` has the widths of the vectors that each row is joined from. They count equally."""
        rows = self._training_rows(X)
        classes = class_numbers(y, len(rows))
        self.parts_ = np.array(parts or rows.shape[1:])
        self.origin_ = origin_of(rows, self.parts_)
        rows, targets = centred(rows, self.origin_, self.parts_), np.eye(classes.max() + 1)[classes]
        # Evenly spaced in the order of the classes, so that each class gets its share.
        spaced = np.linspace(0, len(rows) - 1, min(len(rows), self.landmarks)).round().astype(int)
        self.landmarks_ = rows[np.sort(np.argsort(classes, kind="stable")[spaced])]
        among = kernel(self.landmarks_, self.landmarks_, self.sharpness).astype(np.float64)
        if len(rows) <= self.landmarks:
            system, right = among + self.ridge * np.eye(len(rows)), targets
        else:
            system, right = self.ridge * among + 1e-4 * np.eye(len(among)), 0.0 * targets[spaced]
            for start in range(0, len(rows), FITTING_BLOCK):
                part = slice(start, start + FITTING_BLOCK)
                block = kernel(rows[part], self.landmarks_, self.sharpness)
                add_products(system, block)
                right += block.T @ targets[part].astype(np.float32)
        self.coefficients_ = np.linalg.solve(system, right)
        return self

    def score_samples(self, X: ArrayLike) -> Array:
        rows = centred(self._query_rows(X), self.origin_, self.parts_)
        blocks = np.split(rows, range(BLOCK, len(rows), BLOCK))
        kernels = (kernel(block, self.landmarks_, self.sharpness) for block in blocks)
        return np.concatenate([-(each @ self.coefficients_).max(axis=1) for each in kernels])

    def _check_params(self) -> None:
        usable = is_between(self.sharpness, 1e-3, 40)
        self._require("sharpness", usable, "a number from 0.001 to 40")
        self._require("ridge", is_between(self.ridge, 1e-4, np.inf), "a number from 0.0001")
        self._require("landmarks", is_count(self.landmarks), "a whole number from 1")
