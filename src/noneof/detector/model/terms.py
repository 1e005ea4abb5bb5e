"""A term that is added to the score, and that rises near examples of unknown inputs.

It is a Gaussian process, held at zero on the known training rows and then fitted to the examples.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from noneof.detector.pooling.features import LabelledFeatures
from noneof.scorers.kernel import BLOCK, centred, kernel, left_out, origin_of
from noneof.scorers.search import most_similar
from noneof.support.arrays import Array

_MOST_ANCHORS = 4000
# These two were chosen by `benchmarks.learning`.
_SHARPNESS = 3.0
_ANCHOR_NOISE = 0.1
# A squared distance that only rounding can make.
_SAME = 1e-6


@dataclass(frozen=True)
class GaussianProcess:
    """The process once it is held at zero, ready for any targets at the examples."""

    origin: Array
    parts: Array
    anchors: Array
    examples: Array
    noise: float
    #: (anchors, examples): what each anchor must take back of an example's pull.
    cancelling: Array
    precision: Array

    @classmethod
    def of(cls, known: LabelledFeatures, vectors: Array, noise: float) -> Self:
        parts = np.array(known.parts.get(0) or vectors.shape[1:])
        origin = origin_of(known.features.vectors, parts)
        return cls.around(origin, parts, known, centred(vectors, origin, parts), noise)

    @classmethod
    def around(
        cls, origin: Array, parts: Array, known: LabelledFeatures, examples: Array, noise: float
    ) -> Self:
        from scipy.linalg import inv, solve

        anchors = centred(known.features.vectors, origin, parts)
        if len(anchors) > _MOST_ANCHORS:
            # Far from every example the term is near zero by itself.
            nearness = most_similar(anchors, examples, 1)[0][:, 0]
            anchors = anchors[np.sort(np.argsort(-nearness)[:_MOST_ANCHORS])]
        between = kernel(anchors, examples, _SHARPNESS)
        cancelling = solve(_noisy(anchors, _ANCHOR_NOISE), between, assume_a="pos")
        precision = inv(_noisy(examples, noise) - between.T @ cancelling)
        return cls(origin, parts, anchors, examples, noise, cancelling, precision)

    def left_out(self, targets: Array, groups: Array) -> Array:
        """The value at each example, had it and the rest of its group not been there."""
        return left_out(self.precision, targets, groups)

    def term(self, targets: Array, groups: Array) -> "Term":
        pulls = self.precision @ targets
        centres, left_out = np.vstack([self.anchors, self.examples]), self.left_out(targets, groups)
        coefficients = np.r_[-self.cancelling @ pulls, pulls].astype(np.float32)
        noise = np.array(self.noise)
        return Term(
            self.origin, self.parts, centres, coefficients, targets, groups, left_out, noise
        )


@dataclass(frozen=True)
class Term:
    origin: Array
    parts: Array
    #: The anchors, and after them the examples.
    centres: Array
    coefficients: Array
    targets: Array
    groups: Array
    left_out: Array
    noise: Array

    def values(self, vectors: Array) -> Array:
        """An example gets its left-out value, so it is judged as a fresh input would be."""
        rows = centred(vectors, self.origin, self.parts)
        blocks = np.split(rows, range(BLOCK, len(rows), BLOCK))
        return np.concatenate([self._values(block) for block in blocks])

    def refitted(self, known: LabelledFeatures) -> "Term":
        """The same examples and targets, held at zero on other known rows."""
        examples = self.centres[-len(self.targets) :]
        noise = float(self.noise)
        process = GaussianProcess.around(self.origin, self.parts, known, examples, noise)
        return process.term(self.targets, self.groups)

    def _values(self, rows: Array) -> Array:
        closeness = kernel(rows, self.centres, _SHARPNESS)
        to_examples = closeness[:, -len(self.targets) :]
        nearest = to_examples.argmax(axis=1)
        gaps = np.square(rows - self.centres[nearest - len(self.targets)]).sum(axis=1)
        return np.where(gaps < _SAME, self.left_out[nearest], closeness @ self.coefficients)


def _noisy(rows: Array, noise: float) -> Array:
    among = kernel(rows, rows, _SHARPNESS)
    among[np.diag_indices(len(rows))] += noise
    return among
